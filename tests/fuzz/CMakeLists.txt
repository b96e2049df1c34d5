# Each fuzz_*.c is a target. Unless the build is for libFuzzer (see `run`), it replays the inputs
# that testdata/fuzz keeps for it.
foreach(name parquet values text sql)
    add_executable(fuzz_${name} fuzz_${name}.c target.c)
    set_target_properties(fuzz_${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/libpqfmt/src)
    target_link_libraries(fuzz_${name} PRIVATE pqfmt_static)
    if(PQFMT_SANITIZE MATCHES fuzzer)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_sources(fuzz_${name} PRIVATE replay.c)
        file(GLOB inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/testdata/fuzz/${name}/*)
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${inputs})
    endif()
endforeach()
target_link_options(fuzz_parquet PRIVATE LINKER:--wrap=pq_page_fetch,--wrap=pq_page_load)
