# Against the shared library and the public headers alone, as a user's program is built.
onnxfit_suite(released_library onnxfit_library)
target_include_directories(released_library_test PRIVATE ${PROJECT_SOURCE_DIR}/include)

find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME released COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider tests/released
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(released PROPERTIES LABELS python ENVIRONMENT ONNXFIT=$<TARGET_FILE:onnxfit>)
