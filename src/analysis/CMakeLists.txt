onnxfit_layer(analysis onnxfit_opset)
