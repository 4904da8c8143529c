option(LANEWISE_BENCH_PEERS "Also build lanewise_bench_peers, fetching the peers" OFF)

find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
if(NOT TARGET lanewise::tbb)
  message(FATAL_ERROR "lanewise: the benchmarks need oneTBB")
endif()

add_library(lanewise_bench_harness STATIC
  contest.cc low_bit.cc machine_limits.cc main.cc measure.cc rans.cc report.cc workloads.cc)
target_include_directories(lanewise_bench_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lanewise_bench_harness PUBLIC lanewise_support
  PRIVATE lanewise::tbb benchmark::benchmark CLI11::CLI11 nlohmann_json::nlohmann_json)

# The loops that find the machine's limits, once for each ISA.
set(loops "")
foreach(isa IN LISTS LANEWISE_BUILT_ISAS)
  add_library(lanewise_limits_${isa} OBJECT limit_loops.cc)
  target_include_directories(lanewise_limits_${isa} SYSTEM PRIVATE ${LANEWISE_HIGHWAY_INCLUDE_DIRS})
  target_compile_options(lanewise_limits_${isa} PRIVATE -O2 ${LANEWISE_ISA_${isa}_FLAGS})
  target_sources(lanewise_bench_harness PRIVATE $<TARGET_OBJECTS:lanewise_limits_${isa}>)
  string(APPEND loops "LW_EACH(${isa})")
endforeach()
set_source_files_properties(machine_limits.cc PROPERTIES COMPILE_DEFINITIONS "LW_EACH_ISA=${loops}")

add_executable(lanewise_bench peers/none.cc)
target_link_libraries(lanewise_bench PRIVATE lanewise_bench_harness)

add_executable(lanewise_call_cost call_cost.cc)
target_link_libraries(lanewise_call_cost PRIVATE lanewise::lanewise benchmark::benchmark)

if(LANEWISE_BENCH_PEERS)
  set(peers ${LANEWISE_DOWNLOADS}/peers)
  lanewise_fetch_conda(${peers} onednn=3.13=omp* libopenblas=0.3.34 blis=2 sleef=3.9 xsimd=14
    INSTEAD "turn LANEWISE_BENCH_PEERS off")
  add_executable(lanewise_bench_peers peers/all.cc peers/onednn.cc peers/blas.cc
    peers/scalar_rans.cc peers/xnnpack.cc)
  set_source_files_properties(peers/scalar_rans.cc PROPERTIES
    COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast;-fno-trapping-math")
  target_include_directories(lanewise_bench_peers SYSTEM PRIVATE ${peers}/include)
  target_compile_definitions(lanewise_bench_peers PRIVATE LW_PEERS_DIR="${peers}")
  target_link_libraries(lanewise_bench_peers PRIVATE
    lanewise_bench_harness ${peers}/lib/libdnnl.so XNNPACK pthreadpool ${CMAKE_DL_LIBS})
  if(LANEWISE_ARCH STREQUAL "x86_64")
    target_sources(lanewise_bench_peers PRIVATE peers/vector_math.cc)
    foreach(isa avx2 avx512)
      add_library(lanewise_calls_${isa} OBJECT peers/vector_calls.cc)
      target_include_directories(lanewise_calls_${isa} PRIVATE .)
      target_include_directories(lanewise_calls_${isa} SYSTEM PRIVATE ${peers}/include)
      target_compile_options(lanewise_calls_${isa} PRIVATE
        -O3 -ffp-contract=fast ${LANEWISE_ISA_${isa}_FLAGS})
      # GCC 12 warns about the undefined vectors inside its own intrinsics.
      target_compile_options(lanewise_calls_${isa} PRIVATE
        "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
      target_link_libraries(lanewise_bench_peers PRIVATE lanewise_calls_${isa})
    endforeach()
  endif()
  # The peers need their own, newer C++ runtime, which the run path finds.
  target_link_options(lanewise_bench_peers PRIVATE -Wl,--allow-shlib-undefined)
endif()
