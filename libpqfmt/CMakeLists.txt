find_package(Threads REQUIRED)
find_package(BISON 3.6 REQUIRED)
find_program(RE2C re2c REQUIRED)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET thrift_c_glib gobject-2.0 libzstd snappy
                  liblz4 libdeflate zlib libbrotlidec libbrotlienc libpcre2-8)
pkg_check_modules(XXHASH REQUIRED libxxhash) # Inlined, so not linked.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
include(src/sql/generate.cmake)

add_library(pqfmt_objects OBJECT ${sources})
set_target_properties(pqfmt_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)
target_compile_definitions(pqfmt_objects PRIVATE PQ_VERSION="${PROJECT_VERSION}")
target_compile_options(pqfmt_objects PRIVATE -fno-semantic-interposition -fno-math-errno)
target_include_directories(pqfmt_objects PUBLIC include
                           PRIVATE src ${CMAKE_CURRENT_BINARY_DIR} ${XXHASH_INCLUDE_DIRS})
target_link_libraries(pqfmt_objects PUBLIC PkgConfig::DEPENDENCIES Threads::Threads m)

# The tools link the static library, so they run from any prefix.
add_library(pqfmt_static STATIC)
add_library(pqfmt SHARED)
target_link_libraries(pqfmt_static PUBLIC pqfmt_objects)
include(private_snappy.cmake)
target_link_libraries(pqfmt PRIVATE private_snappy pqfmt_objects)
target_include_directories(pqfmt PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(pqfmt_static PROPERTIES OUTPUT_NAME pqfmt)
set_target_properties(pqfmt PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

include(packaging/install.cmake)
