# Writes the headers of lanewise/math/, which compile the library's own src/math in a user's program.
# Highway includes them once for each target, so their parts are joined with no include guards, and
# in namespaces that are not inline.

set(folder ${PROJECT_BINARY_DIR}/include/lanewise/math)

# Appends the file to `text`, after those of src/math that it includes and `seen` lacks.
function(lanewise_join name)
  list(APPEND seen ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name})
  file(READ ${PROJECT_SOURCE_DIR}/src/${name} own)
  string(REGEX MATCHALL "math/[a-z_/]+\\.h\"" includes "${own}")
  list(TRANSFORM includes REPLACE "\"" "")
  foreach(include IN LISTS includes)
    if(NOT include IN_LIST seen)
      lanewise_join(${include})
    endif()
  endforeach()
  string(REGEX REPLACE "#(pragma once|include [^\n]+)\n" "" own "${own}")
  string(REGEX REPLACE "lw_internal(::math|)::inline LW_ISA" "lanewise_registers::LW_ISA\\1" own "${own}")
  set(text "${text}${own}\n" PARENT_SCOPE)
  set(seen ${seen} PARENT_SCOPE)
endfunction()

function(lanewise_write_part part)
  set(text "")
  set(seen math/vocabulary.h)
  foreach(name IN LISTS ARGN)
    lanewise_join(${name})
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/parts/${part}.inc CONTENT "@text@" @ONLY)
endfunction()

lanewise_write_part(lift simd/lift.h)
lanewise_write_part(highway simd/highway.h)
lanewise_write_part(functions simd/operations.h math/functions.h ops/elementwise/functions.h)
configure_file(begin.h ${folder}/parts/begin.inc COPYONLY)
configure_file(end.h ${folder}/parts/end.inc COPYONLY)
configure_file(highway-inl.h ${folder}/highway-inl.h COPYONLY)
configure_file(xsimd.hpp ${folder}/xsimd.hpp COPYONLY)
