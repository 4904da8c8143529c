lanewise_find_headers(xsimd xsimd/xsimd.hpp xsimd=14)

add_executable(fused_highway highway.cc)
target_include_directories(fused_highway SYSTEM PRIVATE ${LANEWISE_HIGHWAY_INCLUDE_DIRS})
target_link_libraries(fused_highway PRIVATE lanewise::lanewise)

add_executable(fused_xsimd xsimd.cc)
target_link_libraries(fused_xsimd PRIVATE lanewise::lanewise lanewise_xsimd)
