/* Checking a file's metadata against its values. */
#ifndef PQ_INSPECT_CHECK_H
#define PQ_INSPECT_CHECK_H

#include "base/context.h"
#include "read/cursor.h"

typedef struct {
    const char *check; /* "page", "checksum", "statistics", "page index", "bloom" or "order". */
    const char *message;
} pq_fault;

enum { PQ_MOST_FAULTS_A_CHECK = 20 };

/* One thread's memory, and what its last check found. */
typedef struct {
    pq_read_workspace workspace;
    pq_cursor *cursor; /* Made on first use. */
    pq_arena arena;    /* For one check. */
    pq_arena batch;    /* For one batch of it. */
    pq_fault faults[PQ_MOST_FAULTS_A_CHECK];
    size_t fault_count; /* May be more than were kept. */
    uint64_t pages, checksums, indexes, blooms;
} pq_checker;

pq_status pq_checker_add(pq_checker *checker, const char *check, pq_error *err, const char *format,
                         ...) PQ_PRINTF(4);

/* These return PQ_BAD_DATA or PQ_UNSUPPORTED only where they cannot go on. */
pq_status pq_check_chunk(pq_checker *checker, const pq_file *file, size_t row_group, size_t leaf,
                         pq_error *err);
pq_status pq_check_order(pq_checker *checker, const pq_file *file, size_t row_group, pq_error *err);

#endif
