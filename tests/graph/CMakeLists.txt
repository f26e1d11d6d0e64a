onnxfit_suite(graph onnxfit_graph)
