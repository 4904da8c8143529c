# The back end finds ggml's functions in the host that loads it, so it needs only the headers.
set(LANEWISE_GGML_DIR "" CACHE PATH "The host's ggml folder, with include/ and src/; empty means fetch it")
set(ggml ${LANEWISE_GGML_DIR})
if(NOT ggml)
  if(NOT LANEWISE_FETCH)
    message(FATAL_ERROR "lanewise: the back end needs ggml's headers, and LANEWISE_FETCH is off. "
      "Set LANEWISE_GGML_DIR.")
  endif()
  include(${PROJECT_SOURCE_DIR}/cmake/llama.cmake)
  set(ggml ${LANEWISE_DOWNLOADS}/llama.cpp/ggml)
endif()
if(NOT EXISTS ${ggml}/src/ggml-backend-impl.h)
  message(FATAL_ERROR "lanewise: ${ggml} does not hold src/ggml-backend-impl.h")
endif()

add_library(lanewise_ggml MODULE
  backend.cc buffer.cc cells.cc device.cc key_lists.cc ops.cc refusals.cc run.cc weights.cc
  ops/attention.cc ops/copies.cc ops/elementwise.cc ops/products.cc ops/rope.cc ops/rows.cc)
target_link_libraries(lanewise_ggml PRIVATE lanewise::lanewise lanewise_pool)
target_include_directories(lanewise_ggml PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(lanewise_ggml SYSTEM PRIVATE ${ggml}/include ${ggml}/src)
target_link_options(lanewise_ggml PRIVATE LINKER:-z,nodelete) # The pool's threads outlive it.
set_target_properties(lanewise_ggml PROPERTIES OUTPUT_NAME ggml-lanewise INSTALL_RPATH $ORIGIN)
lanewise_export_only(lanewise_ggml ggml_backend_init)
