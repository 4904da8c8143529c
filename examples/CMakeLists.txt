add_subdirectory(codec)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(vit)
endif()
