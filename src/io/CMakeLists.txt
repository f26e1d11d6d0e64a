onnxfit_layer(io onnxfit_graph ONNX::onnx protobuf::libprotobuf absl::flat_hash_map utf8_range::utf8_validity)
