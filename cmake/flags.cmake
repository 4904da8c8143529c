# Compiler flags for this folder and those below it. A parent project's targets never see them.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "lanewise needs GCC or Clang, not ${CMAKE_CXX_COMPILER_ID}")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Releases are built as they are tested and timed. -O3 would only make them larger.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# The same bits need each operation rounded as written, whatever the parent project asks for.
set(flags -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra -Wpedantic -Wshadow)
if(LANEWISE_WERROR)
  list(APPEND flags -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")

# For the library, and anything else that is built from its private headers.
function(lanewise_use_internals target)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
  target_compile_definitions(${target} PRIVATE lw_internal=${LANEWISE_SYMBOL_PREFIX}internal)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    target_compile_definitions(${target} PRIVATE LW_CHECKS)  # See src/core/assume.h.
  endif()
  target_include_directories(${target} SYSTEM PRIVATE ${LANEWISE_HIGHWAY_INCLUDE_DIRS})
endfunction()

# For what users link. With these it needs no C++ runtime, so C programs can link it as it is.
set(LANEWISE_LIBRARY_FLAGS -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS -D_GLIBCXX_NO_ASSERTIONS
  -ffunction-sections -fdata-sections -Wconversion)
# Older ones warn even of a promotion that is spelt out with braces.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  list(APPEND LANEWISE_LIBRARY_FLAGS -Wdouble-promotion)
endif()

# Makes a shared library export only the names that match the given patterns.
function(lanewise_export_only target)
  if(APPLE)
    list(TRANSFORM ARGN PREPEND LINKER:-exported_symbol,_)
    target_link_options(${target} PRIVATE ${ARGN} LINKER:-dead_strip)
    return()
  endif()
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${script} LINKER:--gc-sections LINKER:--as-needed)
endfunction()
