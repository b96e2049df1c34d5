/* SQL over named tables, and scans with a projection and a filter.
 *
 *     pq_session_new(context, NULL, &session, &err);
 *     pq_session_add_path(session, "sales", "sales.parquet", &err);
 *     pq_query_prepare(session, "SELECT store_id, sum(amount) FROM sales GROUP BY 1", NULL,
 *                      &query, &err);
 *     pq_query_rows(query, &rows, &err);
 *
 * A stream keeps its query alive, and a query its session, so they may be freed in any order.
 *
 * Threads: one thread at a time may use a session and its queries. Streams of different queries may
 * be consumed at once. */
#ifndef PQFMT_QUERY_H
#define PQFMT_QUERY_H

#include <stdbool.h>

#include "pqfmt/input.h"
#include "pqfmt/source.h"
#include "pqfmt/stream.h"

typedef struct pq_session pq_session;
typedef struct pq_query pq_query;

/* Zero in any field asks for the default. No option changes a query's rows. */
typedef struct {
    /* Ways of skipping data to switch off, between commas: partition, stats, bloom, dictionary,
     * page, runtime (the filters that joins hand to scans) or all. */
    const char *no_prune;
    /* Optimizer rules to switch off, between commas, or "all". */
    const char *disabled_rules;
    /* Whether queries keep what pq_query_trace returns. */
    bool trace_rules;
    /* Whether scans note what became of each row group, for the map in an HTML profile. */
    bool map_row_groups;
    /* For a join whose keys are too many to hand to a scan exactly: its Bloom filter's rate of
     * false positives (default 0.03) and greatest size (default 8 MB, or 4 bytes a key if more). */
    double runtime_filter_fpp;
    uint64_t runtime_filter_bytes;
    /* How text tables are read. What it points to must outlive the session. */
    pq_input_options input;
} pq_session_options;

/* `options` may be NULL, and is copied. */
PQ_API pq_status pq_session_new(pq_context *context, const pq_session_options *options,
                                pq_session **session, pq_error *err);
/* NULL is fine. */
PQ_API void pq_session_free(pq_session *session);

/* Each of these names a table. Names ignore letter case, and one that is taken is PQ_USAGE. Nothing
 * is read until a query uses the table. A path or source holds anything that pq_input_open reads.
 */
PQ_API pq_status pq_session_add_path(pq_session *session, const char *name, const char *path,
                                     pq_error *err);
PQ_API pq_status pq_session_add_source(pq_session *session, const char *name, pq_source *source,
                                       pq_error *err);
/* Retains an input that is open already, such as one from pqfmt/manifest.h. */
PQ_API pq_status pq_session_add_input(pq_session *session, const char *name, pq_input *input,
                                      pq_error *err);
/* Takes the stream, even on failure. The first query to use it reads it, and keeps its rows. */
PQ_API pq_status pq_session_add_stream(pq_session *session, const char *name, pq_stream *stream,
                                       pq_error *err);

/* Plans one statement. If `rest` is NULL, `sql` must hold just that one. Otherwise `*rest` is set
 * to the start of the next, or to NULL after the last. */
PQ_API pq_status pq_query_prepare(pq_session *session, const char *sql, const char **rest,
                                  pq_query **query, pq_error *err);

/* Plans a scan of a named table. `columns` are names, taken as they are; NULL means every column.
 * `where` is one SQL condition, such as "user_id = 42", or NULL. */
PQ_API pq_status pq_query_prepare_scan(pq_session *session, const char *table,
                                       const char *const *columns, size_t column_count,
                                       const char *where, pq_query **query, pq_error *err);

/* NULL is fine. */
PQ_API void pq_query_free(pq_query *query);

/* False for a statement that is not a query, such as CREATE VIEW. It took effect when it was
 * prepared, and its stream has no columns or rows. */
PQ_API bool pq_query_has_rows(const pq_query *query);

/* The query runs as this stream is consumed. Call it once. For EXPLAIN, the stream has one row and
 * one column, "plan". */
PQ_API pq_status pq_query_rows(pq_query *query, pq_stream **rows, pq_error *err);

/* The texts below belong to the query. */

/* What an EXPLAIN statement shows; NULL for any other. EXPLAIN ANALYZE runs its query when it is
 * prepared. */
PQ_API const char *pq_query_explanation(const pq_query *query);

/* Each rule that changed the plan, with the plan after it; NULL without `trace_rules`. */
PQ_API const char *pq_query_trace(const pq_query *query);

/* What the run did, as JSON: see docs/pqquery.md. Not while the rows are being consumed; the stream
 * may be open or closed. Valid until the next call. */
PQ_API pq_status pq_query_profile(pq_query *query, const char **json, pq_error *err);

/* The same as one self-contained page. */
PQ_API pq_status pq_query_profile_html(pq_query *query, const char **html, pq_error *err);

/* For a shell: whether the text ends with a semicolon that is not inside quotes or a comment. */
PQ_API bool pq_statement_is_complete(const char *sql);

#endif
