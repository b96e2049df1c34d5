# Defines pqfmt_for_tools: the public API and GLib.
#
# Loading twenty shared libraries takes three times as long as a lookup does. So the tools link all
# but the C library statically, where the archives are installed.
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
add_library(pqfmt_for_tools INTERFACE)

set(archives "")
if(PQFMT_STATIC_DEPENDENCIES AND NOT PQFMT_SANITIZE)
    set(names ${DEPENDENCIES_STATIC_LIBRARIES} stdc++) # Snappy is C++.
    list(FILTER names EXCLUDE REGEX "^(m|pthread|dl|rt)$")
    list(REMOVE_DUPLICATES names)
    foreach(name ${names})
        find_library(${name}_ARCHIVE lib${name}.a
                     HINTS ${DEPENDENCIES_STATIC_LIBRARY_DIRS} ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
        list(APPEND archives ${${name}_ARCHIVE})
    endforeach()
    if(archives MATCHES "NOTFOUND")
        message(STATUS "Some static libraries are missing, so the tools will use shared ones")
        set(archives "")
    endif()
endif()

if(archives)
    add_dependencies(pqfmt_for_tools pqfmt_static)
    target_include_directories(pqfmt_for_tools INTERFACE ${PROJECT_SOURCE_DIR}/libpqfmt/include)
    target_include_directories(pqfmt_for_tools SYSTEM INTERFACE ${GLIB_INCLUDE_DIRS})
    target_link_libraries(pqfmt_for_tools INTERFACE $<TARGET_FILE:pqfmt_static>
                          -Wl,--start-group ${archives} -Wl,--end-group snappy_memmove
                          -static-libgcc -Wl,--gc-sections -pthread m)
else()
    target_link_libraries(pqfmt_for_tools INTERFACE pqfmt_static PkgConfig::GLIB)
endif()
