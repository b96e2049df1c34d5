pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)

# Loading twenty shared libraries takes three times as long as a lookup does. So the tools link all
# but the C library statically, where the archives are installed.
set(tool_libraries pqfmt_static PkgConfig::GLIB)
if(PQFMT_STATIC_TOOLS AND NOT PQFMT_SANITIZE)
    set(names ${DEPENDENCIES_STATIC_LIBRARIES} stdc++) # Snappy is C++.
    list(FILTER names EXCLUDE REGEX "^(m|pthread|dl|rt)$")
    list(REMOVE_DUPLICATES names)
    set(archives "")
    foreach(name ${names})
        find_library(${name}_ARCHIVE lib${name}.a
                     HINTS ${DEPENDENCIES_STATIC_LIBRARY_DIRS} ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
        list(APPEND archives ${${name}_ARCHIVE})
    endforeach()
    if(archives MATCHES "NOTFOUND")
        message(STATUS "Some static libraries are missing, so the tools will use shared ones")
    else()
        set(tool_libraries $<TARGET_FILE:pqfmt_static> -Wl,--start-group ${archives} -Wl,--end-group -static-libgcc
                           -Wl,--gc-sections -pthread m)
    endif()
endif()

foreach(tool pqwrite pqinspect pqquery)
    file(GLOB tool_sources CONFIGURE_DEPENDS ${tool}/*.c)
    if(tool_sources)
        add_executable(${tool} ${tool_sources} ${cli_sources})
        target_include_directories(${tool} PRIVATE . ../libpqfmt/include ${GLIB_INCLUDE_DIRS})
        target_link_libraries(${tool} PRIVATE ${tool_libraries})
        add_dependencies(${tool} pqfmt_static)
        install(TARGETS ${tool})
    endif()
endforeach()
