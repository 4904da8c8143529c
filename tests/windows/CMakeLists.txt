# What differs on Windows. `lanewise verify` covers the kernels.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(lanewise_tests ${sources})
target_compile_options(lanewise_tests PRIVATE -O1)
target_link_libraries(lanewise_tests PRIVATE lanewise_support GTest::gtest_main)
lanewise_use_internals(lanewise_tests)

# Every object of the library, in a C program. It names the file, since for the target CMake would
# add the C++ runtime.
add_executable(lanewise_from_c from_c.c)
target_include_directories(lanewise_from_c PRIVATE
  $<TARGET_PROPERTY:lanewise,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(lanewise_from_c PRIVATE
  -Wl,--whole-archive $<TARGET_FILE:lanewise> -Wl,--no-whole-archive)

add_test(NAME Command.Verifies COMMAND lanewise_cli verify)
add_test(NAME Library.NeedsNoCxxRuntime COMMAND lanewise_from_c)
add_test(NAME Windows.Tests COMMAND lanewise_tests)
