/* SQL text to logical plans. A mistake in the SQL is PQ_USAGE, and the message shows the place.
 * Results live in the planner's arena, and borrow nothing from the text. */
#ifndef PQ_SQL_SQL_H
#define PQ_SQL_SQL_H

#include "plan/plan.h"

typedef enum {
    PQ_STATEMENT_NONE,  /* Nothing but space and comments. */
    PQ_STATEMENT_QUERY, /* DESCRIBE and SHOW TABLES are queries too. */
    PQ_STATEMENT_CREATE_VIEW,
    PQ_STATEMENT_DROP_VIEW,
    PQ_STATEMENT_ANALYZE_TABLE
} pq_statement_kind;

typedef enum {
    PQ_EXPLAIN_NONE,
    PQ_EXPLAIN_SIMPLE,
    PQ_EXPLAIN_EXTENDED,
    PQ_EXPLAIN_FORMATTED,
    PQ_EXPLAIN_ANALYZE
} pq_explain_mode;

typedef struct {
    pq_statement_kind kind;
    /* A query, as analyzed; for ANALYZE TABLE, a scan that emits the columns to analyze. */
    const pq_plan *plan;
    const pq_type *schema; /* Of a query's result. Names may repeat. */
    pq_explain_mode explain;
    const char *parsed; /* For EXPLAIN EXTENDED: the parsed plan, a line for each node. */
    struct {
        const char *name;
        const char *sql; /* For pq_catalog_table. It has been checked. */
        bool or_replace;
        bool conditional; /* IF NOT EXISTS, or IF EXISTS. */
    } view;
} pq_statement;

/* Parses and binds one statement. If `rest` is NULL, `sql` must hold just that one. Otherwise
 * `*rest` is set to the start of the next, or to NULL after the last. */
pq_status pq_sql_bind(pq_planner *planner, const pq_catalog *catalog, const char *sql,
                      const char **rest, pq_statement *statement, pq_error *err);

/* The query of some columns of a table, or all if `columns` is NULL. `where` may be NULL. */
pq_status pq_sql_bind_scan(pq_planner *planner, const pq_catalog *catalog, const char *table,
                           const char *const *columns, size_t column_count, const char *where,
                           pq_statement *statement, pq_error *err);

/* For a shell: whether the text ends with a semicolon that is not inside quotes or a comment. */
bool pq_sql_is_complete(const char *sql);

#endif
