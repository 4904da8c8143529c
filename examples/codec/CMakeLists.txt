# stb is built from its headers, so that cross builds need no library of their own.
find_path(LANEWISE_STB_DIR stb_image.h PATHS /usr/include/stb REQUIRED NO_CMAKE_FIND_ROOT_PATH)
file(CONFIGURE OUTPUT stb.cc CONTENT [[
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNM
#include <stb_image.h>
#include <stb_image_write.h>
]])
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/stb.cc PROPERTIES COMPILE_OPTIONS "-w;-O1")

add_library(codec_core STATIC codec.cc network.cc)
target_include_directories(codec_core INTERFACE .)
target_compile_options(codec_core PRIVATE -ffp-contract=off)
target_link_libraries(codec_core PUBLIC lanewise::lanewise)

add_executable(codec main.cc ${CMAKE_CURRENT_BINARY_DIR}/stb.cc)
target_include_directories(codec SYSTEM PRIVATE ${LANEWISE_STB_DIR})
target_link_libraries(codec PRIVATE codec_core)

if(EMSCRIPTEN)
  add_subdirectory(web)
endif()
