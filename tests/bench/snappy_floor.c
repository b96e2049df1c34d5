/* Prints the seconds that the Snappy library needs, on one thread and from memory, to decompress
 * the pages of some columns. It is linked as the tools are.
 *
 *     snappy_floor FILE COLUMN... */
#include <glib.h>
#include <math.h>
#include <snappy-c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "pqfmt/reader.h"

enum { RUNS = 5 };

static pq_error err;

static void check(pq_status status)
{
    if (status == PQ_OK) return;
    (void)fprintf(stderr, "snappy_floor: %s\n", err.message);
    exit(1);
}

static void list_pages(const pq_reader *reader, size_t row_group, const char *name, GArray *pages)
{
    size_t column;
    pq_page_cursor *cursor;
    check(pq_reader_find_column(reader, name, &column, &err));
    check(pq_page_cursor_open(reader, row_group, column, &cursor, &err));
    for (bool found = true; found;) {
        pq_page_info page;
        check(pq_page_cursor_next(cursor, &page, &found, &err));
        if (found) g_array_append_val(pages, page);
    }
    pq_page_cursor_close(cursor);
}

static double time_pass(const char *file, const GArray *pages)
{
    GByteArray *body = g_byte_array_new();
    clock_t start = clock();
    for (size_t i = 0; i < pages->len; i++) {
        const pq_page_info *page = &g_array_index(pages, pq_page_info, i);
        size_t size = page->uncompressed_bytes;
        g_byte_array_set_size(body, (guint)size);
        if (snappy_uncompress(file + page->offset + page->header_bytes, page->stored_bytes,
                              (char *)body->data, &size) != SNAPPY_OK)
            g_error("a page is not Snappy");
    }
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    g_byte_array_unref(body);
    return seconds;
}

int main(int argc, char **argv)
{
    char *file;
    if (argc < 3 || !g_file_get_contents(argv[1], &file, NULL, NULL)) return 2;
    pq_context *context;
    pq_reader *reader;
    check(pq_context_new(NULL, &context, &err));
    check(pq_reader_open_path(context, argv[1], &reader, &err));
    GArray *pages = g_array_new(false, false, sizeof(pq_page_info));
    for (size_t group = 0; group < pq_reader_info(reader)->row_group_count; group++)
        for (int i = 2; i < argc; i++) list_pages(reader, group, argv[i], pages);

    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) best = fmin(best, time_pass(file, pages));
    printf("%f\n", best);
    g_array_unref(pages);
    pq_reader_close(reader);
    pq_context_free(context);
    g_free(file);
    return 0;
}
