# What `cmake --install` writes. The component `program` is also the start of the tarball and the wheel.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The public API as a shared library, linked from the same objects as the program.
add_library(onnxfit_library SHARED $<TARGET_OBJECTS:onnxfit_pipeline> $<TARGET_OBJECTS:onnxfit_report>)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set(series ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(onnxfit_library PROPERTIES OUTPUT_NAME onnxfit EXPORT_NAME onnxfit LINK_DEPENDS ${exports}
                                                 VERSION ${PROJECT_VERSION} SOVERSION ${series})
target_link_libraries(onnxfit_library PRIVATE onnxfit_pipeline onnxfit_report)
target_link_options(onnxfit_library PRIVATE LINKER:--version-script=${exports},--as-needed,--gc-sections)
target_compile_features(onnxfit_library INTERFACE cxx_std_20)
set_target_properties(onnxfit onnxfit_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS onnxfit COMPONENT program)
set(completions ${PROJECT_SOURCE_DIR}/src/cli/completions)
set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${completions}/onnxfit.bash DESTINATION ${share}/bash-completion/completions RENAME onnxfit COMPONENT program)
install(FILES ${completions}/onnxfit.zsh DESTINATION ${share}/zsh/site-functions RENAME _onnxfit COMPONENT program)
install(FILES ${completions}/onnxfit.fish DESTINATION ${share}/fish/vendor_completions.d COMPONENT program)
install(FILES LICENSE TYPE DOC COMPONENT program)

# The C++ runtime that the library is linked with, for programs whose compiler has an older one.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6 OUTPUT_VARIABLE cxx_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(NORMAL_PATH cxx_runtime)

set(config ${CMAKE_INSTALL_LIBDIR}/cmake/onnxfit)
configure_file(${CMAKE_CURRENT_LIST_DIR}/onnxfitConfig.cmake.in onnxfitConfig.cmake @ONLY)
write_basic_package_version_file(onnxfitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS onnxfit_library EXPORT onnxfitTargets LIBRARY COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/onnxfit TYPE INCLUDE COMPONENT library)
install(EXPORT onnxfitTargets NAMESPACE onnxfit:: DESTINATION ${config} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/onnxfitConfig.cmake ${PROJECT_BINARY_DIR}/onnxfitConfigVersion.cmake
        DESTINATION ${config} COMPONENT library)
