# Writes lanewise/config.h.

set(LANEWISE_API_ATTRIBUTE "")
set(LANEWISE_RENAMES "")
configure_file(${CMAKE_CURRENT_LIST_DIR}/config.h.in ${PROJECT_BINARY_DIR}/include/lanewise/config.h)
