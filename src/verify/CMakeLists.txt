onnxfit_layer(verify onnxfit_analysis ZLIB::ZLIB ${CMAKE_DL_LIBS})
