find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME property COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider tests/property WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(property PROPERTIES LABELS python ENVIRONMENT ONNXFIT=$<TARGET_FILE:onnxfit>)
