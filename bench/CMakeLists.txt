option(LANEWISE_BENCH_PEERS "Also build lanewise_bench_peers, fetching the peers" OFF)

# `lanewise bench`. It needs nothing at run time, so that it cross-builds to one static program.
add_custom_target(lanewise_commit BYPRODUCTS commit.cc
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.cc
    -P ${CMAKE_CURRENT_SOURCE_DIR}/commit.cmake)
file(GLOB ops CONFIGURE_DEPENDS ops/*.cc)
add_library(lanewise_bench STATIC ${ops} case.cc command.cc contest.cc csv.cc measure.cc outputs.cc
  pool.cc roofline.cc selection.cc shapes_file.cc table.cc workload.cc
  ${CMAKE_CURRENT_BINARY_DIR}/commit.cc)
add_dependencies(lanewise_bench lanewise_commit)
target_link_libraries(lanewise_bench PUBLIC lanewise_support lanewise_cli11
  PRIVATE lanewise_boost lanewise_json)
target_compile_options(lanewise_bench PRIVATE -O1)
target_precompile_headers(lanewise_bench PRIVATE workload.h)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/commit.cc PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON)

# The loops that find the machine's limits, once for each ISA.
set(loops "")
foreach(isa IN LISTS LANEWISE_BUILT_ISAS)
  add_library(lanewise_limits_${isa} OBJECT limit_loops.cc)
  target_include_directories(lanewise_limits_${isa} SYSTEM PRIVATE ${LANEWISE_HIGHWAY_INCLUDE_DIRS})
  set(flags ${LANEWISE_ISA_${isa}_FLAGS})
  if(isa STREQUAL "amx") # All but its tiles is the level below.
    string(REPLACE avx512_bf16 amx flags "${LANEWISE_ISA_avx512_bf16_FLAGS};-DLW_HAS_TILES")
  endif()
  target_compile_options(lanewise_limits_${isa} PRIVATE -O2 ${flags})
  target_sources(lanewise_bench PRIVATE $<TARGET_OBJECTS:lanewise_limits_${isa}>)
  string(APPEND loops "LW_EACH(${isa})")
endforeach()
set_source_files_properties(roofline.cc PROPERTIES COMPILE_DEFINITIONS "LW_EACH_ISA=${loops}"
  SKIP_PRECOMPILE_HEADERS ON)

# Google Benchmark is packaged only as a native shared library, so the command cannot carry it.
if(LANEWISE_BUILD_BENCH)
  find_package(benchmark 1.7.1 REQUIRED)
  add_executable(lanewise_benchmarks google_benchmark.cc)
  target_link_libraries(lanewise_benchmarks PRIVATE lanewise_bench benchmark::benchmark)
endif()

# It stands in for one function inside the library, which only a static link allows.
if(LANEWISE_BUILD_BENCH AND NOT LANEWISE_SHARED AND LANEWISE_SYMBOL_PREFIX STREQUAL "lw_")
  set(share_units _ZN11lw_internal10ShareUnitsERKNS_6DeviceEllPFvPKvllES4_)
  add_executable(lanewise_tasks tasks.cc)
  target_compile_definitions(lanewise_tasks PRIVATE LW_SHARE_UNITS="${share_units}")
  target_compile_options(lanewise_tasks PRIVATE -O1)
  target_link_libraries(lanewise_tasks PRIVATE lanewise_bench lanewise_json)
  target_link_options(lanewise_tasks PRIVATE LINKER:--wrap=${share_units})
endif()

if(LANEWISE_BENCH_PEERS)
  set(peers ${LANEWISE_DOWNLOADS}/peers)
  lanewise_fetch_conda(${peers} onednn=3.13=omp* libopenblas=0.3.34 blis=2 sleef=3.9 xsimd=14
    INSTEAD "turn LANEWISE_BENCH_PEERS off")
  add_executable(lanewise_bench_peers peers/main.cc peers/onednn.cc peers/blas.cc
    peers/scalar_rans.cc peers/three_passes.cc peers/xnnpack.cc)
  set_source_files_properties(peers/scalar_rans.cc peers/three_passes.cc PROPERTIES
    COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast;-fno-trapping-math")
  target_include_directories(lanewise_bench_peers SYSTEM PRIVATE ${peers}/include)
  target_compile_definitions(lanewise_bench_peers PRIVATE LW_PEERS_DIR="${peers}")
  target_link_libraries(lanewise_bench_peers PRIVATE
    lanewise_bench ${peers}/lib/libdnnl.so XNNPACK pthreadpool ${CMAKE_DL_LIBS})
  if(LANEWISE_ARCH STREQUAL "x86_64")
    target_sources(lanewise_bench_peers PRIVATE peers/vector_math.cc peers/xsmm.cc)
    target_link_libraries(lanewise_bench_peers PRIVATE xsmm xsmmnoblas)
    foreach(isa avx2 avx512)
      add_library(lanewise_calls_${isa} OBJECT peers/vector_calls.cc)
      target_include_directories(lanewise_calls_${isa} PRIVATE ${PROJECT_SOURCE_DIR})
      target_include_directories(lanewise_calls_${isa} SYSTEM PRIVATE ${peers}/include
        ${LANEWISE_HIGHWAY_INCLUDE_DIRS})
      target_compile_options(lanewise_calls_${isa} PRIVATE
        -O3 -ffp-contract=fast ${LANEWISE_ISA_${isa}_FLAGS})
      # GCC 12 warns about the undefined vectors inside its own intrinsics.
      target_compile_options(lanewise_calls_${isa} PRIVATE
        "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
      target_link_libraries(lanewise_bench_peers PRIVATE lanewise_calls_${isa})
    endforeach()
  endif()
  set(ggml ${LANEWISE_DOWNLOADS}/ggml)  # `tools/dev bench` builds it.
  if(EXISTS ${ggml}/built)
    target_sources(lanewise_bench_peers PRIVATE peers/ggml.cc)
    target_include_directories(lanewise_bench_peers SYSTEM PRIVATE ${ggml}/include)
    target_compile_definitions(lanewise_bench_peers PRIVATE LW_GGML_DIR="${ggml}")
  endif()
  # The peers need their own, newer C++ runtime, which the run path finds.
  target_link_options(lanewise_bench_peers PRIVATE -Wl,--allow-shlib-undefined)
endif()
