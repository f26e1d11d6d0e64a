find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME docs COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider tests/docs
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(docs PROPERTIES LABELS python ENVIRONMENT ONNXFIT=$<TARGET_FILE:onnxfit>)
