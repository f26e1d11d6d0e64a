onnxfit_layer(rewrite onnxfit_target)
