onnxfit_suite(target onnxfit_target)
