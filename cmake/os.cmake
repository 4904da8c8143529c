# Sets LANEWISE_OS and, under posix, LANEWISE_SYSTEM, which each pick a folder of src/os; and the
# libraries that their sources call.

if((WIN32 OR CYGWIN) AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "lanewise: on Windows, GCC spills AVX registers to a misaligned stack, and "
    "the kernels would crash. Use Clang with --target=x86_64-w64-mingw32.")
endif()

# How an installed file's search path names its own folder.
set(LANEWISE_ORIGIN $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

if(NOT WIN32)
  set(LANEWISE_OS posix)
  set(LANEWISE_OS_LIBRARIES "")
  if(EMSCRIPTEN)
    set(LANEWISE_SYSTEM wasm)
  elseif(APPLE)
    set(LANEWISE_SYSTEM macos)
    if(CMAKE_OSX_ARCHITECTURES MATCHES ";")
      message(FATAL_ERROR "lanewise: each architecture has kernels of its own. Build them one at a "
        "time, and join the libraries with lipo.")
    elseif(CMAKE_OSX_ARCHITECTURES)
      set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_OSX_ARCHITECTURES})
    endif()
  else()
    set(LANEWISE_SYSTEM linux)
    set(LANEWISE_OS_LIBRARIES -lm -lpthread)
  endif()
  return()
endif()

if(NOT MINGW OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8
    OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "lanewise: on Windows, use Clang with --target=x86_64-w64-mingw32")
endif()
if(LANEWISE_SHARED)
  message(FATAL_ERROR "lanewise: on Windows the library is static; turn LANEWISE_SHARED off")
endif()
set(LANEWISE_OS windows)
set(LANEWISE_OS_LIBRARIES -ladvapi32)
