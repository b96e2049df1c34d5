#include "cli/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "pqfmt/progress.h"

enum { PROGRESS_DELAY = 500000, PROGRESS_INTERVAL = 100000 /* Microseconds. */ };

static _Atomic(pq_context *) cancellable;
static atomic_int caught_signal;
static atomic_bool output_closed;
static _Atomic pid_t writing_thread;

static struct {
    GMutex lock;
    gint64 started;
    _Atomic gint64 due;
    bool showing;
} progress;

/* Only ends the write that a stalled reader has blocked. */
static void on_nudge(int number)
{
    (void)number;
}

static void on_signal(int number)
{
    int saved_errno = errno;
    pid_t writer = writing_thread;
    pq_context *context = cancellable;
    bool repeated = atomic_exchange(&caught_signal, number) == SIGINT && number == SIGINT;
    if (repeated || !context)
        cli_obey_signal();
    else
        pq_context_cancel(context); /* NOLINT(bugprone-signal-handler): it is one atomic store. */
    if (writer) tgkill(getpid(), writer, SIGURG);
    errno = saved_errno;
}

void cli_watch_signals(pq_context *context)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP};
    cancellable = context;
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_nudge}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(ending); i++) {
        /* No SA_RESTART, so that a blocked read ends. What nohup ignores stays ignored. */
        struct sigaction before;
        if (sigaction(ending[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(ending[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    }
}

void cli_obey_signal(void)
{
    int number = caught_signal;
    if (!number) return;
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

bool cli_take_interrupt(void)
{
    int expected = SIGINT;
    return atomic_compare_exchange_strong(&caught_signal, &expected, 0);
}

bool cli_output_was_closed(void)
{
    return output_closed;
}

size_t cli_terminal_width(int descriptor)
{
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

static pq_status write_all(const void *text, size_t size, pq_error *err)
{
    for (size_t done = 0; done < size;) {
        if (caught_signal) return CLI_FAIL(err, PQ_CANCELLED, "interrupted");
        ssize_t written = write(STDOUT_FILENO, (const char *)text + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            output_closed = errno == EPIPE;
            return CLI_FAIL(err, PQ_IO, "standard output: cannot write: %s", g_strerror(errno));
        }
    }
    return PQ_OK;
}

pq_status cli_write(void *user, const void *text, size_t size, pq_error *err)
{
    (void)user;
    cli_clear_progress();
    writing_thread = gettid();
    pq_status status = write_all(text, size, err);
    writing_thread = 0;
    return status;
}

pq_status cli_write_text(const char *text, pq_error *err)
{
    return cli_write(NULL, text, strlen(text), err);
}

pq_status cli_print(const cli_tool *tool, pq_stream *rows, pq_error *err)
{
    return pq_print(rows, &tool->print, cli_write, NULL, err);
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_utf8_make_valid(raw, -1);

    g_autoptr(GString) line = g_string_new(g_get_prgname());
    g_string_append(line, ": ");
    for (const char *at = message; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_iscntrl(character) && character != '\n' && character != '\t')
            g_string_append_printf(line, "\\x%02X", character);
        else
            g_string_append_unichar(line, character);
    }
    cli_clear_progress();
    (void)fprintf(stderr, "%s\n", line->str);
}

void cli_clear_progress(void)
{
    g_mutex_lock(&progress.lock);
    if (progress.showing) (void)fputs("\r\033[K", stderr);
    progress.showing = false;
    progress.due = g_get_monotonic_time() + PROGRESS_DELAY;
    g_mutex_unlock(&progress.lock);
}

static void show_progress(void *user, uint64_t rows, uint64_t row_limit)
{
    (void)user;
    gint64 now = g_get_monotonic_time();
    if (now < progress.due || !g_mutex_trylock(&progress.lock)) return;
    progress.due = now + PROGRESS_INTERVAL;
    progress.showing = true;
    char share[16] = "";
    if (row_limit != UINT64_MAX && rows <= row_limit && rows)
        (void)snprintf(share, sizeof share, " (%.0f%%)", 100 * (double)rows / (double)row_limit);
    (void)fprintf(stderr, "\rread %.1f million rows%s in %.1f s\033[K", (double)rows / 1e6, share,
                  (double)(now - progress.started) / 1e6);
    g_mutex_unlock(&progress.lock);
}

pq_status cli_show_progress(const cli_tool *tool, pq_stream **rows, pq_error *err)
{
    if (tool->quiet || !cli_terminal_width(STDERR_FILENO)) return PQ_OK;
    progress.started = g_get_monotonic_time();
    cli_clear_progress();
    return pq_stream_watch(rows, show_progress, NULL, err);
}
