onnxfit_layer(pipeline onnxfit_passes onnxfit_verify)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS ONNXFIT_VERSION="${PROJECT_VERSION}")
