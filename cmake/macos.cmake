# Cross-builds for macOS with Debian's clang, from what `tools/dev macos` fetches: the system's
# headers and link stub as Zig ships them, and conda-forge's libc++.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR ${LANEWISE_MACOS_ARCH})
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LANEWISE_MACOS_ARCH)
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_C_COMPILER_TARGET ${LANEWISE_MACOS_ARCH}-apple-macos13)
set(CMAKE_CXX_COMPILER_TARGET ${LANEWISE_MACOS_ARCH}-apple-macos13)
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-22 CACHE FILEPATH "")

cmake_path(SET downloads NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/downloads)
set(libc ${downloads}/macos/ziglang/lib/libc)
set(libcxx ${downloads}/libcxx-${LANEWISE_MACOS_ARCH})
set(CMAKE_C_FLAGS_INIT "-nostdlibinc -idirafter ${libc}/include/any-macos-any")
# Its headers would otherwise judge by what the system's own libc++ has.
set(CMAKE_CXX_FLAGS_INIT
  "-isystem ${libcxx}/include/c++/v1 -D_LIBCPP_DISABLE_AVAILABILITY ${CMAKE_C_FLAGS_INIT}")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -L${libc}/darwin -L${libcxx}/lib")
endforeach()
