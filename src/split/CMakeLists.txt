onnxfit_layer(split onnxfit_rewrite)
