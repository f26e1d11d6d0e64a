onnxfit_suite(options onnxfit_pipeline)

find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME cli COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider tests/cli WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(cli PROPERTIES LABELS python ENVIRONMENT ONNXFIT=$<TARGET_FILE:onnxfit>)
