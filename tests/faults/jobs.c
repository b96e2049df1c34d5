#include "jobs.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "format/codec.h"
#include "pqfmt/print.h"

pq_status open_rows(pq_context *context, const question *asked, pq_stream **rows, pq_error *err)
{
    pq_session *session;
    pq_query *query = NULL;
    PQ_TRY(pq_session_new(context, &asked->options, &session, err));
    pq_status status =
        asked->table ? pq_session_add_source(session, "t", asked->table, err) : PQ_OK;
    if (status == PQ_OK) status = pq_query_prepare(session, asked->sql, NULL, &query, err);
    if (status == PQ_OK) status = pq_query_rows(query, rows, err);
    pq_query_free(query);
    pq_session_free(session);
    return status;
}

static pq_status add_to_digest(void *user, const void *text, size_t size, pq_error *err)
{
    (void)err;
    uint32_t *digest = user;
    *digest = pq_crc32(*digest, (pq_bytes){text, size});
    return PQ_OK;
}

pq_status digest_rows(pq_context *context, const question *asked, uint32_t *digest, pq_error *err)
{
    pq_stream *rows;
    *digest = 0;
    PQ_TRY(open_rows(context, asked, &rows, err));
    return pq_print(rows, &(pq_print_options){.format = PQ_PRINT_JSONL}, add_to_digest, digest,
                    err);
}

static char *scratch;

int enter_scratch_directory(void **state)
{
    (void)state;
    scratch = g_build_filename(access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir(),
                               "pqfmt-XXXXXX", NULL);
    return g_mkdtemp(scratch) ? chdir(scratch) : -1;
}

int leave_scratch_directory(void **state)
{
    (void)state;
    remove_tree(scratch);
    g_free(scratch);
    return 0;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    (void)nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
