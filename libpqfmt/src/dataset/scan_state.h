/* What the parts of a scan share. scan.c is the stream, scan_tasks.c cuts the files into tasks,
 * scan_columns.c finds the columns in each file, scan_prune.c decides which rows of a row group to
 * read, and scan_rows.c reads them. For a remote file, scan_ahead.c fetches what the last two are
 * about to read. */
#ifndef PQ_DATASET_SCAN_STATE_H
#define PQ_DATASET_SCAN_STATE_H

#include "dataset/dataset_state.h"
#include "dataset/scan.h"
#include "dataset/stash.h"
#include "filter/leaf.h"
#include "read/field.h"

/* A column to read, for the output, for filters or for both. The output's come first. */
typedef struct {
    pq_filter_column column;
    size_t uses;
} pq_scan_slot;

/* A node of a filter. The filters lie end to end, each node before its operands. */
typedef struct {
    const pq_filter *filter;
    size_t end;  /* The test after its last operand. */
    size_t slot; /* A leaf's. */
    bool is_hint;
    const pq_live_filter *live;
} pq_scan_test;

typedef struct pq_scan_worker pq_scan_worker;

/* Some of a file's row groups, or one of `parts` equal parts of a single one. */
typedef struct {
    size_t file, group, end_group, part, parts;
} pq_scan_task;

/* What is left to read of a file, which is nothing once its partition is ruled out. */
typedef struct {
    size_t groups;
    uint64_t rows;
    bool is_remote;
} pq_scan_file;

typedef struct {
    pq_stream stream;
    pq_arena arena; /* Holds the scan too. */
    pq_dataset *dataset;
    pq_scan_options options;
    pq_type schema;
    pq_buffer slots, tests;
    size_t *column_slots; /* For each column that is not nested, its slot plus one, or 0. */

    pq_scan_file *files;
    uint64_t group_count;
    uint64_t part_rows; /* The fewest that are worth a part of a split row group. */
    uint64_t most_parts;
    size_t lane_count;
    uint64_t page_bytes; /* Its part of the context's bytes_per_worker. */
    pq_scan_task next_task;
    pq_scan_worker **workers; /* Each is made when it first claims a task. */
    atomic_bool *files_read, *hints_dropped;
} pq_scan;

static inline pq_scan_slot *pq_scan_slots(const pq_scan *scan, size_t *count)
{
    *count = scan->slots.size / sizeof(pq_scan_slot);
    return (pq_scan_slot *)scan->slots.data;
}

static inline pq_scan_test *pq_scan_tests(const pq_scan *scan, size_t *count)
{
    *count = scan->tests.size / sizeof(pq_scan_test);
    return (pq_scan_test *)scan->tests.data;
}

typedef struct {
    bool is_bound;       /* To the current file. */
    const pq_node *node; /* NULL if the file lacks the column, which is then a constant. */
    pq_field_reader *reader;
    size_t open_group;
    bool is_loaded; /* For the current window. */
    pq_stash stash; /* An output column's values in the stashed rows. */
} pq_slot_state;

typedef struct {
    const pq_filter *filter; /* For a live hint, the latest; NULL before its first. */
    pq_verdict verdict;      /* On the current row group. Only PQ_SOME leaves rows to test. */
    pq_leaf_memo memo;
} pq_test_state;

/* A test that every row must pass, and what it has been seen to cost and remove. */
typedef struct {
    size_t test;
    double cost;
    double rows_in, rows_out; /* Older row groups count for less. */
    /* For a hint: the rows since it was last judged, and the batches that it sits out. */
    size_t trial_in, trial_out, rest, rest_left;
} pq_conjunct;

/* What some of the output columns are read with. A scan that has too few tasks for the threads
 * gives each task several lanes, which may run at once. */
typedef struct {
    pq_read_workspace workspace;
    pq_arena arena; /* For the current batch. */
} pq_scan_lane;

struct pq_scan_worker {
    pq_arena arena; /* Holds the worker too. */
    pq_scan *scan;
    const pq_scan_slot *slots;
    const pq_scan_test *tests;
    size_t slot_count, test_count, conjunct_count;
    pq_slot_state *slot_states;
    pq_vector *vectors; /* Each loaded slot's. */
    pq_test_state *test_states;
    pq_conjunct *conjuncts; /* In the order to try them. */
    pq_scan_lane *lanes;    /* Made when it first claims a task. */
    pq_scan_profile profile;
    _Atomic uint64_t bytes_read;

    pq_scan_task task;
    size_t later_files; /* Small ones, to be read whole after the task. */
    /* The borrowed file, but reading through a source that counts this worker's bytes. */
    pq_file file;
    pq_column_map columns;
    pq_arena file_arena;
    /* What has been fetched ahead for the row groups before these two. */
    pq_read_ahead indexes, pages;
    size_t indexes_end, pages_end;

    size_t group;
    pq_key_set rows; /* Those of the row group that are yet to be read, as ranges. */
    uint64_t next_row;
    size_t window_count;
    bool has_read_output;
    pq_arena group_arena, batch_arena, stash_arena;
};

/* Neighbouring columns share a lane, so the first lane to fail has the first column that does. */
static inline size_t pq_scan_lane_of(const pq_scan *scan, size_t slot)
{
    return slot < scan->schema.field_count ? slot * scan->lane_count / scan->schema.field_count : 0;
}

/* The inverse: a lane's first output column. After the last lane, the number of columns. */
static inline size_t pq_scan_lane_start(const pq_scan *scan, size_t lane)
{
    return (lane * scan->schema.field_count + scan->lane_count - 1) / scan->lane_count;
}

/* Once `files` is set: finds the first task, and the stream's task limit. */
void pq_scan_plan_tasks(pq_scan *scan);

/* The first task of a file, or of the next that has rows. After the last, `file` is past them all.
 */
pq_scan_task pq_scan_first_task(const pq_scan *scan, size_t file);

/* Passes what one worker is to claim, and returns how many small files it has after the first. */
size_t pq_scan_pass_claim(const pq_scan *scan, pq_scan_task *task);

/* Borrows the task's file, unless the worker has it already. */
pq_status pq_scan_enter_file(pq_scan_worker *worker, pq_error *err);
void pq_scan_leave_file(pq_scan_worker *worker);

/* Finds the slot's column in the file. After that, threads may use different slots at once. */
pq_status pq_scan_bind(pq_scan_worker *worker, size_t slot, pq_error *err);

/* The slot's reader, on the current row group, or NULL if it is pq_scan_constant there. */
pq_status pq_scan_reader(pq_scan_worker *worker, size_t slot, pq_field_reader **reader,
                         pq_error *err);
pq_value pq_scan_constant(const pq_scan_worker *worker, size_t slot);

/* The same as a cursor, which is NULL for a nested column too. */
pq_status pq_scan_cursor(pq_scan_worker *worker, size_t slot, pq_cursor **cursor, pq_error *err);

/* Frees the slot's reader and its buffers. pq_scan_reader makes it anew. */
void pq_scan_drop_reader(pq_scan_worker *worker, size_t slot);

/* Sets `rows` and the verdicts for the current row group. */
pq_status pq_scan_prune(pq_scan_worker *worker, pq_error *err);

/* The same, but only as far as `last`, and without a word to the observer or the profile. */
pq_status pq_scan_rehearse(pq_scan_worker *worker, pq_skip last, pq_error *err);

static inline bool pq_scan_may_skip(const pq_scan *scan, pq_skip skip)
{
    return !(scan->options.disabled_skips >> skip & 1);
}

/* With more values than this, one is all but sure to be a Bloom filter's false positive. */
enum { PQ_MOST_BLOOM_PROBES = 256 };

/* Whether a manifest puts the file in a bucket that no value which passes the leaf falls in. */
bool pq_scan_misses_bucket(const pq_dataset *dataset, size_t file, const pq_filter *leaf,
                           const pq_bounds *bounds);

/* The values, in the chunk's own type, to probe its Bloom filter for; SIZE_MAX if it is no use. */
pq_status pq_scan_list_probes(pq_scan_worker *worker, const pq_filter *leaf, const pq_chunk *chunk,
                              pq_value values[PQ_MOST_BLOOM_PROBES], size_t *count, pq_error *err);

/* Call before the task's next row group is pruned. It does nothing for a local file. */
pq_status pq_scan_fetch_ahead(pq_scan_worker *worker, pq_error *err);

/* Reads and filters the next of `rows`, of which there are some. The batch may be empty. */
pq_status pq_scan_read(pq_scan_worker *worker, pq_batch *batch, pq_error *err);

#endif
