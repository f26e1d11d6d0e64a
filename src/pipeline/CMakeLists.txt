onnxfit_layer(pipeline onnxfit_passes onnxfit_split nlohmann_json::nlohmann_json)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS ONNXFIT_VERSION="${PROJECT_VERSION}")
