add_subdirectory(cblas)

if(SKBUILD)
  # A wheel runs on PyPI's oneTBB where there is one, so it is built against that.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "from importlib.metadata import files
print(next(f for f in files('tbb-devel') if f.name == 'TBBConfig.cmake').locate().resolve().parent)"
    OUTPUT_VARIABLE TBB_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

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

if(LANEWISE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
