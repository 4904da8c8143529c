add_subdirectory(vit)
