cmake_minimum_required(VERSION 3.16)
project(fit LANGUAGES CXX)

find_package(onnxfit 0.1 CONFIG REQUIRED)

add_executable(fit fit.cpp)
target_link_libraries(fit PRIVATE onnxfit::onnxfit)
