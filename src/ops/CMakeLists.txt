onnxfit_layer(ops onnxfit_opset)
