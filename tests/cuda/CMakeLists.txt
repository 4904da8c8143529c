# The tests that the shim runs, compiled by nvcc where there is one. They skip without a GPU.
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "lanewise: no nvcc, so the CUDA kernels are tested through the host shim alone")
  return()
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
# Before 3.25.2, CMake does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)

add_executable(lanewise_gpu_tests gpu_test.cu)
target_link_libraries(lanewise_gpu_tests PRIVATE lanewise_harness)
lanewise_use_internals(lanewise_gpu_tests)
target_compile_options(lanewise_gpu_tests PRIVATE -fmad=false
  $<$<BOOL:${LANEWISE_WERROR}>:-Werror=all-warnings>)
gtest_discover_tests(lanewise_gpu_tests TEST_PREFIX Gpu. DISCOVERY_MODE PRE_TEST)
