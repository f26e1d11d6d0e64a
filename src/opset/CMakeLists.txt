onnxfit_layer(opset onnxfit_io)
