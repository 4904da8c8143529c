# Sets LANEWISE_OS, which picks a folder under src/os, and the libraries that its sources call.

if((WIN32 OR CYGWIN) AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "lanewise: on Windows, GCC spills AVX registers to a misaligned stack, and "
    "the kernels would crash. Use Clang with --target=x86_64-w64-mingw32.")
endif()

if(NOT WIN32)
  set(LANEWISE_OS posix)
  set(LANEWISE_OS_LIBRARIES -lm -lpthread)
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
