onnxfit_layer(report onnxfit_support nlohmann_json::nlohmann_json)
