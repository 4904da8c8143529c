# Defines lanewise::lanewise and lanewise::cblas. The components `tbb` and `cuda` add their targets.
include(${CMAKE_CURRENT_LIST_DIR}/lanewise-targets.cmake)

set(lanewise_cblas_FOUND TRUE)
if("tbb" IN_LIST lanewise_FIND_COMPONENTS)
  find_package(TBB 2021 QUIET CONFIG)
  set(lanewise_tbb_FOUND ${TBB_FOUND})
  if(TBB_FOUND AND NOT TARGET lanewise::tbb)
    add_library(lanewise::tbb INTERFACE IMPORTED)
    target_link_libraries(lanewise::tbb INTERFACE lanewise::lanewise TBB::tbb)
  endif()
endif()

if("cuda" IN_LIST lanewise_FIND_COMPONENTS)
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/lanewise-cuda.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/lanewise-cuda.cmake)
    set(lanewise_cuda_FOUND TRUE)
  endif()
endif()

foreach(lanewise_component IN LISTS lanewise_FIND_COMPONENTS)
  if(lanewise_FIND_REQUIRED_${lanewise_component} AND NOT lanewise_${lanewise_component}_FOUND)
    set(lanewise_FOUND FALSE)
    set(lanewise_NOT_FOUND_MESSAGE "The component ${lanewise_component} is not available. \
There are three: cblas; tbb, which needs oneTBB; and cuda, which needs a build with nvcc and \
the CUDA toolkit.")
  endif()
endforeach()
unset(lanewise_component)
