#include "cli/sql_arguments.h"

#include <string.h>
#include <unistd.h>

pq_status cli_split_table(char *option, const char **path, pq_error *err)
{
    char *equals = strchr(option, '=');
    if (!equals || equals == option || !equals[1])
        return CLI_FAIL(err, PQ_USAGE, "-t takes NAME=PATH, not '%s'", option);
    *equals = '\0';
    *path = equals + 1;
    return PQ_OK;
}

pq_status cli_read_sql(const char *path, char **sql, pq_error *err)
{
    g_autoptr(GError) failure = NULL;
    gsize size;
    bool is_stdin = strcmp(path, "-") == 0;
    g_autoptr(GIOChannel) channel =
        is_stdin ? g_io_channel_unix_new(STDIN_FILENO) : g_io_channel_new_file(path, "r", &failure);
    if (channel) g_io_channel_set_encoding(channel, NULL, NULL);
    if (!channel || g_io_channel_read_to_end(channel, sql, &size, &failure) != G_IO_STATUS_NORMAL)
        return CLI_FAIL(err, PQ_IO, "%s: %s", path, failure ? failure->message : "cannot be read");
    if (strlen(*sql) < size)
        return CLI_FAIL(err, PQ_USAGE, "%s holds NUL bytes, as UTF-16 does; SQL must be UTF-8",
                        is_stdin ? "standard input" : path);
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t skipped = g_str_has_prefix(*sql, byte_order_mark) ? strlen(byte_order_mark) : 0;
    memmove(*sql, *sql + skipped, size - skipped + 1);
    return PQ_OK;
}
