/* pq_compact. Files are merged only with others of their directory and bucket: a family. */
#include <glib.h>
#include <stdlib.h>

#include "dataset/scan.h"
#include "layout/arrange.h"
#include "layout/existing.h"
#include "layout/files.h"
#include "layout/target.h"

/* A large family keeps all threads busy. Small ones cannot, so a few are merged side by side. */
enum { SMALL_FAMILY_BYTES = 1 << 20, SIDE_BY_SIDE = 4 };

typedef struct {
    const pq_entry *entry;
    const char *directory;
    int bucket;
} candidate;

typedef struct {
    const candidate *files;
    size_t count;
    uint64_t bytes;
} family;

typedef struct {
    pq_layout layout;
    pq_staging *staging;
    candidate *candidates;
    family *families; /* Those that need work. */
    size_t candidate_count, family_count;
    _Atomic size_t next_family;
    bool *merged; /* For each old entry. */
    size_t merged_count, removed_count;
    pthread_mutex_t lock;
    pq_write_summary written;
    pq_arena arena;
} compaction;

/* A file that we cut to this target is as near to it as its row groups allow. */
static pq_status is_oversized(const compaction *self, const char *path, bool *oversized,
                              pq_error *err)
{
    pq_file *file;
    PQ_TRY(pq_file_peek_path(self->arena.context, path, &file, err));
    g_autofree char *target = g_strdup_printf("%" G_GUINT64_FORMAT, self->layout.file_size);
    *oversized = !pq_bytes_equal(pq_file_property(file, PQ_FILE_SIZE_KEY), pq_bytes_of(target));
    pq_file_close(file);
    return PQ_OK;
}

static bool is_small(const compaction *self, const pq_entry *entry)
{
    return 2 * entry->version.size < pq_layout_file_size(&self->layout);
}

static int compare_families(const candidate *a, const candidate *b)
{
    int order = strcmp(a->directory, b->directory);
    return order ? order : a->bucket - b->bucket;
}

static int compare_candidates(const void *first, const void *second)
{
    const candidate *a = first;
    const candidate *b = second;
    int order = compare_families(a, b);
    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

/* Small files and, if a size was asked for, those of over twice that. */
static pq_status find_candidates(compaction *self, pq_error *err)
{
    const pq_staging *staging = self->staging;
    const pq_tree *old = &staging->old;
    PQ_ARENA_ARRAY(self->candidates, &self->arena, old->count, err);
    PQ_ARENA_NEW(self->merged, &self->arena, old->count, err);
    for (const pq_entry *entry = old->entries; entry < old->entries + old->count; entry++) {
        g_autofree char *path = g_strconcat(staging->live, entry->path, NULL);
        bool wanted = is_small(self, entry);
        bool is_large = self->layout.file_size && entry->version.size > 2 * self->layout.file_size;
        if (!(wanted || is_large) || !S_ISREG(entry->mode) || pq_entry_is_hidden(entry)) continue;
        bool is_parquet;
        PQ_TRY(pq_probe_parquet_file(path, &is_parquet, err));
        if (!is_parquet) continue;
        if (is_large) PQ_TRY(is_oversized(self, path, &wanted, err));
        if (!wanted) continue;
        const char *name = pq_entry_name(entry);
        candidate *added = &self->candidates[self->candidate_count++];
        *added = (candidate){entry, .bucket = pq_bucket_of_name(name)};
        PQ_TRY(pq_arena_printf(&self->arena, &added->directory, err, "%.*s",
                               (int)(name - 1 - entry->path), entry->path));
    }
    qsort(self->candidates, self->candidate_count, sizeof(candidate), compare_candidates);
    return PQ_OK;
}

static pq_status find_families(compaction *self, pq_error *err)
{
    PQ_ARENA_ARRAY(self->families, &self->arena, self->candidate_count, err);
    const candidate *last = self->candidates + self->candidate_count;
    for (const candidate *first = self->candidates, *end = first; first < last; first = end) {
        family found = {.files = first};
        for (; end < last && compare_families(first, end) == 0; end++, found.count++)
            found.bytes += end->entry->version.size;
        if (found.count == 1 && is_small(self, first->entry)) continue;
        self->families[self->family_count++] = found;
        self->merged_count += found.count;
        for (const candidate *file = first; file < end; file++)
            self->merged[file->entry - self->staging->old.entries] = true;
    }
    return PQ_OK;
}

typedef struct {
    compaction *whole;
    pq_layout layout;
    pq_dataset *dataset;
    pq_stream *rows;
    pq_write_job job;
    pq_write_summary reported; /* How much of this merge is in the whole's summary. */
} merging;

static void add_to_whole(void *user, const pq_write_summary *written)
{
    merging *merge = user;
    compaction *whole = merge->whole;
    pthread_mutex_lock(&whole->lock);
    whole->written.rows += written->rows - merge->reported.rows;
    whole->written.row_groups += written->row_groups - merge->reported.row_groups;
    whole->written.files += written->files - merge->reported.files;
    whole->written.bytes += written->bytes - merge->reported.bytes;
    if (whole->layout.progress)
        whole->layout.progress(whole->layout.progress_user, &whole->written);
    pthread_mutex_unlock(&whole->lock);
    merge->reported = *written;
}

/* The rows stay in their partition and bucket, so what the footers say of those stays true. */
static pq_status keep_part_properties(merging *merge, pq_error *err)
{
    const pq_file *file;
    PQ_TRY(pq_dataset_borrow_file(merge->dataset, 0, &file, err));
    pq_key_value_list properties = file->metadata.key_value_metadata;
    pq_status status = PQ_OK;
    for (const pq_key_value *item = properties.items;
         status == PQ_OK && item < properties.items + properties.count; item++) {
        if (!pq_key_starts_with(item->key, PQ_PARTITION_TYPE_KEY) &&
            !pq_bytes_equal(item->key, pq_bytes_of(PQ_BUCKETS_KEY)))
            continue;
        g_autofree char *key = g_strndup((const char *)item->key.data, item->key.size);
        status = pq_write_job_note(&merge->job, key, "", item->value, err);
    }
    pq_dataset_return_file(merge->dataset, 0);
    return status;
}

static pq_status merge_files(merging *merge, const candidate *files, size_t count, pq_error *err)
{
    pq_staging *staging = merge->whole->staging;
    const char **paths;
    pq_hive_path *located;
    PQ_TRY(pq_layout_copy(&merge->whole->layout, staging->context, &merge->layout, err));
    pq_layout_on_progress(&merge->layout, add_to_whole, merge);
    PQ_ARENA_ARRAY(paths, &merge->layout.arena, count, err);
    PQ_ARENA_ARRAY(located, &merge->layout.arena, count, err);
    for (size_t i = 0; i < count; i++) {
        /* From the dataset's top, since the directory that is compacted may itself be a partition.
         */
        PQ_TRY(
            pq_entry_locate(staging->live, files[i].entry, &merge->layout.arena, &located[i], err));
        located[i].root_length = (size_t)(strrchr(staging->work, '/') - staging->work);
        paths[i] = located[i].path;
    }
    PQ_TRY(pq_layout_inherit_files(&merge->layout, paths, count, err));
    PQ_TRY(pq_dataset_open_stored(staging->context, located, count, &merge->dataset, err));
    PQ_TRY(pq_scan_open(merge->dataset, NULL, &merge->rows, err));
    PQ_TRY(pq_write_job_init(&merge->job, &merge->layout, merge->rows, err));
    PQ_TRY(keep_part_properties(merge, err));
    PQ_TRY(pq_arrange_rows(&merge->job, g_steal_pointer(&merge->rows), &merge->rows, err));
    pq_write_summary written = {0};
    PQ_TRY(pq_write_part(&merge->job, merge->rows, files->directory, files->bucket,
                         &(pq_destination){.staging = staging, .summary = &written}, err));
    add_to_whole(merge, &written);
    return PQ_OK;
}

static pq_status merge_family(compaction *self, const family *merged, pq_error *err)
{
    merging merge = {.whole = self};
    pq_status status = merge_files(&merge, merged->files, merged->count, err);
    pq_stream_close(merge.rows);
    pq_write_job_free(&merge.job);
    pq_dataset_release(merge.dataset);
    pq_layout_clear(&merge.layout);
    return status;
}

static pq_status merge_small_families(void *user, const pq_task *task, pq_error *err)
{
    (void)task;
    compaction *self = user;
    pq_status status = PQ_OK;
    for (size_t i; status == PQ_OK && (i = self->next_family++) < self->family_count;)
        if (self->families[i].bytes <= SMALL_FAMILY_BYTES)
            status = merge_family(self, &self->families[i], err);
    self->next_family = self->family_count; /* After a failure, the others stop too. */
    return status;
}

static const pq_entry *find_merged(const compaction *self, const char *path)
{
    const pq_tree *old = &self->staging->old;
    const pq_entry *entry = pq_tree_find(old, path);
    return entry && self->merged[entry - old->entries] ? entry : NULL;
}

static bool is_merged(void *user, const pq_entry *entry)
{
    compaction *self = user;
    const char *name = pq_entry_name(entry);
    if (pq_entry_is_summary(entry)) return true;
    if (*name == '.' && g_str_has_suffix(name + 1, ".crc")) {
        g_autofree char *checked =
            g_strdup_printf("%.*s%.*s", (int)(name - entry->path), entry->path,
                            (int)(strlen(name) - strlen("..crc")), name + 1);
        return find_merged(self, checked);
    }
    const pq_entry *merged = find_merged(self, entry->path);
    if (!merged || pq_file_version_compare(&merged->version, &entry->version)) return false;
    self->removed_count++;
    return true;
}

/* Going on would bring back rows that someone deleted, or double those that they rewrote. */
static pq_status confirm_unchanged(void *user, pq_error *err)
{
    const compaction *self = user;
    if (self->removed_count == self->merged_count) return PQ_OK;
    return PQ_FAIL(err, PQ_IO,
                   "%s: another program changed or removed files while they were being merged, so "
                   "nothing was compacted; try again",
                   self->staging->name);
}

static pq_status compact(compaction *self, const char *path, pq_error *err)
{
    if (self->layout.buckets || pq_layout_count(&self->layout, PQ_SET_PARTITION_KEY))
        return PQ_FAIL(err, PQ_USAGE,
                       "compaction keeps the partitions and buckets; to change them, "
                       "write the dataset over itself with --overwrite");
    struct stat about;
    if (stat(path, &about) != 0) return PQ_FAIL_ERRNO(err, "%s: cannot open", path);
    if (!S_ISDIR(about.st_mode))
        return PQ_FAIL(err, PQ_USAGE, "%s: is a file, and only a directory can be compacted", path);
    PQ_TRY(pq_staging_open(self->arena.context, path, &self->staging, err));
    PQ_TRY(pq_refuse_logs_within(path, &self->staging->old, err));
    PQ_TRY(pq_refuse_several_tables(self->arena.context, path, &self->staging->old, err));
    PQ_TRY(find_candidates(self, err));
    PQ_TRY(find_families(self, err));
    if (!self->family_count) return PQ_OK;
    PQ_TRY(pq_parallel(self->arena.context, SIDE_BY_SIDE, merge_small_families, self, err));
    for (size_t i = 0; i < self->family_count; i++)
        if (self->families[i].bytes > SMALL_FAMILY_BYTES)
            PQ_TRY(merge_family(self, &self->families[i], err));
    return pq_staging_commit(self->staging, &(pq_removal){is_merged, confirm_unchanged, self}, err);
}

pq_status pq_compact(pq_context *context, const char *path, const pq_layout *layout,
                     pq_write_summary *summary, pq_error *err)
{
    compaction self = {.lock = PTHREAD_MUTEX_INITIALIZER, .arena = {.context = context}};
    pq_status status = pq_layout_copy(layout, context, &self.layout, err);
    if (status == PQ_OK) status = compact(&self, path, err);
    pq_staging_close(self.staging);
    pq_layout_clear(&self.layout);
    pq_arena_free(&self.arena);
    if (summary) *summary = self.written;
    return status;
}
