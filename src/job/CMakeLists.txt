onnxfit_layer(job onnxfit_options onnxfit_split)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS ONNXFIT_VERSION="${PROJECT_VERSION}")
