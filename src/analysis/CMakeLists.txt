onnxfit_layer(analysis onnxfit_ops)
