onnxfit_suite(opset onnxfit_ops)
