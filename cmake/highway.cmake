# Sets LANEWISE_HIGHWAY_INCLUDE_DIRS. Only Highway's headers are used, so nothing links libhwy.
# It takes the first that is new enough of: LANEWISE_HIGHWAY_DIR, the parent project's `hwy` target,
# an installed Highway, and conda-forge's package.

set(LANEWISE_HIGHWAY_DIR "" CACHE PATH "The folder that holds hwy/highway.h; empty means search")
set(LANEWISE_DOWNLOADS ${PROJECT_BINARY_DIR}/downloads CACHE PATH "Where fetched packages go")
set(highway_version 1.4.0)

function(lanewise_highway_is_new_enough result folder)
  set(${result} FALSE PARENT_SCOPE)
  if(EXISTS ${folder}/hwy/base.h)
    file(STRINGS ${folder}/hwy/base.h lines REGEX "^#define HWY_(MAJOR|MINOR|PATCH) ")
    string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
    list(JOIN numbers . version)
    if(version VERSION_GREATER_EQUAL highway_version)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endif()
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/conda.cmake)

function(lanewise_find_highway result)
  if(LANEWISE_HIGHWAY_DIR)
    lanewise_highway_is_new_enough(usable ${LANEWISE_HIGHWAY_DIR})
    if(NOT usable)
      message(FATAL_ERROR "lanewise: ${LANEWISE_HIGHWAY_DIR}/hwy does not hold the headers of "
        "Highway ${highway_version} or later")
    endif()
    set(${result} ${LANEWISE_HIGHWAY_DIR} PARENT_SCOPE)
    return()
  endif()

  set(fetched ${LANEWISE_DOWNLOADS}/highway-${highway_version})
  set(hints "")
  foreach(target hwy hwy::hwy)
    if(TARGET ${target})
      get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
      string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" folders "${folders}")
      list(APPEND hints ${folders})
    endif()
  endforeach()
  find_path(installed hwy/highway.h NO_CACHE)
  foreach(folder IN LISTS hints ITEMS ${installed} ${fetched}/include)
    lanewise_highway_is_new_enough(usable ${folder})
    if(usable)
      set(${result} ${folder} PARENT_SCOPE)
      return()
    endif()
  endforeach()

  if(NOT LANEWISE_FETCH)
    message(FATAL_ERROR "lanewise needs the headers of Highway ${highway_version} or later, and "
      "LANEWISE_FETCH is off. Install them, or set LANEWISE_HIGHWAY_DIR.")
  endif()
  lanewise_fetch_conda(${fetched} NO_DEPS libhwy=${highway_version}
    INSTEAD "install Highway ${highway_version} or set LANEWISE_HIGHWAY_DIR")
  set(${result} ${fetched}/include PARENT_SCOPE)
endfunction()

lanewise_find_highway(LANEWISE_HIGHWAY_INCLUDE_DIRS)
