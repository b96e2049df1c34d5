/* What cli_start and cli_finish need of the process's streams and signals. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include "cli/cli.h"

/* From here on, the first Ctrl-C cancels `context`, which may be NULL, and a second ends the
 * process. A closed pipe or a file-size limit becomes a failed write. */
void cli_watch_signals(pq_context *context);

/* Ends the process if a signal asked for that. */
void cli_obey_signal(void);

bool cli_output_was_closed(void);

/* The columns of the terminal on `descriptor`, or 0 if there is none. */
size_t cli_terminal_width(int descriptor);

void cli_clear_progress(void);

#endif
