onnxfit_layer(target onnxfit_analysis tomlplusplus::tomlplusplus)

set(folder ${PROJECT_SOURCE_DIR}/targets)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/builtin_files.cpp)
file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${folder}/*.toml)
# The list is a dependency too, or a table that was deleted would stay embedded.
file(CONFIGURE OUTPUT tables.txt CONTENT "${tables}" @ONLY)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${tables} embed.cmake ${CMAKE_CURRENT_BINARY_DIR}/tables.txt
  COMMENT "Embedding targets/")
target_sources(onnxfit_target PRIVATE ${embedded})
