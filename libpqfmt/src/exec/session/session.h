/* A session's tables and views, as the catalog that statements are bound against. */
#ifndef PQ_EXEC_SESSION_SESSION_H
#define PQ_EXEC_SESSION_SESSION_H

#include "exec/physical/physical.h"
#include "optimize/optimizer.h"
#include "pqfmt/query.h"
#include "sql/sql.h"

struct pq_session {
    pq_context *context;
    atomic_size_t references;
    pq_input_options input_options;
    pq_run_options run_options;
    pq_rule_set disabled_rules;
    bool trace_rules;
    pq_arena memory;
    struct pq_session_table *named;
};

/* What one statement sees. Tables that it names by path are opened afresh, and belong to it. */
typedef struct {
    pq_catalog catalog;
    pq_session *session;
    pq_arena *arena;
    struct pq_session_table *by_path;
} pq_statement_catalog;

/* Keeps the session alive until it is closed. */
void pq_statement_catalog_open(pq_statement_catalog *catalog, pq_session *session, pq_arena *arena);
void pq_statement_catalog_close(pq_statement_catalog *catalog);

/* Carries out CREATE VIEW or DROP VIEW. */
pq_status pq_session_change_view(pq_session *session, const pq_statement *statement, pq_error *err);

#endif
