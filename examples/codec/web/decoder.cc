// What worker.js calls. It decodes one file at a time.
#include <emscripten/emscripten.h>

#include <lanewise/lanewise.hpp>
#include <new>
#include <string>

#include "codec.h"

namespace {

std::vector<uint8_t> file;
Image image;
std::string failure;

}  // namespace

extern "C" {

/// Where the file's bytes go, or null if there is no room.
EMSCRIPTEN_KEEPALIVE uint8_t* Room(size_t bytes) try {
  image = {};
  file.reserve(1);
  file.resize(bytes);
  return file.data();
} catch (const std::exception&) {
  return nullptr;
}

/// Returns what went wrong, or null.
EMSCRIPTEN_KEEPALIVE const char* Run() try {
  image = Decode(file);
  return nullptr;
} catch (const std::bad_alloc&) {
  return "the image does not fit in memory";
} catch (const std::exception& error) {
  failure = error.what();
  return failure.c_str();
}

EMSCRIPTEN_KEEPALIVE int Width() { return static_cast<int>(image.width); }
EMSCRIPTEN_KEEPALIVE int Height() { return static_cast<int>(image.height); }
EMSCRIPTEN_KEEPALIVE int Channels() { return static_cast<int>(image.channels); }
EMSCRIPTEN_KEEPALIVE const uint8_t* Samples() { return image.samples.data(); }
EMSCRIPTEN_KEEPALIVE const char* Isa() { return lw_cpu_isa(0); }

}  // extern "C"
