/* What the three tools share: options, errors, exit codes, signals, output and progress.
 *
 *     cli_tool tool = {.name = "pqwrite", .arguments = "INPUT -o OUTPUT", .options = entries};
 *     pq_status status = cli_start(&tool, &argc, &argv, &err);
 *     if (status == PQ_OK) status = run(&tool, argc, argv, &err);
 *     return cli_finish(&tool, status, &err);
 *
 * Declare text options as G_OPTION_ARG_FILENAME or _FILENAME_ARRAY, which take the bytes as they
 * are. The STRING kinds convert from the locale, which the tools do not set. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <glib.h>

#include "pqfmt/input.h"
#include "pqfmt/print.h"

#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        pq_status try_status_ = (call);                                                            \
        if (try_status_ != PQ_OK) return try_status_;                                              \
    } while (0)

/* Fills `err` and yields `status`. */
#define CLI_FAIL(err, status, ...) (cli_error_set((err), (status), __VA_ARGS__), (status))
void cli_error_set(pq_error *err, pq_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef struct {
    /* Set by the tool. */
    const char *name;
    const char *arguments; /* For the usage line, after the options. */
    const char *summary;   /* In --help, above the options. */
    const char *examples;  /* In --help, below the options. */
    const GOptionEntry *options;
    GOptionGroup *group; /* May be NULL. cli_start takes it. */
    bool reads_text;     /* Whether the text input options are offered. */

    /* Set by cli_start. */
    pq_context *context;
    pq_input_options input; /* Its notes go to standard error, unless `quiet`. */
    /* For rows: --format if `format_given`; else a table on a terminal, and CSV elsewhere. The
     * width is the terminal's, or 0. */
    pq_print_options print;
    bool format_given;
    gboolean quiet;
    bool input_options_given;

    /* Set by the tool when a check found a fault: exit 1. */
    bool found_fault;

    struct cli_typed *typed; /* Owns the strings above. */
} cli_tool;

/* Parses the options, leaving the program's name and the other arguments in `argv`; makes the
 * context; and has Ctrl-C cancel it. --help and --version print and exit here. */
pq_status cli_start(cli_tool *tool, int *argc, char ***argv, pq_error *err);

/* Reports a failure, frees the context and returns the exit code. A reader that closed our output
 * is no failure. After Ctrl-C, the process ends by that signal. */
int cli_finish(cli_tool *tool, pq_status status, const pq_error *err);

/* For a tool that goes on after a failure: reports it and returns its exit code. */
int cli_report(pq_status status, const pq_error *err);

/* For a prompt that goes on after Ctrl-C: whether one came since the last call. */
bool cli_take_interrupt(void);

/* "tool: message" on standard error, with control characters escaped. */
void cli_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Writes to standard output, unbuffered. A pq_print_function; `user` is unused. */
pq_status cli_write(void *user, const void *text, size_t size, pq_error *err);
pq_status cli_write_text(const char *text, pq_error *err);

/* Prints rows to standard output as `tool->print` says, and closes the stream. */
pq_status cli_print(const cli_tool *tool, pq_stream *rows, pq_error *err);

/* On a terminal and unless quiet, shows how far the stream has been read, once that takes a while.
 * Any output or note clears the line. On failure the stream is closed. */
pq_status cli_show_progress(const cli_tool *tool, pq_stream **rows, pq_error *err);

/* The value of `option`, such as "--threads". A size is bytes or has a unit: 512MB, 1.5g, 64KiB,
 * all in powers of 1024. A count may have k, M or B for powers of 1000. Both must be positive. */
pq_status cli_parse_size(const char *option, const char *text, uint64_t *bytes, pq_error *err);
pq_status cli_parse_count(const char *option, const char *text, uint64_t *count, pq_error *err);

/* The place of `text` among `names`, which end with NULL. Otherwise PQ_USAGE: "unknown WHAT 'x';
 * did you mean 'y'?". */
pq_status cli_parse_choice(const char *what, const char *text, const char *const *names,
                           size_t *index, pq_error *err);

#endif
