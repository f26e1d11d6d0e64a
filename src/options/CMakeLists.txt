onnxfit_layer(options onnxfit_passes onnxfit_user_rules onnxfit_io)

# The codes of warnings and assumptions are collected from the sources, so that adding one touches one file.
set(codes ${CMAKE_CURRENT_BINARY_DIR}/generated/options/codes.h)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp ${PROJECT_SOURCE_DIR}/passes/*.cpp)
add_custom_command(OUTPUT ${codes} DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/cmake/Codes.cmake
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${codes} -P ${PROJECT_SOURCE_DIR}/cmake/Codes.cmake)
add_custom_target(onnxfit_codes DEPENDS ${codes})
add_dependencies(onnxfit_options onnxfit_codes)
target_include_directories(onnxfit_options PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
