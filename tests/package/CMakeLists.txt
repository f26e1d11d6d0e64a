find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME package COMMAND Python::Interpreter -B -m pytest -q -rfEs -p no:cacheprovider tests/package
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(package PROPERTIES LABELS python ENVIRONMENT ONNXFIT=$<TARGET_FILE:onnxfit>)
