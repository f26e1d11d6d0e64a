onnxfit_suite(search onnxfit_passes)
