# The page takes the module with relaxed SIMD if the browser does. Each needs a build of its own.
set(LANEWISE_WEB_DIR ${CMAKE_CURRENT_BINARY_DIR} CACHE PATH "Where the codec's page goes")
set(name plain)
if(wasm_relaxed IN_LIST LANEWISE_BUILT_ISAS)
  set(name relaxed)
endif()

add_executable(codec_page decoder.cc)
target_link_libraries(codec_page PRIVATE codec_core)
target_link_options(codec_page PRIVATE --no-entry -sEXPORT_ES6 -sENVIRONMENT=worker -sFILESYSTEM=0
  -sEXPORTED_RUNTIME_METHODS=HEAPU8,UTF8ToString)
set_target_properties(codec_page PROPERTIES
  LANEWISE_FOR_PAGE ON OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${LANEWISE_WEB_DIR})
foreach(file index.html worker.js)
  configure_file(${file} ${LANEWISE_WEB_DIR}/${file} COPYONLY)
endforeach()
