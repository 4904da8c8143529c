# Cross-builds static aarch64 programs with Debian's clang and its cross libraries.
set(CMAKE_SYSTEM_PROCESSOR aarch64)
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)
