onnxfit_layer(io onnxfit_graph ONNX::onnx protobuf::libprotobuf utf8_range::utf8_validity)
