onnxfit_layer(passes onnxfit_rewrite)
target_include_directories(onnxfit_passes PUBLIC ${PROJECT_SOURCE_DIR})
