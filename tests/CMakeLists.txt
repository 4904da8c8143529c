enable_language(C)

# Every object of the library, in a C program. It names the file, since for the target CMake would
# add the C++ runtime. On Linux, check_archive.sh shows the same.
if(WIN32 OR APPLE)
  add_executable(lanewise_from_c whole_archive.c)
  target_include_directories(lanewise_from_c PRIVATE
    $<TARGET_PROPERTY:lanewise,INTERFACE_INCLUDE_DIRECTORIES>)
  if(APPLE)
    target_link_libraries(lanewise_from_c PRIVATE -Wl,-all_load $<TARGET_FILE:lanewise>)
  else()
    target_link_libraries(lanewise_from_c PRIVATE
      -Wl,--whole-archive $<TARGET_FILE:lanewise> -Wl,--no-whole-archive)
  endif()
  add_dependencies(lanewise_from_c lanewise)
endif()
# The ops' tests call Linux.
if(APPLE)
  add_test(NAME Command.Verifies COMMAND lanewise_cli verify)
  add_test(NAME Library.NeedsNoCxxRuntime COMMAND lanewise_from_c)
  return()
endif()

if(CMAKE_CROSSCOMPILING)
  set(LANEWISE_GOOGLETEST_DIR /usr/src/googletest CACHE PATH "GoogleTest's sources")
  add_library(gtest_main STATIC ${LANEWISE_GOOGLETEST_DIR}/googletest/src/gtest-all.cc
    ${LANEWISE_GOOGLETEST_DIR}/googletest/src/gtest_main.cc)
  target_include_directories(gtest_main SYSTEM PUBLIC ${LANEWISE_GOOGLETEST_DIR}/googletest/include
    PRIVATE ${LANEWISE_GOOGLETEST_DIR}/googletest)
  target_compile_options(gtest_main PRIVATE -w -O1)
  if(NOT WIN32 AND NOT EMSCRIPTEN)
    # Only result streaming calls getaddrinfo, and a static link warns about it.
    target_link_options(gtest_main INTERFACE LINKER:--defsym=getaddrinfo=abort)
  endif()
  add_library(GTest::gtest_main ALIAS gtest_main)
else()
  find_package(GTest REQUIRED)
endif()

# The harness needs POSIX for its guard pages.
if(WIN32)
  add_subdirectory(windows)
  return()
elseif(EMSCRIPTEN)
  add_subdirectory(wasm)
  return()
endif()

add_library(lanewise_harness STATIC harness/array.cc harness/emulator.cc harness/guarded.cc
  harness/harness.cc harness/tunings.cc harness/typed.cc)
lanewise_use_internals(lanewise_harness)
target_include_directories(lanewise_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(lanewise_harness PRIVATE -O1)
target_precompile_headers(lanewise_harness PRIVATE <gtest/gtest.h>)
target_link_libraries(lanewise_harness PUBLIC lanewise_support GTest::gtest_main)

# What the tests of a sanitized build run. That leaves out the command, which is slow to compile.
add_custom_target(lanewise_sanitized)
add_dependencies(lanewise_sanitized lanewise_tests)

include(GoogleTest)
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  add_executable(lanewise_tests core/host_test.cc core/jobs.cc)
  target_link_libraries(lanewise_tests PRIVATE lanewise_harness)
  gtest_discover_tests(lanewise_tests DISCOVERY_MODE PRE_TEST)
  return()
endif()

if(LANEWISE_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()

file(GLOB sources CONFIGURE_DEPENDS core/*.cc core/*.c ops/*.cc probe/*.cc)
if(CMAKE_CROSSCOMPILING)
  list(FILTER sources EXCLUDE REGEX "/(host_test|jobs)\\.cc$")  # Emulators skip these.
endif()
add_library(lanewise_suite OBJECT ${sources})
target_link_libraries(lanewise_suite PUBLIC lanewise_harness)
# Tests take longer to compile than to run. Kernels keep their own -O2.
target_compile_options(lanewise_suite PUBLIC "$<$<COMPILE_LANGUAGE:C,CXX>:-O1>")
target_compile_definitions(lanewise_suite PRIVATE LW_FROZEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}/frozen")
target_precompile_headers(lanewise_suite PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/harness/packed.h>"
  "$<$<COMPILE_LANGUAGE:CXX>:<cmath$<ANGLE-R>>")
lanewise_use_internals(lanewise_suite)
lanewise_add_kernels(lanewise_suite probe/kernel probe ${LANEWISE_ALL_ISAS})
if(TARGET lanewise::cuda)
  add_subdirectory(cuda)
endif()

add_executable(lanewise_tests)
target_link_libraries(lanewise_tests PRIVATE lanewise_suite)
target_sources(lanewise_tests PRIVATE integrations/cblas_test.cc)
target_link_libraries(lanewise_tests PRIVATE lanewise::cblas)
find_path(LANEWISE_DLPACK_DIR dlpack/dlpack.h)
if(LANEWISE_DLPACK_DIR)
  target_sources(lanewise_tests PRIVATE integrations/dlpack_test.cc)
  target_include_directories(lanewise_tests SYSTEM PRIVATE ${LANEWISE_DLPACK_DIR})
endif()
if(TARGET lanewise::tbb)
  target_sources(lanewise_tests PRIVATE integrations/tbb_test.cc)
  target_link_libraries(lanewise_tests PRIVATE lanewise::tbb)
endif()

gtest_discover_tests(lanewise_tests DISCOVERY_MODE PRE_TEST)
if(CMAKE_CXX_FLAGS MATCHES "sanitize")
  return()
endif()

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(lanewise_bench_tests bench/peer_check_test.cc)
  target_link_libraries(lanewise_bench_tests PRIVATE lanewise_bench GTest::gtest_main)
  gtest_discover_tests(lanewise_bench_tests DISCOVERY_MODE PRE_TEST)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_subdirectory(registers)
  endif()
endif()
# Each emulated instruction takes microseconds, so these run only the tests that reach them.
set(amx_tests Outer.*:Gemm*:Conv.*:ConvAtScale.*:ConvEnding.*:Packed.*)
set(avx2_vnni_tests Outer.GiveTheRecordedDigests:Gemm.*:Conv.*:QuantizedGemm.*:GgufGemm.*)
foreach(isa amx avx2_vnni)
  if(isa IN_LIST LANEWISE_BUILT_ISAS AND avx2 IN_LIST LANEWISE_BUILT_ISAS)
    add_test(NAME Emulated.${isa} COMMAND lanewise_tests --gtest_brief=1 --gtest_filter=${${isa}_tests})
    set_tests_properties(Emulated.${isa} PROPERTIES ENVIRONMENT LANEWISE_TEST_EMULATED=${isa}
      SKIP_REGULAR_EXPRESSION "avx2., which this CPU cannot run")
  endif()
endforeach()
add_test(NAME Command.Verifies COMMAND lanewise_cli verify)
if(TARGET lanewise_sweep)
  add_test(NAME Math.MeetsItsBoundsAgainstMpfr COMMAND lanewise_sweep --quick)
endif()
if(NOT LANEWISE_SHARED AND LANEWISE_SYMBOL_PREFIX STREQUAL "lw_")
  add_test(NAME Library.IsAGoodGuest COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_archive.sh
    ${CMAKE_NM} $<TARGET_FILE:lanewise>)
endif()

if(LANEWISE_BUILD_ONNXRUNTIME)
  add_subdirectory(onnx_models)
endif()

if(LANEWISE_BUILD_GGML)
  add_subdirectory(llama)
endif()
