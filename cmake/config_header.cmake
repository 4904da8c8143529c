# Writes lanewise/config.h, which applies the symbol prefix: programs always spell names with lw_.

if(NOT LANEWISE_SYMBOL_PREFIX MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
  message(FATAL_ERROR "lanewise: LANEWISE_SYMBOL_PREFIX must start a C identifier, such as my_lw_")
endif()

set(LANEWISE_API_ATTRIBUTE "")
if(LANEWISE_SHARED)
  set(LANEWISE_API_ATTRIBUTE "__attribute__((visibility(\"default\")))")
endif()

set(LANEWISE_RENAMES "")
if(NOT LANEWISE_SYMBOL_PREFIX STREQUAL "lw_")
  # Types are renamed too, since C++ gives their constructors symbols.
  file(GLOB headers CONFIGURE_DEPENDS include/lanewise/* integrations/*/include/lanewise/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(names "")
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "lw_[a-z0-9_]+" found "${text}")
    list(APPEND names ${found})
  endforeach()
  list(REMOVE_DUPLICATES names)
  list(TRANSFORM names REPLACE "^lw_(.+)$" "#define lw_\\1 ${LANEWISE_SYMBOL_PREFIX}\\1\n")
  list(JOIN names "" LANEWISE_RENAMES)
endif()

configure_file(${CMAKE_CURRENT_LIST_DIR}/config.h.in ${PROJECT_BINARY_DIR}/include/lanewise/config.h)
