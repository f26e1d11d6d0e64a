onnxfit_layer(drawing onnxfit_split)
