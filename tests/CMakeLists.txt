find_package(GTest CONFIG REQUIRED)

# onnxfit_suite(NAME LIBRARY...) makes the GoogleTest program NAME_test of the sources in the current folder.
# It runs in the repository's root, so tests name files as models/... and tests/...
function(onnxfit_suite name)
  add_executable(${name}_test)
  onnxfit_sources(${name}_test)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
