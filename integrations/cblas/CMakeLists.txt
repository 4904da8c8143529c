add_library(lanewise_cblas STATIC cblas.cc multiply.cc)
add_library(lanewise::cblas ALIAS lanewise_cblas)
target_link_libraries(lanewise_cblas PUBLIC lanewise::lanewise)
set_target_properties(lanewise_cblas PROPERTIES EXPORT_NAME cblas)
set(targets lanewise_cblas)

# For LD_PRELOAD, so it exports only the BLAS names.
if(NOT WIN32 AND NOT EMSCRIPTEN)
  add_library(lanewise_cblas_shared SHARED cblas.cc multiply.cc)
  target_link_libraries(lanewise_cblas_shared PRIVATE lanewise::lanewise)
  set_target_properties(lanewise_cblas_shared PROPERTIES
    OUTPUT_NAME lanewise_cblas INSTALL_RPATH ${LANEWISE_ORIGIN})
  lanewise_export_only(lanewise_cblas_shared cblas_?gemm ?gemm_ ${LANEWISE_SYMBOL_PREFIX}cblas_*)
  list(APPEND targets lanewise_cblas_shared)
endif()

if(APPLE) # Its linker must be told that a weak symbol may stay undefined.
  set(optional LINKER:-U,_cblas_xerbla LINKER:-U,_xerbla_)
  target_link_options(lanewise_cblas INTERFACE ${optional})
  target_link_options(lanewise_cblas_shared PRIVATE ${optional})
endif()

foreach(target IN LISTS targets)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_compile_options(${target} PRIVATE ${LANEWISE_LIBRARY_FLAGS})
  if(NOT LANEWISE_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
