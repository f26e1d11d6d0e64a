add_executable(onnxfit)
onnxfit_sources(onnxfit)
set_target_properties(onnxfit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS LIBONNX_VERSION="${ONNX_VERSION}")
target_link_libraries(onnxfit PRIVATE onnxfit_zoo onnxfit_splitter CLI11::CLI11 spdlog::spdlog mimalloc)
target_link_options(onnxfit PRIVATE LINKER:--as-needed) # Each library that is loaded slows the start.
