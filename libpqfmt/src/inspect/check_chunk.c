/* Reads a chunk's pages and values, to learn what its metadata should say. */
#include <inttypes.h>

#include "format/level_decoder.h"
#include "format/physical.h"
#include "format/zones.h"
#include "inspect/check_claims.h"
#include "write/bloom_builder.h"
#include "write/summary.h"

typedef struct {
    pq_checker *checker;
    pq_cursor *cursor;
    pq_chunk chunk;
    pq_buffer page_memory;
    pq_checked_page *pages; /* The data pages. */
    size_t page_count, current;
    /* Each is without blocks if there is none to check, or a fault has been found. */
    pq_bloom bloom, zones;
    uint32_t zone_rows;
    bool bloom_holds_dictionary;
} chunk_check;

/* Pages */

static pq_status keep_bytes(pq_arena *arena, pq_bytes *bytes, pq_error *err)
{
    return bytes->data ? pq_arena_copy(arena, *bytes, bytes, err) : PQ_OK;
}

static pq_status keep_page(chunk_check *self, const pq_page_reader *reader, pq_error *err)
{
    pq_checked_page page = {.offset = reader->offset,
                            .size = reader->next_offset - reader->offset,
                            .header = reader->header,
                            .starts_row = true};
    pq_statistics *stats = (pq_statistics *)pq_page_statistics(&page.header);
    pq_bytes *bounds[] = {&stats->min, &stats->max, &stats->min_value, &stats->max_value};
    for (size_t i = 0; i < PQ_COUNT_OF(bounds); i++)
        PQ_TRY(keep_bytes(&self->checker->arena, bounds[i], err));
    PQ_TRY(pq_buffer_append(&self->page_memory, &page, sizeof page, err));
    self->pages = (pq_checked_page *)self->page_memory.data;
    self->page_count++;
    return PQ_OK;
}

/* A page whose checksum fails does not hide the next, so each is named. */
static pq_status walk_pages(chunk_check *self, pq_error *err)
{
    pq_checker *checker = self->checker;
    pq_page_reader reader = pq_page_reader_of(&self->chunk, &checker->workspace);
    for (;;) {
        bool found;
        pq_bytes stored;
        PQ_TRY(pq_chunk_blame(&self->chunk, pq_page_next(&reader, &found, err), err));
        if (!found) return PQ_OK;
        checker->pages++;
        if (pq_page_is_data(&reader.header)) PQ_TRY(keep_page(self, &reader, err));
        if (!reader.header.has_crc) continue;
        checker->checksums++;
        pq_status status = pq_page_fetch(&reader, &stored, err);
        PQ_TRY(status == PQ_BAD_DATA ? pq_checker_add(checker, "checksum", err, "%s", err->message)
                                     : status);
    }
}

/* Pruning by a dictionary rests on this claim. */
static pq_status check_encodings(const chunk_check *self, pq_error *err)
{
    for (size_t i = 0; i < self->page_count && pq_chunk_is_all_dictionary(&self->chunk); i++) {
        int32_t encoding = pq_page_encoding(&self->pages[i].header);
        if (!pq_encoding_is_dictionary(encoding) &&
            self->pages[i].truth.nulls < self->pages[i].truth.entries)
            return pq_checker_add(self->checker, "statistics", err,
                                  "all pages are said to use the dictionary, but page %zu is %s", i,
                                  pq_encoding_name(encoding));
    }
    return PQ_OK;
}

/* Bloom filters */

static pq_status load_bloom(chunk_check *self, pq_error *err)
{
    const pq_chunk *chunk = &self->chunk;
    pq_bloom_location location;
    if (!pq_bloom_is_usable(chunk) || pq_physical_strings_need_converting(chunk->leaf))
        return PQ_OK;
    PQ_TRY(pq_bloom_locate(chunk, &location, err));
    if (location.block_count == 0)
        return pq_checker_add(self->checker, "bloom", err,
                              "the filter is damaged or of an unknown kind");
    self->checker->blooms++;
    PQ_TRY(pq_bloom_read(chunk, location, &self->checker->arena, &self->bloom, err));
    pq_zones_location zones;
    PQ_TRY(pq_zones_locate(chunk, location, &zones, err));
    if (!zones.blocks.block_count) return PQ_OK;
    self->zone_rows = zones.zone_rows;
    return pq_bloom_read(chunk, zones.blocks, &self->checker->arena, &self->zones, err);
}

static pq_status check_filter(chunk_check *self, pq_bloom *filter, const pq_vector *values,
                              const uint64_t *hashes, size_t count, pq_error *err)
{
    pq_checker *checker = self->checker;
    uint32_t *present;
    PQ_ARENA_ARRAY(present, &checker->batch, count, err);
    size_t found = pq_bloom_select(filter, hashes, count, present);
    if (found == count) return PQ_OK;

    size_t missing = 0;
    while (missing < found && present[missing] == missing) missing++;
    pq_value value = pq_vector_get(values, missing);
    const char *text;
    self->bloom.blocks = self->zones.blocks = NULL;
    PQ_TRY(pq_checker_quote(checker, values->type, &value, &text, err));
    return pq_checker_add(checker, "bloom", err, "the %sfilter lacks %s, which the chunk holds",
                          filter == &self->zones ? "zone " : "", text);
}

static pq_status check_bloom(chunk_check *self, const pq_vector *values, size_t count,
                             uint64_t first_row, pq_error *err)
{
    pq_arena *batch = &self->checker->batch;
    uint64_t *hashes;
    PQ_ARENA_ARRAY(hashes, batch, count, err);
    PQ_TRY(pq_bloom_hash_values(self->chunk.leaf, values->values, count, batch, hashes, err));
    PQ_TRY(check_filter(self, &self->bloom, values, hashes, count, err));
    if (!self->zones.blocks) return PQ_OK;
    size_t zone = first_row / self->zone_rows;
    for (size_t i = 0; i < count; i++) hashes[i] = pq_zone_key(hashes[i], zone);
    return check_filter(self, &self->zones, values, hashes, count, err);
}

/* Spares asking the filter about each row with a code. An entry that the filter lacks is no fault
 * yet, since no row may use it. */
static pq_status check_dictionary(chunk_check *self, pq_error *err)
{
    if (!self->bloom.blocks || self->zones.blocks) return PQ_OK;
    pq_arena *batch = &self->checker->batch;
    pq_vector dictionary;
    PQ_TRY(pq_cursor_dictionary(self->cursor, &dictionary, err));
    size_t count = dictionary.entry_count;
    if (!count) return PQ_OK;
    uint64_t *hashes;
    uint32_t *present;
    PQ_ARENA_ARRAY(hashes, batch, count, err);
    PQ_ARENA_ARRAY(present, batch, count, err);
    PQ_TRY(pq_bloom_hash_values(self->chunk.leaf, dictionary.values, count, batch, hashes, err));
    self->bloom_holds_dictionary = pq_bloom_select(&self->bloom, hashes, count, present) == count;
    return PQ_OK;
}

/* Values */

static pq_status keep_bound(pq_checker *checker, const pq_value *from_batch, pq_value *bound,
                            pq_error *err)
{
    if (bound->bytes.data != from_batch->bytes.data) return PQ_OK;
    return pq_arena_copy(&checker->arena, bound->bytes, &bound->bytes, err);
}

/* Adds `count` entries from `first`, whose values start at `*next_value`, to the current page. */
static pq_status add_entries(chunk_check *self, const pq_entries *entries,
                             const pq_dictionary *dictionary, size_t first, size_t count,
                             size_t *next_value, pq_error *err)
{
    const pq_leaf *leaf = self->chunk.leaf;
    pq_checked_page *page = &self->pages[self->current];
    pq_storage storage = pq_type_storage(leaf->type);
    size_t values = entries->value_count == entries->count
                        ? count
                        : pq_count_level(entries->definition + first, count, leaf->max_definition);
    pq_page_summary summary;
    PQ_TRY(pq_summarize_page(&(pq_leaf_data){.leaf = leaf, .values = entries->values.values},
                             dictionary, *next_value, values, count - values, &self->checker->batch,
                             &summary, err));
    *next_value += values;
    if (page->truth.entries == 0) page->starts_row = entries->repetition[first] == 0;
    pq_contents part = {.entries = (int64_t)count,
                        .nulls = (int64_t)summary.nulls,
                        .nans = (int64_t)summary.nans,
                        .rows =
                            (int64_t)(leaf->max_repetition
                                          ? pq_count_level(entries->repetition + first, count, 0)
                                          : count),
                        .min = summary.min,
                        .max = summary.max,
                        .has_bounds = summary.has_bounds};
    pq_contents_add(&page->truth, &part, storage);
    if (storage != PQ_STORAGE_STRING || !part.has_bounds) return PQ_OK;
    PQ_TRY(keep_bound(self->checker, &part.min, &page->truth.min, err));
    return keep_bound(self->checker, &part.max, &page->truth.max, err);
}

static size_t entries_left(const pq_checked_page *page)
{
    return pq_page_entry_count(&page->header) - (size_t)page->truth.entries;
}

static pq_status read_batch(chunk_check *self, uint64_t first_row, size_t rows, pq_error *err)
{
    pq_arena *batch = &self->checker->batch;
    pq_entries entries;
    pq_arena_reset(batch);
    PQ_TRY(pq_cursor_read_entries(self->cursor, first_row, rows, batch, &entries, err));
    pq_vector given = entries.values;
    pq_dictionary dictionary = {0};
    if (given.form == PQ_DICTIONARY)
        dictionary = (pq_dictionary){given.values, given.codes, given.entry_count};
    PQ_TRY(pq_vector_flatten(&given, entries.value_count, batch, &entries.values, err));
    if (self->bloom.blocks && !(dictionary.codes && self->bloom_holds_dictionary))
        PQ_TRY(check_bloom(self, &entries.values, entries.value_count, first_row, err));
    size_t next_value = 0;
    for (size_t done = 0; done < entries.count && self->current < self->page_count;) {
        size_t count = PQ_MIN(entries_left(&self->pages[self->current]), entries.count - done);
        if (count) PQ_TRY(add_entries(self, &entries, &dictionary, done, count, &next_value, err));
        done += count;
        self->current += count == 0;
    }
    return PQ_OK;
}

static pq_status check(chunk_check *self, pq_error *err)
{
    pq_checker *checker = self->checker;
    const pq_chunk *chunk = &self->chunk;
    PQ_TRY(walk_pages(self, err));
    if (checker->fault_count) return PQ_OK;
    PQ_TRY(load_bloom(self, err));
    PQ_TRY(check_dictionary(self, err));
    for (uint64_t row = 0, rows; row < chunk->rows; row += rows) {
        PQ_TRY(pq_check_cancelled(chunk->file->context, err));
        rows = PQ_MIN(chunk->rows - row, (uint64_t)PQ_BATCH_ROWS);
        if (self->zone_rows) rows = PQ_MIN(rows, self->zone_rows - row % self->zone_rows);
        PQ_TRY(read_batch(self, row, rows, err));
    }
    for (; self->current < self->page_count; self->current++)
        if (entries_left(&self->pages[self->current]))
            return pq_checker_add(checker, "page", err,
                                  "the pages hold more than the row group's %" PRIu64 " rows",
                                  chunk->rows);
    PQ_TRY(check_encodings(self, err));
    return pq_check_claims(checker, chunk, self->pages, self->page_count, err);
}

pq_status pq_check_chunk(pq_checker *checker, const pq_file *file, size_t row_group, size_t leaf,
                         pq_error *err)
{
    if (!checker->cursor) PQ_TRY(pq_cursor_new(&checker->workspace, &checker->cursor, err));
    PQ_TRY(pq_cursor_open(checker->cursor, file, row_group, leaf, err));
    chunk_check self = {.checker = checker,
                        .cursor = checker->cursor,
                        .chunk = *pq_cursor_chunk(checker->cursor),
                        .page_memory.context = file->context};
    pq_status status = check(&self, err);
    pq_buffer_free(&self.page_memory);
    return status;
}
