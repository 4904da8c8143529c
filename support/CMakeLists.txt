find_package(Threads REQUIRED)

# What the command, the tests and the benchmarks share. It uses the public headers alone.
file(GLOB samples CONFIGURE_DEPENDS samples/*.cc)
add_library(lanewise_support STATIC ${samples} bessel.cc buffer.cc machine.cc math_functions.cc
  mirror.cc os_${LANEWISE_OS}.cc samples.cc verify.cc)
# This code takes longer to compile than to run.
target_compile_options(lanewise_support PRIVATE -O1)
target_precompile_headers(lanewise_support PRIVATE samples.h)
target_include_directories(lanewise_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lanewise_support PUBLIC lanewise::lanewise Threads::Threads
  $<TARGET_NAME_IF_EXISTS:lanewise::cuda>)

# Adds the target lanewise_<name> for a library that is headers alone, so that the host's copy
# serves a cross build too.
function(lanewise_find_headers name header package)
  if(TARGET lanewise_${name})
    return()
  endif()
  string(TOUPPER LANEWISE_${name}_DIR variable)
  find_path(${variable} ${header} NO_CMAKE_FIND_ROOT_PATH)
  set(folder ${${variable}})
  if(NOT folder)
    set(advice "install ${header}, or turn LANEWISE_BUILD_CLI off")
    if(NOT LANEWISE_FETCH)
      message(FATAL_ERROR "lanewise: LANEWISE_FETCH is off, so ${advice}")
    endif()
    lanewise_fetch_conda(${LANEWISE_DOWNLOADS}/${name} NO_DEPS ${package} INSTEAD ${advice})
    set(folder ${LANEWISE_DOWNLOADS}/${name}/include)
  endif()
  add_library(lanewise_${name} INTERFACE)
  target_compile_options(lanewise_${name} INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-idirafter${folder}>)
endfunction()
lanewise_find_headers(boost boost/token_functions.hpp libboost-headers=1)
lanewise_find_headers(cli11 CLI/CLI.hpp cli11=2)
lanewise_find_headers(json nlohmann/json.hpp nlohmann_json=3)
if(APPLE) # Before 3.11.3, libc++ leads it into a deprecated operator of its own.
  target_compile_options(lanewise_json INTERFACE -Wno-deprecated-declarations)
endif()
