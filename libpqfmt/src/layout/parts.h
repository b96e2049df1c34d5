/* The parts of an output: one for each partition and bucket that has rows. */
#ifndef PQ_LAYOUT_PARTS_H
#define PQ_LAYOUT_PARTS_H

#include "layout/job.h"
#include "vector/pile.h"
#include "write/file.h"

enum { PQ_NO_BUCKET = -1 };

/* The file that a part's row groups are going to. It holds no descriptor, unless it is the only. */
typedef struct {
    pq_output *output;
    pq_file_writer *writer; /* NULL between files. */
    size_t files_begun, groups;
    uint64_t counted; /* Its bytes that are in the summary. */
} pq_part_file;

typedef struct pq_part {
    const char *directory; /* Below the output: "", or such as "/year=2024/month=1". */
    int bucket;
    size_t number;

    /* The rows that wait to be written, in input order. */
    pq_buffer blocks;
    size_t first_block, first_row;
    uint64_t rows;
    uint64_t chunks_taken;
    bool is_ready;
    struct pq_part *next_ready;

    pq_part_file file;
} pq_part;

typedef struct {
    const pq_write_job *job;
    pq_spill *spill; /* Of job->split. */
    pthread_mutex_t lock;
    pq_buffer list;  /* Of pq_part pointers, by number. */
    pq_part **slots; /* Open addressing, at most half full. */
    size_t slot_count, slots_used, partition_count;
    pq_arena arena;
} pq_parts;

/* Free the parts even if this fails. Zeroed ones may be freed too. */
pq_status pq_parts_init(pq_parts *parts, const pq_write_job *job, pq_error *err);
void pq_parts_free(pq_parts *parts);

/* Adds the part if it is new; one partition too many is PQ_LIMIT. Threads may call both at once. */
pq_status pq_parts_find(pq_parts *parts, const char *directory, int bucket, pq_part **part,
                        pq_error *err);
pq_part *pq_parts_at(pq_parts *parts, size_t number);

size_t pq_parts_count(const pq_parts *parts);

/* Numbers the parts afresh, by directory and bucket. */
void pq_parts_sort(pq_parts *parts);
int pq_part_compare(const pq_part *a, const pq_part *b);

bool pq_parts_have_directory(const pq_parts *parts, const char *directory);

/* Blocks as a pile of the given columns: job->split, or the stored ones that it starts with. */
pq_pile pq_parts_pile(const pq_parts *parts, const pq_buffer *blocks, const pq_type *schema);

/* In a stream of several parts, a last INT64 column labels each row with its part. A row group ends
 * wherever the label changes, so neighbouring chunks of one part get different labels. */
static inline int64_t pq_part_label(const pq_part *part)
{
    return (int64_t)(2 * part->number + part->chunks_taken % 2);
}

static inline pq_part *pq_part_labelled(pq_parts *parts, int64_t label)
{
    return pq_parts_at(parts, (size_t)label / 2);
}

/* What a worker of such a stream needs to label its batches. */
typedef struct {
    int64_t label;
    pq_vector *columns;
} pq_labeller;

pq_status pq_labeller_init(pq_labeller *labeller, const pq_write_job *job, pq_arena *arena,
                           pq_error *err);

/* Keeps the batch's stored columns, and adds the label. */
void pq_labeller_apply(const pq_labeller *labeller, const pq_write_job *job, pq_batch *batch);

#endif
