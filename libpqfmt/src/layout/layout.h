/* A layout as the caller gave it, with columns by name. A zeroed one has every default.
 *
 * From a stream to files:
 *
 *     append.h     what the layout and the columns take from a dataset that they join
 *     job.h        the layout checked against the stream's columns
 *     split.h      rows split among partitions and buckets (parts.h)
 *     arrange.h    each part put in order (curve.h), and all of them joined in one stream
 *     files.h      its row groups dealt into files
 *     target.h     what the mode allows and removes
 *     staging.h    the new files published in one step */
#ifndef PQ_LAYOUT_LAYOUT_H
#define PQ_LAYOUT_LAYOUT_H

#include "format/file.h"
#include "pqfmt/write.h"
#include "write/plan.h"

/* Footer properties, by which a rewrite learns what the format has no field for. */
#define PQ_OWN_KEY "pqfmt."
#define PQ_ZORDER_KEY "pqfmt.zorder"        /* Percent-encoded names, with commas between. */
#define PQ_HILBERT_KEY "pqfmt.hilbert"      /* The same. */
#define PQ_BLOOM_FPP_KEY "pqfmt.bloom_fpp." /* Then a leaf's name. Absent for the default. */
#define PQ_FILE_SIZE_KEY "pqfmt.file_size"  /* The target that the file was cut to. */
#define PQ_BUCKETS_KEY "pqfmt.buckets"      /* A leaf's name, a colon and the count. */

typedef enum { PQ_UNORDERED, PQ_SORTED, PQ_ZORDER, PQ_HILBERT } pq_ordering;

typedef enum {
    PQ_SET_ORDER_KEY,
    PQ_SET_PARTITION_KEY,
    PQ_SET_BLOOM,
    PQ_SET_COMPRESSION,
    PQ_SET_ENCODING
} pq_setting_kind;

typedef struct {
    pq_setting_kind kind;
    const char *column;
    bool inherited; /* From files that exist, not from the caller. */
    bool descending, nulls_first;
    double fpp;
    uint64_t ndv;
    pq_compression compression;
    pq_encoding encoding;
} pq_setting;

struct pq_layout {
    pq_arena arena;
    pq_buffer settings; /* Of pq_setting, in the order given. */
    pq_ordering ordering;
    size_t inherited_files;
    unsigned not_kept; /* PQ_KEEP flags. */
    const char *bucket_column;
    uint64_t buckets, max_partitions;
    uint64_t row_group_rows, row_group_size, page_rows, page_size, file_size;
    pq_write_mode mode;
    bool verify;
    pq_warning_function *warn;
    pq_written_function *progress;
    void *warn_user, *progress_user;
    struct pq_staging *reserved;
};

/* A layout to add to, which borrows from `original`. That may be NULL. Clear the copy even if this
 * fails. */
pq_status pq_layout_copy(const pq_layout *original, pq_context *context, pq_layout *copy,
                         pq_error *err);
void pq_layout_clear(pq_layout *layout);

/* Copies the column's name. */
pq_status pq_layout_add(pq_layout *layout, pq_setting setting, pq_error *err);

/* The setting of a kind after `last`, or the first if that is NULL. NULL at the end. */
const pq_setting *pq_layout_next(const pq_layout *layout, pq_setting_kind kind,
                                 const pq_setting *last);
size_t pq_layout_count(const pq_layout *layout, pq_setting_kind kind);

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that it declares. */
#define PQ_EACH_SETTING(setting, layout, kind)                                                     \
    for (const pq_setting *setting = NULL; ((setting) = pq_layout_next(layout, kind, setting));)
/* NOLINTEND(bugprone-macro-parentheses) */

void pq_layout_warn(const pq_layout *layout, const char *format, ...) PQ_PRINTF(2);

/* Whether the new files join those of a dataset. */
static inline bool pq_layout_appends(const pq_layout *layout)
{
    return layout->mode == PQ_WRITE_APPEND || layout->mode == PQ_WRITE_OVERWRITE_PARTITIONS;
}

/* The file size to aim at, in a directory. */
uint64_t pq_layout_file_size(const pq_layout *layout);

/* pq_layout_inherit, for some files. */
pq_status pq_layout_inherit_files(pq_layout *layout, const char *const *paths, size_t count,
                                  pq_error *err);

/* The same for files that the new ones will join, whose order replaces that of the input. */
pq_status pq_layout_follow_files(pq_layout *layout, const char *const *paths, size_t count,
                                 pq_error *err);

/* The value of a footer property, or NULL data. */
pq_bytes pq_file_property(const pq_file *file, const char *key);

#endif
