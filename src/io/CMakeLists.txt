onnxfit_layer(io onnxfit_graph ONNX::onnx protobuf::libprotobuf)
