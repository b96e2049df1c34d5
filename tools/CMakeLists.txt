include(linking.cmake)
find_program(HELP2MAN help2man)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_library(cli OBJECT ${cli_sources})
target_include_directories(cli PUBLIC .)
target_link_libraries(cli PUBLIC pqfmt_for_tools)

function(add_tool tool purpose)
    file(GLOB tool_sources CONFIGURE_DEPENDS ${tool}/*.c)
    add_executable(${tool} ${tool_sources})
    target_link_libraries(${tool} PRIVATE cli)
    install(TARGETS ${tool})

    # The man page and the completions come from --help, so they cannot fall behind it.
    install(FILES completions/bash RENAME ${tool}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING AND NOT PQFMT_SANITIZE)
        add_custom_command(TARGET ${tool} POST_BUILD BYPRODUCTS ${tool}.1 VERBATIM
                           COMMAND ${HELP2MAN} --no-info --name ${purpose} --source pqfmt
                                   --include ${CMAKE_CURRENT_SOURCE_DIR}/man.h2m
                                   --output ${tool}.1 $<TARGET_FILE:${tool}>)
        install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${tool}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    endif()
endfunction()

add_tool(pqwrite "write Parquet that is laid out to be skipped")
add_tool(pqinspect "show and check what is in Parquet files")
add_tool(pqquery "run SQL over Parquet, CSV and JSON")
install(FILES completions/zsh RENAME _pqfmt DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
add_subdirectory(python)
