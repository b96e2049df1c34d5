/* Planning SQL over the table that is being looked into, or over a stand-in for it. */
#ifndef PQ_ADVISE_SUBJECT_H
#define PQ_ADVISE_SUBJECT_H

#include "exec/session/session.h"

/* What one statement sees. It must not move once it is open. */
typedef struct {
    pq_catalog catalog;
    pq_catalog_table table;
    pq_table_handle handle;
    const char *alias; /* The unknown name that has been taken to mean the table, or NULL. */
    pq_statement_catalog others;
    pq_arena arena;
    pq_planner planner;
} pq_subject;

/* `path`, and any name that the session lacks, will stand for the dataset. Takes the dataset. */
void pq_subject_open(pq_subject *subject, pq_session *session, const char *path,
                     pq_dataset *dataset);
void pq_subject_close(pq_subject *subject);

/* Whether two paths are spelled alike or lead to one file. */
bool pq_paths_meet(const char *a, const char *b);

/* The column's name, or for a field inside structs its path. */
pq_status pq_filter_column_name(const pq_type *table, const pq_filter_column *column,
                                pq_arena *arena, const char **name, pq_error *err);

#endif
