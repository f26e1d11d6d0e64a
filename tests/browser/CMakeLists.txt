# CTest does not show why it skips a test, so the name says it.
set(name "browser (needs chromium)")
find_program(ONNXFIT_PYTHON python REQUIRED)
add_test(NAME ${name} COMMAND ${ONNXFIT_PYTHON} -m pytest -q -rfEs ${CMAKE_CURRENT_SOURCE_DIR}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(${name} PROPERTIES LABELS python ENVIRONMENT ONNXFIT=${PROJECT_BINARY_DIR}/onnxfit
                     SKIP_REGULAR_EXPRESSION "SKIPPED [^\n]*chromium is not on PATH")
