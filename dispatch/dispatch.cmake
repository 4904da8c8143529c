# Compiles one kernel source once per ISA, each time into an object of its own, and writes the
# tables that pick among the objects at run time.
include(CheckCXXSourceCompiles)
include(CMakePushCheckState)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(LANEWISE_ARCH x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(LANEWISE_ARCH aarch64)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
  set(LANEWISE_ARCH riscv64)
elseif(EMSCRIPTEN)
  set(LANEWISE_ARCH wasm)
else()
  set(LANEWISE_ARCH other)
endif()

set(LANEWISE_ALL_ISAS "")
set(LANEWISE_BUILT_ISAS "")

function(lanewise_isa name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ARCH;TARGET;CHECK" "ABOVE;NEEDS;USES;FLAGS")
  if(arg_ARCH STREQUAL "x86_64")
    if(NOT arg_USES)
      set(arg_USES ${arg_NEEDS})
    endif()
    list(TRANSFORM arg_USES PREPEND -m OUTPUT_VARIABLE feature_flags)
    list(PREPEND arg_FLAGS ${feature_flags})
  endif()
  list(JOIN arg_NEEDS " " needs)
  set(LANEWISE_ISA_${name}_NEEDS "${needs}" PARENT_SCOPE)
  set(flags ${arg_FLAGS} -DLW_ISA=${name} -DLW_HWY_TARGET=${arg_TARGET}
    -DHWY_BASELINE_TARGETS=${arg_TARGET} -DHWY_COMPILE_ONLY_STATIC -DHWY_DISABLE_ATTR
    -DHWY_HEADER_ONLY
    # A namespace of its own keeps this Highway apart from the host's, and from other ISAs'.
    -Dhwy=${LANEWISE_SYMBOL_PREFIX}hwy_${name})
  set(LANEWISE_ALL_ISAS ${LANEWISE_ALL_ISAS} ${name} PARENT_SCOPE)
  set(LANEWISE_ISA_${name}_ABOVE ${arg_ABOVE} PARENT_SCOPE)
  set(LANEWISE_ISA_${name}_FLAGS ${flags} PARENT_SCOPE)
  # No Apple CPU has SVE outside streaming mode.
  if(NOT arg_ARCH STREQUAL LANEWISE_ARCH OR (APPLE AND "sve" IN_LIST arg_NEEDS))
    return()
  endif()
  if(NOT name STREQUAL "portable")
    if(LANEWISE_ISAS AND NOT name IN_LIST LANEWISE_ISAS)
      return()
    endif()
    cmake_push_check_state(RESET)
    list(JOIN flags " " CMAKE_REQUIRED_FLAGS)
    set(CMAKE_REQUIRED_INCLUDES ${LANEWISE_HIGHWAY_INCLUDE_DIRS})
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    check_cxx_source_compiles("
      #include <hwy/detect_targets.h>
      static_assert(HWY_STATIC_TARGET == LW_HWY_TARGET);
      void Check() { ${arg_CHECK}; }
    " LANEWISE_CAN_BUILD_${name})
    cmake_pop_check_state()
    if(NOT LANEWISE_CAN_BUILD_${name})
      if(LANEWISE_ISAS)
        message(FATAL_ERROR "lanewise: this compiler cannot build ${name}")
      endif()
      message(STATUS "lanewise: leaving out ${name}, which this compiler cannot build")
      return()
    endif()
  endif()
  set(LANEWISE_BUILT_ISAS ${LANEWISE_BUILT_ISAS} ${name} PARENT_SCOPE)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/isas.cmake)

foreach(isa IN LISTS LANEWISE_ISAS)
  if(NOT isa IN_LIST LANEWISE_BUILT_ISAS)
    message(FATAL_ERROR "lanewise: LANEWISE_ISAS names ${isa}, which is no ${LANEWISE_ARCH} ISA")
  endif()
endforeach()
message(STATUS "lanewise: building for ${LANEWISE_BUILT_ISAS}")

set(LANEWISE_ISA_ROWS "")
foreach(isa IN LISTS LANEWISE_ALL_ISAS)
  set(built false)
  if(isa IN_LIST LANEWISE_BUILT_ISAS)
    set(built true)
  endif()
  string(APPEND LANEWISE_ISA_ROWS
    "    {\"${isa}\", ${built}, FeaturesNamed(\"${LANEWISE_ISA_${isa}_NEEDS}\")},\n")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/isas.h.in ${PROJECT_BINARY_DIR}/generated/dispatch/isas.h)

# Adds `<stem>-inl.h` to `target`, built for each of the given ISAs, and defines the `kBuilds` that
# `<stem>.h` declares in `namespace`.
function(lanewise_add_kernels target stem namespace)
  string(REPLACE :: _ op ${namespace})
  set(templates ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(out ${PROJECT_BINARY_DIR}/generated/kernels)

  # A level that was asked for by name is served by its nearest listed level, even if that level
  # was not asked for. So each level maps to a listed one, which is then built.
  set(builds "")
  set(rows "")
  foreach(level IN LISTS LANEWISE_ALL_ISAS)
    if(NOT level IN_LIST LANEWISE_BUILT_ISAS)
      string(APPEND rows "    nullptr,  // ${level}\n")
      continue()
    endif()
    set(isa ${level})
    set(nearest "")
    while(NOT isa IN_LIST ARGN)
      list(APPEND nearest ${LANEWISE_ISA_${isa}_ABOVE})
      list(POP_FRONT nearest isa)
    endwhile()
    list(APPEND builds ${isa})
    string(APPEND rows "    &kBuild_${isa},  // ${level}\n")
  endforeach()
  list(REMOVE_DUPLICATES builds)

  # To save registers on x86, clang would run a pair's two long chains one after the other.
  set(tuning "")
  if(op MATCHES "elementwise|rans" AND LANEWISE_ARCH STREQUAL "x86_64")
    set(tuning "$<$<CXX_COMPILER_ID:Clang>:-mllvm;-misched-regpressure=0>")
  endif()
  # Sanitizers' checks are slow to optimise, and speed is of no use there.
  set(optimise -O2)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    set(optimise -O1)
  endif()
  set(declarations "")
  foreach(isa IN LISTS builds)
    string(APPEND declarations "extern const Build<Kernels> kBuild_${isa};\n")
    configure_file(${templates}/build.cc.in ${out}/${op}_${isa}.cc)
    target_sources(${target} PRIVATE ${out}/${op}_${isa}.cc)
    # Kernels are optimised in every build type: unoptimised ones are useless, and would hand the
    # linker shared inline functions that hold wide instructions.
    set_source_files_properties(${out}/${op}_${isa}.cc PROPERTIES
      COMPILE_OPTIONS "${optimise};${LANEWISE_ISA_${isa}_FLAGS};${tuning}"
      SKIP_UNITY_BUILD_INCLUSION ON
      SKIP_PRECOMPILE_HEADERS ON)
  endforeach()
  configure_file(${templates}/table.cc.in ${out}/${op}_table.cc)
  target_sources(${target} PRIVATE ${out}/${op}_table.cc)
endfunction()
