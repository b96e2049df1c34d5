add_library(snappy_memmove STATIC snappy_memmove.c)
set_target_properties(snappy_memmove PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)
target_link_options(snappy_memmove INTERFACE LINKER:--wrap=memmove)

# Shared builds of Snappy call their innermost helpers through the PLT, and a process such as Python
# may have loaded any of them. So shared objects take a private copy, if the archive allows.
include(CheckCSourceCompiles)
add_library(private_snappy INTERFACE)
find_library(snappy_ARCHIVE libsnappy.a HINTS ${DEPENDENCIES_STATIC_LIBRARY_DIRS})
if(PQFMT_STATIC_DEPENDENCIES AND snappy_ARCHIVE)
    set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,--exclude-libs,ALL,-u,snappy_uncompress)
    set(CMAKE_REQUIRED_LIBRARIES ${snappy_ARCHIVE})
    check_c_source_compiles("int main(void) { return 0; }" SNAPPY_ARCHIVE_IS_PIC)
    if(SNAPPY_ARCHIVE_IS_PIC)
        target_link_libraries(private_snappy INTERFACE ${snappy_ARCHIVE} stdc++ snappy_memmove)
        target_link_options(private_snappy INTERFACE -Wl,--exclude-libs,ALL,--as-needed)
    endif()
endif()
