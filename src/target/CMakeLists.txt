onnxfit_layer(target onnxfit_analysis tomlplusplus::tomlplusplus)
