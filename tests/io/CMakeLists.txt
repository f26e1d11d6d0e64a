onnxfit_suite(io onnxfit_io)
