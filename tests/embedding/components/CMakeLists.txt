cmake_minimum_required(VERSION 3.22)
project(components C CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(lanewise REQUIRED COMPONENTS tbb cblas)

add_executable(threaded threaded.cc)
target_link_libraries(threaded PRIVATE lanewise::tbb)
add_executable(blas $ENV{EXAMPLES}/blas.c)
target_link_libraries(blas PRIVATE lanewise::cblas)
