pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/test_*.c is a program. It runs once for each instruction set, so that every kernel and
# its portable twin meet the same expectations.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/libpqfmt/src)
    target_compile_definitions(${name} PRIVATE TESTDATA="${PROJECT_SOURCE_DIR}/testdata")
    target_link_libraries(${name} PRIVATE pqfmt_static PkgConfig::CMOCKA)
    foreach(cpu portable avx2 avx512)
        add_test(NAME ${name}.${cpu} COMMAND ${name})
        set_tests_properties(${name}.${cpu} PROPERTIES ENVIRONMENT PQFMT_CPU=${cpu})
    endforeach()
endforeach()

add_subdirectory(bench)
add_subdirectory(faults)
add_subdirectory(fuzz)
