onnxfit_suite(verify onnxfit_verify)
