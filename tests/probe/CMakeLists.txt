find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME probe COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider tests/probe
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(probe PROPERTIES LABELS python ENVIRONMENT ONNXFIT=${PROJECT_BINARY_DIR}/onnxfit)
