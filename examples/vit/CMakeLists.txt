find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

add_executable(vit checkpoint.cc image.cc main.cc model.cc)
# It parses arguments, with headers that are slow to optimise.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(vit PRIVATE
  lanewise::lanewise lanewise::tbb CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::stb
  $<TARGET_NAME_IF_EXISTS:lanewise::cuda>)
