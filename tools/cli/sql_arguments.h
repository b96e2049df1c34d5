/* The arguments of tools that take SQL. */
#ifndef CLI_SQL_ARGUMENTS_H
#define CLI_SQL_ARGUMENTS_H

#include "cli/cli.h"

/* Cuts "NAME=PATH" in two, leaving the name in `option`. */
pq_status cli_split_table(char *option, const char **path, pq_error *err);

/* Reads a file, or standard input for "-". Free the text with g_free, even on failure. */
pq_status cli_read_sql(const char *path, char **sql, pq_error *err);

#endif
