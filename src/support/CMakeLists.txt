onnxfit_layer(support)
