# Builds lanewise_cuda as plain C++, against a CUDA runtime that runs on the host. For tests only.
find_package(Boost 1.74 REQUIRED COMPONENTS context)

file(GLOB shim_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
add_library(lanewise_shim STATIC ${shim_sources})
# Our cuda_runtime.h hides NVIDIA's, but the declarations beneath it are theirs.
target_include_directories(lanewise_shim PUBLIC ${CMAKE_CURRENT_LIST_DIR}/include)
target_include_directories(lanewise_shim SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(lanewise_shim INTERFACE LANEWISE_HAS_SHIM
  PRIVATE LW_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
target_link_libraries(lanewise_shim PRIVATE Boost::context ${CMAKE_DL_LIBS})

list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
target_link_libraries(lanewise_cuda PUBLIC lanewise_shim)
target_precompile_headers(lanewise_cuda PRIVATE src/cuda/elements.h src/cuda/launch.h)
# nvcc checks the warnings that matter. Kernels read arrays as wider types, as CUDA allows.
target_compile_options(lanewise_cuda PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas
  "$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed;-fno-unroll-loops>")
