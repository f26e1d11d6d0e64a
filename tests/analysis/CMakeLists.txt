onnxfit_suite(analysis onnxfit_analysis)

# ONNX's conformance cases come with its Python package.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
target_compile_definitions(analysis_test PRIVATE ONNX_CASES="${Python3_SITELIB}/onnx/backend/test/data")
