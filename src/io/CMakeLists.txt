onnxfit_layer(io onnxfit_graph onnxfit_platform ONNX::onnx protobuf::libprotobuf miniz::miniz)
