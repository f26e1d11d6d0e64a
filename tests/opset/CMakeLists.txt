onnxfit_suite(opset onnxfit_opset)
