cmake_minimum_required(VERSION 3.22)
project(cuda CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(lanewise REQUIRED COMPONENTS cuda)

add_executable(app $ENV{EXAMPLES}/cuda.cc)
target_link_libraries(app PRIVATE lanewise::cuda)
