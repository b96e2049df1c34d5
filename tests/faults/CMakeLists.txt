# These take each of thousands of steps in turn, so they run once, not for each instruction set.
foreach(name failed_calls flipped_bits)
    add_executable(${name} ${name}.c jobs.c)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/libpqfmt/src ../unit)
    target_link_libraries(${name} PRIVATE pqfmt_static PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# The linker sends these calls through the test, so the library needs no hooks.
foreach(call pq_alloc pq_alloc_zeroed pq_arena_alloc pq_arena_alloc_zeroed pread pwrite writev fsync
             syncfs rename renameat2 link)
    target_link_options(failed_calls PRIVATE LINKER:--wrap=${call})
endforeach()
