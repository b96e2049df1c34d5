# `cpack` in the build directory makes a Debian package. Its dependencies come from what the
# programs and the library are linked to.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pqfmt maintainers")
set(CPACK_PACKAGE_DESCRIPTION "A Parquet library and the tools pqwrite, pqinspect and pqquery.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libedit2) # Loaded by pqquery's prompt.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Linking libpqfmt.a needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libthrift-c-glib-dev, libglib2.0-dev, libzstd-dev, \
libsnappy-dev, liblz4-dev, libdeflate-dev, zlib1g-dev, libbrotli-dev, libpcre2-dev")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
include(CPack)
