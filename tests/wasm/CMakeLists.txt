add_executable(lanewise_tests addresses_test.cc engine_test.cc)
target_compile_options(lanewise_tests PRIVATE -O1)
target_link_libraries(lanewise_tests PRIVATE lanewise_support GTest::gtest_main)
