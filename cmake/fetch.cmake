# A script that fetches conda-forge's PACKAGES into ${LANEWISE_DOWNLOADS}/${NAME}, for tools/dev.
# PACKAGES may hold the other arguments of `lanewise_fetch_conda` too.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/conda.cmake)
lanewise_fetch_conda(${LANEWISE_DOWNLOADS}/${NAME} ${PACKAGES} INSTEAD "do without this command")
