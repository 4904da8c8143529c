# A parent whose own flags would change lanewise's results, if they reached its arithmetic.
cmake_minimum_required(VERSION 3.22)
project(parent C CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_STANDARD 14)
set(BUILD_SHARED_LIBS ON)
add_compile_options(-ffast-math)

set(LANEWISE_BUILD_CLI ON)
add_subdirectory($ENV{SOURCE} lanewise)
add_executable(app $ENV{EXAMPLES}/main.c)
target_link_libraries(app PRIVATE lanewise::lanewise)
