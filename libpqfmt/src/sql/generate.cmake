# Adds the generated parser and lexer to `sources`.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/sql)
file(MAKE_DIRECTORY ${generated})
bison_target(grammar ${CMAKE_CURRENT_LIST_DIR}/grammar.y ${generated}/grammar.c
             DEFINES_FILE ${generated}/grammar.h)
add_custom_command(OUTPUT ${generated}/lexer.c
                   COMMAND ${RE2C} -W --no-generation-date -o ${generated}/lexer.c
                           ${CMAKE_CURRENT_LIST_DIR}/lexer.re
                   DEPENDS ${CMAKE_CURRENT_LIST_DIR}/lexer.re)
list(APPEND sources ${BISON_grammar_OUTPUTS} ${generated}/lexer.c)
