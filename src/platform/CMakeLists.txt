# The headers are the interface, and linux/ is its only implementation so far.
onnxfit_layer(platform onnxfit_support ${CMAKE_DL_LIBS})
