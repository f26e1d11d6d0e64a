# onnxfit_layer(NAME LIBRARY...) makes the static library onnxfit_NAME of the sources in the current folder.
function(onnxfit_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  add_library(onnxfit_${name} STATIC ${sources})
  set_target_properties(onnxfit_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(onnxfit_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(onnxfit_${name} PUBLIC ${ARGN})
endfunction()
