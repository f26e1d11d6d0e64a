onnxfit_layer(graph onnxfit_support)
