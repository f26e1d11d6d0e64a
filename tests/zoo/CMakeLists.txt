onnxfit_suite(zoo onnxfit_zoo)
