# Builds for any Linux with glibc 2.28, from the toolchains that `tools/dev release` fetches. The
# environment names the architecture in LANEWISE_ARCH, and the toolchain's folder in LANEWISE_TOOLS.
set(arch $ENV{LANEWISE_ARCH})
set(tools $ENV{LANEWISE_TOOLS})
set(triple ${arch}-conda-linux-gnu)
set(CMAKE_SYSROOT ${tools}/${triple}/sysroot)
set(CMAKE_IGNORE_PATH /usr/include) # It would bring in a later glibc's headers.
set(CMAKE_STRIP ${tools}/bin/${triple}-strip CACHE FILEPATH "")

if(arch STREQUAL "x86_64")
  set(CMAKE_CXX_COMPILER ${tools}/bin/${triple}-g++)
  set(linker "")
else()
  # Only clang builds SME.
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${arch})
  set(CMAKE_CXX_COMPILER clang++-22)
  set(CMAKE_CXX_COMPILER_TARGET ${triple})
  set(CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN ${tools})
  set(linker -fuse-ld=lld)
endif()

# Those systems' C++ runtime is too old. Their unwinder must serve, as there can be only one.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "${linker} -static-libstdc++ -Wl,--exclude-libs,libstdc++.a")
endforeach()
