#include "dataset/member.h"

#include "base/context.h"
#include "dataset/field_ids.h"

enum {
    KEPT_FOOTER_BYTES = 32 << 20, /* For a whole dataset. */
    FOOTER_OVERHEAD = 8 << 10     /* About what a decoded footer takes beyond its bytes. */
};

void pq_member_init(pq_member *member, pq_member_pool *pool, const char *path, uint64_t size,
                    pq_source *source)
{
    *member = (pq_member){.pool = pool,
                          .path = path,
                          .listed_size = size,
                          .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                          .opened = source ? pq_source_retain(source) : NULL};
}

void pq_member_free(pq_member *member)
{
    pq_file_close(member->file);
    pq_source_release(member->opened);
}

static pq_status open_path(pq_member *member, pq_source **source, pq_error *err)
{
    PQ_TRY(pq_source_open_path(member->pool->context, member->path, source, err));
    struct stat about = {0};
    member->can_reopen = !member->pool->keeps_descriptors && strcmp(member->path, "-") != 0 &&
                         stat(member->path, &about) == 0 && S_ISREG(about.st_mode);
    pq_file_version version = pq_file_version_of(&about);
    if (!member->is_known) member->version = version;
    if (pq_file_version_compare(&version, &member->version) == 0) return PQ_OK;
    pq_source_release(*source);
    return PQ_FAIL(err, PQ_IO, "the file changed while its dataset was being read; try again");
}

static pq_status open_source(pq_member *member, pq_error *err)
{
    const pq_manifest *manifest = &member->pool->manifest;
    pq_source *source;
    if (member->opened) return PQ_OK;
    if (manifest->open) member->can_reopen = true;
    PQ_TRY(manifest->open
               ? manifest->open(manifest->user, member->path, member->listed_size, &source, err)
               : open_path(member, &source, err));
    member->opened = source;
    return PQ_OK;
}

pq_status pq_member_open_source(pq_member *member, pq_source **source, pq_error *err)
{
    pthread_mutex_lock(&member->lock);
    pq_status status = open_source(member, err);
    *source = status == PQ_OK ? pq_source_retain(member->opened) : NULL;
    if (!member->borrowers && member->can_reopen) {
        pq_source_release(member->opened);
        member->opened = NULL;
    }
    pthread_mutex_unlock(&member->lock);
    return status;
}

/* Only a borrower reads, so a descriptor that is open stays so, and needs no lock. */
static pq_status read_member(void *user, const pq_read_request *requests, size_t count,
                             pq_error *err)
{
    pq_member *member = user;
    if (!member->opened) {
        pthread_mutex_lock(&member->lock);
        pq_status status = open_source(member, err);
        pthread_mutex_unlock(&member->lock);
        PQ_TRY(status);
    }
    return pq_source_read_ranges(member->opened, requests, count, err);
}

static void learn(pq_member *member)
{
    pq_member_pool *pool = member->pool;
    const pq_file *file = member->file;
    member->is_known = true;
    member->is_remote = pq_source_is_remote(file->source);
    member->rows = (uint64_t)file->metadata.num_rows;
    member->row_groups = file->metadata.row_groups.count;
    pool->footer_bytes_kept += file->footer.capacity + FOOTER_OVERHEAD;
    uint64_t kept = pool->footer_bytes_kept;
    member->keeps_footer = !member->can_reopen || kept <= PQ_MIN((uint64_t)KEPT_FOOTER_BYTES,
                                                                 pool->context->memory_limit / 16);
}

/* The other shares' row groups are emptied, not removed, so that messages number them rightly. */
static void keep_share(const pq_member *member, pq_file_metadata *metadata)
{
    pq_int128 total = metadata->num_rows, first = 0;
    for (size_t i = 0; member->shares && i < metadata->row_groups.count; i++) {
        int64_t *rows = (int64_t *)&metadata->row_groups.items[i].num_rows;
        bool is_kept = !*rows || (first + *rows / 2) * member->shares / total == member->share;
        first += *rows;
        if (is_kept) continue;
        metadata->num_rows -= *rows;
        *rows = 0;
    }
}

static pq_status settle_field_ids(pq_member *member, pq_error *err)
{
    const pq_member_pool *pool = member->pool;
    const pq_type *type = member->file->schema.type;
    if (pool->stored_names)
        pq_assign_field_ids(type, pool->stored_names, pool->manifest.names_decide);
    if (!pool->needs_field_ids || pq_complete_field_ids(type)) return PQ_OK;
    pq_file_close(member->file);
    member->file = NULL;
    return PQ_FAIL(err, PQ_UNSUPPORTED,
                   "%s has no field ids, and its table has no name mapping to tell which columns "
                   "it holds",
                   member->path);
}

static pq_status read_footer(pq_member *member, pq_error *err)
{
    PQ_TRY(open_source(member, err));
    pq_source_callbacks callbacks = {.read = read_member,
                                     .is_remote = pq_source_is_remote(member->opened)};
    pq_source *source;
    PQ_TRY(pq_source_open_callbacks(member->pool->context, pq_source_name(member->opened),
                                    pq_source_size(member->opened), &callbacks, member, &source,
                                    err));
    pq_status status = pq_file_open(source, &member->file, err);
    member->pool->footer_bytes_read += pq_source_bytes_read(source);
    pq_source_release(source);
    if (status == PQ_OK) keep_share(member, &member->file->metadata);
    if (status == PQ_OK) status = settle_field_ids(member, err);
    if (status == PQ_OK && !member->is_known) learn(member);
    return status;
}

pq_status pq_member_borrow(pq_member *member, const pq_file **file, pq_error *err)
{
    pthread_mutex_lock(&member->lock);
    pq_status status = member->file ? PQ_OK : read_footer(member, err);
    member->borrowers += status == PQ_OK;
    *file = member->file;
    pthread_mutex_unlock(&member->lock);
    return status;
}

void pq_member_return(pq_member *member)
{
    pthread_mutex_lock(&member->lock);
    if (--member->borrowers == 0 && member->can_reopen) {
        pq_source_release(member->opened);
        member->opened = NULL;
        if (!member->keeps_footer) {
            pq_file_close(member->file);
            member->file = NULL;
        }
    }
    pthread_mutex_unlock(&member->lock);
}
