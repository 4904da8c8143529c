add_subdirectory(cblas)
add_subdirectory(registers)

# The oneTBB adapter is one header, and exists only where oneTBB does.
if(NOT TARGET TBB::tbb AND NOT CMAKE_CROSSCOMPILING)
  find_package(TBB 2021 QUIET CONFIG)
endif()
if(TARGET TBB::tbb)
  add_library(lanewise_tbb INTERFACE)
  add_library(lanewise::tbb ALIAS lanewise_tbb)
  target_include_directories(lanewise_tbb INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/tbb/include>)
  target_link_libraries(lanewise_tbb INTERFACE lanewise::lanewise TBB::tbb)
endif()

if(LANEWISE_BUILD_ONNXRUNTIME)
  add_subdirectory(onnxruntime)
endif()

if(LANEWISE_BUILD_GGML OR LANEWISE_BUILD_PYTHON)
  if(NOT LANEWISE_SYSTEM STREQUAL "linux")
    message(FATAL_ERROR "lanewise: the Python package and the back end for llama.cpp need Linux")
  endif()
  find_package(Threads REQUIRED)
  add_library(lanewise_pool OBJECT pool/pool.cc)
  target_include_directories(lanewise_pool PUBLIC pool)
  target_link_libraries(lanewise_pool PUBLIC lanewise::lanewise Threads::Threads)
  set_target_properties(lanewise_pool PROPERTIES CXX_VISIBILITY_PRESET hidden)
endif()

if(LANEWISE_BUILD_GGML)
  add_subdirectory(ggml)
endif()

if(LANEWISE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
