# The plug-in gets the runtime's functions when it is loaded, so it needs only the headers.
set(LANEWISE_ONNXRUNTIME_DIR "" CACHE PATH
  "The folder that holds onnxruntime_ep_c_api.h, of 1.24 or later; empty means fetch it")
set(headers ${LANEWISE_ONNXRUNTIME_DIR})
if(NOT headers)
  if(NOT LANEWISE_FETCH)
    message(FATAL_ERROR "lanewise: the plug-in needs ONNX Runtime's headers, and LANEWISE_FETCH is "
      "off. Set LANEWISE_ONNXRUNTIME_DIR.")
  endif()
  set(version 1.24.2)
  set(fetched ${LANEWISE_DOWNLOADS}/onnxruntime-${version})
  lanewise_fetch_conda(${fetched} NO_DEPS onnxruntime-cpp=${version}=*cpu*
    INSTEAD "set LANEWISE_ONNXRUNTIME_DIR")
  set(headers ${fetched}/include/onnxruntime/core/session)
endif()
if(NOT EXISTS ${headers}/onnxruntime_ep_c_api.h)
  message(FATAL_ERROR "lanewise: ${headers} does not hold onnxruntime_ep_c_api.h")
endif()

add_library(lanewise_onnxruntime MODULE
  array.cc call.cc catalogue.cc factory.cc kernel.cc nest.cc probe.cc program.cc provider.cc
  settings.cc shapes.cc slabs.cc view.cc
  graph/builder.cc graph/evaluate.cc graph/exact.cc graph/graph.cc graph/regions.cc
  patterns/attention.cc patterns/chain.cc patterns/convolution.cc patterns/norms.cc
  patterns/patterns.cc patterns/product.cc
  rewrites/activations.cc rewrites/codes.cc rewrites/formulas.cc rewrites/fused.cc
  rewrites/integers.cc rewrites/lower.cc rewrites/qdq.cc rewrites/weights.cc
  steps/attend.cc steps/attention.cc steps/convolution.cc steps/copies.cc steps/elementwise.cc
  steps/pack.cc steps/pooling.cc steps/product.cc steps/quantize.cc steps/random.cc steps/reduce.cc
  steps/resize.cc steps/rows.cc steps/views.cc steps/window.cc)
# At -O2, GCC vectorises a loop of unknown length only when asked.
target_compile_options(lanewise_onnxruntime PRIVATE -ftree-vectorize)
target_link_libraries(lanewise_onnxruntime PRIVATE lanewise::lanewise)
target_include_directories(lanewise_onnxruntime PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(lanewise_onnxruntime SYSTEM PRIVATE ${headers})
set_target_properties(lanewise_onnxruntime PROPERTIES INSTALL_RPATH ${LANEWISE_ORIGIN})
lanewise_export_only(lanewise_onnxruntime CreateEpFactories ReleaseEpFactory)

if(SKBUILD)
  install(TARGETS lanewise_onnxruntime DESTINATION lanewise/lib)
endif()
