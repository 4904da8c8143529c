# Builds for WebAssembly with the Emscripten that `tools/dev wasm` fetches. With one of your own,
# run `emcmake cmake` instead.
file(GLOB emscripten ${CMAKE_CURRENT_LIST_DIR}/../build/downloads/emscripten/lib/emscripten-*)
include(${emscripten}/cmake/Modules/Platform/Emscripten.cmake)
