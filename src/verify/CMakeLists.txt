onnxfit_layer(verify onnxfit_analysis ZLIB::ZLIB ${CMAKE_DL_LIBS})

# ONNX Runtime is opened at run time, so only its header is needed. Where it was found is one of the places tried.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime)
target_include_directories(onnxfit_verify SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
set_source_files_properties(ort.cpp PROPERTIES COMPILE_DEFINITIONS ONNXFIT_ONNXRUNTIME_PATH="${ONNXRUNTIME_LIBRARY}")
