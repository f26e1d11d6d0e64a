# onnxfit_fuzzer(NAME LIBRARY...) makes the libFuzzer program NAME_fuzzer, for `./dev fuzz NAME`. Only clang links it.
function(onnxfit_fuzzer name)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

onnxfit_fuzzer(model onnxfit_io)
onnxfit_fuzzer(npy onnxfit_io)
onnxfit_fuzzer(rules onnxfit_user_rules)
onnxfit_fuzzer(target onnxfit_target)

# This parser sits in a high layer but needs only low ones, so it is compiled in on its own.
onnxfit_fuzzer(shape onnxfit_graph)
target_sources(shape_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src/options/shape_option.cpp)
