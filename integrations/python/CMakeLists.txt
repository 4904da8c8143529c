# The extension module. pip runs this through scikit-build-core; see pyproject.toml.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  src/array.cc src/bfloat16.cc src/daemon_threads.cc src/device.cc src/gemm.cc src/gpu_array.cc
  src/images.cc src/language.cc src/low_bit.cc src/math.cc src/module.cc src/packed.cc src/rabitq.cc
  src/rans.cc src/reduce.cc src/rows.cc src/status.cc src/streams.cc)
get_target_property(nanobind _core LINK_LIBRARIES)
list(FILTER nanobind INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind} PRIVATE -w)
target_precompile_headers(_core PRIVATE src/call.h)
target_link_libraries(_core PRIVATE
  lanewise::lanewise lanewise_pool Python::NumPy $<TARGET_NAME_IF_EXISTS:lanewise::cuda>
  ${CMAKE_DL_LIBS})
target_link_options(_core PRIVATE LINKER:--wrap=__gxx_personality_v0) # See src/daemon_threads.cc.

if(SKBUILD)
  install(TARGETS _core DESTINATION lanewise)
  install(TARGETS lanewise_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
