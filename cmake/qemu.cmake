# A script that fetches a recent qemu into ${LANEWISE_DOWNLOADS}/qemu, for `tools/dev cross`.
cmake_minimum_required(VERSION 3.22)
include(${CMAKE_CURRENT_LIST_DIR}/conda.cmake)
lanewise_fetch_conda(${LANEWISE_DOWNLOADS}/qemu qemu-execve-aarch64=10.2 INSTEAD "leave SME untested")
