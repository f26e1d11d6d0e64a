onnxfit_suite(split onnxfit_split)
