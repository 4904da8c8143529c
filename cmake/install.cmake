# The installed package. Nothing in it holds a path to itself, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
install(TARGETS lanewise lanewise_cblas EXPORT lanewise
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET lanewise_cblas_shared)
  install(TARGETS lanewise_cblas_shared)
endif()
if(LANEWISE_BUILD_ONNXRUNTIME)
  install(TARGETS lanewise_onnxruntime DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ integrations/cblas/include/
  integrations/tbb/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(LANEWISE_BUILD_CLI)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  if(LANEWISE_SHARED)
    set_target_properties(lanewise_cli PROPERTIES INSTALL_RPATH ${LANEWISE_ORIGIN}/${to_libraries})
  endif()
  install(TARGETS lanewise_cli)
endif()

install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewise-targets.cmake DESTINATION ${package_dir})
set(pc_files lanewise lanewise-cblas)
if(TARGET lanewise_cuda AND NOT TARGET lanewise_shim)
  install(TARGETS lanewise_cuda EXPORT lanewise_cuda)
  install(EXPORT lanewise_cuda NAMESPACE lanewise:: FILE lanewise-cuda.cmake
    DESTINATION ${package_dir})
  list(APPEND pc_files lanewise-cuda)
endif()
write_basic_package_version_file(lanewise-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/lanewise-config.cmake ${PROJECT_BINARY_DIR}/lanewise-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN LANEWISE_OS_LIBRARIES " " os_libraries)
set(cblas_library -l:liblanewise_cblas.a) # Not the shared one beside it.
if(APPLE)
  set(cblas_library "\${pcfiledir}/../liblanewise_cblas.a -Wl,-U,_cblas_xerbla -Wl,-U,_xerbla_")
endif()
foreach(name IN LISTS pc_files)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
    lanewise-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
