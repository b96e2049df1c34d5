/* The prompt. libedit is loaded only here, so that other runs do not pay for linking it. */
#include <dlfcn.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "pqquery/pqquery.h"

typedef struct {
    char *(*read_line)(const char *prompt);
    int (*add_history)(const char *line);
} editor;

static pq_status load_editor(editor *loaded, pq_error *err)
{
    void *library = dlopen("libedit.so.2", RTLD_NOW);
    if (library) {
        *(void **)&loaded->read_line = dlsym(library, "readline");
        *(void **)&loaded->add_history = dlsym(library, "add_history");
    }
    if (library && loaded->read_line && loaded->add_history) return PQ_OK;
    return CLI_FAIL(err, PQ_IO, "the prompt needs libedit (%s); give SQL as an argument or with -f",
                    dlerror());
}

static bool is_farewell(const char *line)
{
    return g_regex_match_simple("^\\s*(exit|quit|\\\\q)\\s*;?\\s*$", line,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static void run_and_report(pqquery *self, const char *sql)
{
    pq_error err;
    pq_status status = pqquery_run(self, sql, &err);
    if (cli_take_interrupt())
        cli_note("interrupted");
    else if (status != PQ_OK)
        (void)cli_report(status, &err);
}

pq_status pqquery_shell(pqquery *self, pq_error *err)
{
    editor lines;
    (void)setlocale(LC_CTYPE, ""); /* libedit reads characters by the locale. */
    CLI_TRY(load_editor(&lines, err));
    if (!self->tool.quiet) cli_note("end a statement with ; and leave with Ctrl-D");
    g_autoptr(GString) sql = g_string_new(NULL);
    for (;;) {
        g_autofree char *line = lines.read_line(sql->len ? "   ...> " : "pqquery> ");
        if (cli_take_interrupt()) {
            g_string_truncate(sql, 0);
            if (!line) CLI_TRY(cli_write_text("\n", err));
            if (!line) continue;
        }
        if (!line) return cli_write_text("\n", err);
        if (!sql->len && is_farewell(line)) return PQ_OK;
        if (sql->len) g_string_append_c(sql, '\n');
        if (!pq_statement_is_complete(g_string_append(sql, line)->str)) continue;
        (void)lines.add_history(sql->str);
        run_and_report(self, sql->str);
        g_string_truncate(sql, 0);
    }
}
