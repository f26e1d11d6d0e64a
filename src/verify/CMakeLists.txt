onnxfit_layer(verify onnxfit_target)

# ONNX Runtime is opened at run time, so only its header is needed. Its folder goes on the search path.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime)
target_include_directories(onnxfit_verify SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
if(ONNXRUNTIME_LIBRARY)
  cmake_path(GET ONNXRUNTIME_LIBRARY PARENT_PATH folder)
  target_link_options(onnxfit_verify INTERFACE LINKER:-rpath,${folder})
endif()
