# onnxfit_sources(TARGET) adds the sources in and under the current folder. Those of one folder are compiled as one
# unit, which is four times as fast as one by one. So a name in an unnamed namespace must be unique in its folder.
function(onnxfit_sources target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# onnxfit_layer(NAME LIBRARY...) makes the static library onnxfit_NAME of the sources in the current folder.
function(onnxfit_layer name)
  add_library(onnxfit_${name} STATIC)
  onnxfit_sources(onnxfit_${name})
  target_include_directories(onnxfit_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(onnxfit_${name} PUBLIC ${ARGN})
endfunction()
