# Installs the libraries and headers, and the files by which pkg-config and CMake find them.
include(CMakePackageConfigHelpers)

install(TARGETS pqfmt EXPORT pqfmt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS pqfmt_static)
install(DIRECTORY include/pqfmt TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pqfmt)
install(EXPORT pqfmt NAMESPACE pqfmt:: FILE pqfmtConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(pqfmtConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pqfmtConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN DEPENDENCIES_LDFLAGS " " private_libraries)
configure_file(packaging/pqfmt.pc.in pqfmt.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pqfmt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
