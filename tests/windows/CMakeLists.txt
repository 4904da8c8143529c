# What differs on Windows. `lanewise verify` covers the kernels.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(lanewise_tests ${sources})
target_compile_options(lanewise_tests PRIVATE -O1)
target_link_libraries(lanewise_tests PRIVATE lanewise_support GTest::gtest_main)
lanewise_use_internals(lanewise_tests)

add_test(NAME Command.Verifies COMMAND lanewise_cli verify)
add_test(NAME Library.NeedsNoCxxRuntime COMMAND lanewise_from_c)
add_test(NAME Windows.Tests COMMAND lanewise_tests)
