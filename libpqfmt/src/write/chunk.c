/* Data pages are version 1, which every reader takes, and always start at a row. */
#include "write/chunk.h"

#include "base/limits.h"
#include "format/encode.h"
#include "format/level_decoder.h"
#include "write/choice.h"
#include "write/page_codec.h"
#include "write/summary.h"
#include "write/verify.h"

enum { PAGE_BYTES = 1 << 20 };

/* A place in the chunk's entries. */
typedef struct {
    size_t row, entry, value;
} position;

typedef struct {
    pq_chunk_encoder *encoder;
    const pq_leaf_data *data;
    pq_leaf_plan *plan;
    pq_encoded_chunk *chunk;
    pq_page_codec *codec;
    pq_encoding encoding;
    pq_dictionary dictionary;
    size_t page_rows, page_bytes;
    bool has_ordered_pages;
    size_t value_bytes; /* What a value adds to a page, or 0 if that is its string's size. */
} chunk_job;

/* `rows` must be there. */
static position skip_rows(const pq_leaf_data *data, position from, size_t rows)
{
    size_t end = from.entry + rows;
    if (data->repetitions && from.row + rows == data->rows) {
        end = data->entries;
    } else if (data->repetitions) {
        /* No more rows than entries start in a stretch, so this never overshoots. */
        end = from.entry + 1;
        for (size_t left = rows; left;) {
            size_t taken = left;
            left -= pq_count_level(data->repetitions + end, taken, 0);
            end += taken;
        }
        end--;
    }
    size_t values = end - from.entry;
    if (data->definitions)
        values = pq_count_level(data->definitions + from.entry, values, data->leaf->max_definition);
    return (position){from.row + rows, end, from.value + values};
}

static const void *value_at(const pq_leaf_data *data, position place)
{
    return (const uint8_t *)data->values + place.value * pq_type_width(data->leaf->type);
}

static size_t bytes_between(const chunk_job *job, position from, position to)
{
    size_t count = to.value - from.value;
    if (job->value_bytes) return count * job->value_bytes;
    return 4 * count + pq_strings_size((const pq_string *)job->data->values + from.value, count);
}

/* The most rows that fit a page, and at least one. */
static position page_end(const chunk_job *job, position start)
{
    const pq_leaf_data *data = job->data;
    size_t last_row = PQ_MIN(data->rows, start.row + job->page_rows), room = job->page_bytes;
    position end = start;
    for (size_t step = job->page_rows; step && end.row < last_row;) {
        position next = skip_rows(data, end, PQ_MIN(step, last_row - end.row));
        size_t bytes = bytes_between(job, end, next);
        if (bytes > room) {
            step = (next.row - end.row) / 2;
            continue;
        }
        room -= bytes;
        end = next;
    }
    return end.row > start.row ? end : skip_rows(data, start, 1);
}

/* Compresses the encoder's page and adds it to the chunk, behind its header. */
static pq_status put_page(const chunk_job *job, pq_page_header header, pq_error *err)
{
    pq_chunk_encoder *encoder = job->encoder;
    pq_bytes page = pq_buffer_bytes(&encoder->page);
    if (page.size > PQ_MAX_WRITTEN_PAGE_BYTES)
        return PQ_FAIL(err, PQ_LIMIT,
                       "one row's values take %zu bytes, and a page holds at most %d", page.size,
                       PQ_MAX_WRITTEN_PAGE_BYTES);
    pq_stored_page stored;
    PQ_TRY(pq_compress_page(job->codec, page, &stored, err));
    header.uncompressed_page_size = (int32_t)page.size;
    header.compressed_page_size = (int32_t)(stored.compressed.size + stored.literal.size);
    header.crc = (int32_t)pq_crc32(pq_crc32(0, stored.compressed), stored.literal);
    header.has_crc = true;
    pq_buffer *pages = &job->chunk->pages;
    size_t start = pages->size;
    PQ_TRY(pq_thrift_encode(encoder->thrift, &pq_thrift_page_header, &header, pages, err));
    job->chunk->metadata.total_uncompressed_size += (int64_t)(pages->size - start + page.size);
    PQ_TRY(pq_buffer_append(pages, stored.compressed.data, stored.compressed.size, err));
    return pq_buffer_append(pages, stored.literal.data, stored.literal.size, err);
}

static pq_status put_dictionary_page(const chunk_job *job, pq_error *err)
{
    pq_chunk_encoder *encoder = job->encoder;
    size_t count = job->dictionary.entry_count;
    encoder->page.size = 0;
    PQ_TRY(pq_encode_values(job->data->leaf, PQ_ENCODING_PLAIN, job->dictionary.entries, count,
                            &encoder->scratch, &encoder->page, err));
    pq_page_header header = {
        .type = PQ_PAGE_DICTIONARY,
        .has_dictionary_page_header = true,
        .dictionary_page_header = {.num_values = (int32_t)count, .encoding = PQ_ENCODING_PLAIN}};
    return put_page(job, header, err);
}

static pq_status put_data_page(const chunk_job *job, position start, position end, pq_error *err)
{
    const pq_leaf_data *data = job->data;
    const pq_leaf *leaf = data->leaf;
    pq_arena *scratch = &job->encoder->scratch;
    pq_buffer *page = &job->encoder->page;
    size_t entries = end.entry - start.entry, values = end.value - start.value;
    page->size = 0;
    if (leaf->max_repetition)
        PQ_TRY(pq_encode_levels(data->repetitions + start.entry, entries, leaf->max_repetition,
                                scratch, page, err));
    if (leaf->max_definition)
        PQ_TRY(pq_encode_levels(values < entries ? data->definitions + start.entry : NULL, entries,
                                leaf->max_definition, scratch, page, err));
    if (job->dictionary.codes)
        PQ_TRY(pq_encode_codes(job->dictionary.codes + start.value, values, page, err));
    else
        PQ_TRY(pq_encode_values(leaf, job->encoding, value_at(data, start), values, scratch, page,
                                err));

    pq_page_header header = {.type = PQ_PAGE_DATA,
                             .has_data_page_header = true,
                             .data_page_header = {.num_values = (int32_t)entries,
                                                  .encoding = (int32_t)job->encoding,
                                                  .definition_level_encoding = PQ_ENCODING_RLE,
                                                  .repetition_level_encoding = PQ_ENCODING_RLE}};
    return put_page(job, header, err);
}

static pq_status describe_pages(chunk_job *job, const pq_page_summary *pages, size_t count,
                                pq_error *err)
{
    const pq_leaf *leaf = job->data->leaf;
    pq_encoded_chunk *chunk = job->chunk;
    pq_statistics *statistics = &chunk->metadata.statistics;
    PQ_TRY(pq_chunk_statistics(leaf, pages, count, &chunk->arena, statistics, err));
    chunk->metadata.has_statistics = true;
    /* A dictionary tells floats apart that SQL calls equal. */
    statistics->has_distinct_count = job->dictionary.codes && !statistics->has_nan_count;
    statistics->distinct_count = (int64_t)job->dictionary.entry_count;

    pq_column_index index;
    PQ_TRY(pq_chunk_column_index(leaf, pages, count, &job->encoder->scratch, &index, err));
    if (!index.null_pages.count) return PQ_OK;
    job->has_ordered_pages = index.boundary_order != PQ_BOUNDARY_UNORDERED;
    return pq_thrift_encode(job->encoder->thrift, &pq_thrift_column_index, &index,
                            &chunk->column_index, err);
}

/* Room for the other pages at the first one's rate, since growing by steps copies them over and
 * over. */
static pq_status reserve_for_rest(const chunk_job *job, size_t first_size, position end,
                                  pq_error *err)
{
    enum { MOST_PAGES = 32 };
    size_t pages = PQ_MIN((job->data->rows - 1) / end.row, (size_t)MOST_PAGES);
    return pq_buffer_reserve(&job->chunk->pages,
                             pages * PQ_MIN(first_size + first_size / 16, (size_t)PAGE_BYTES), err);
}

static pq_status put_data_pages(chunk_job *job, pq_error *err)
{
    const pq_leaf_data *data = job->data;
    pq_chunk_encoder *encoder = job->encoder;
    pq_encoded_chunk *chunk = job->chunk;
    encoder->summaries.size = 0;
    for (position start = {0}, end; start.row < data->rows; start = end) {
        PQ_TRY(pq_check_cancelled(chunk->pages.context, err));
        end = page_end(job, start);
        size_t values = end.value - start.value, offset = chunk->pages.size;
        pq_page_summary summary;
        PQ_TRY(pq_summarize_page(data, &job->dictionary, start.value, values,
                                 end.entry - start.entry - values, &encoder->scratch, &summary,
                                 err));
        PQ_TRY(put_data_page(job, start, end, err));
        if (!start.row) PQ_TRY(reserve_for_rest(job, chunk->pages.size - offset, end, err));
        pq_page_location location = {(int64_t)offset, (int32_t)(chunk->pages.size - offset),
                                     (int64_t)start.row};
        PQ_TRY(pq_buffer_append(&encoder->summaries, &summary, sizeof summary, err));
        PQ_TRY(pq_buffer_append(&chunk->locations, &location, sizeof location, err));
    }
    return describe_pages(job, (const pq_page_summary *)encoder->summaries.data,
                          encoder->summaries.size / sizeof(pq_page_summary), err);
}

static pq_status list_encodings(const chunk_job *job, pq_error *err)
{
    pq_encoded_chunk *chunk = job->chunk;
    int32_t *encodings, encoding = (int32_t)job->encoding;
    pq_page_encoding_stats *stats;
    PQ_ARENA_ARRAY(encodings, &chunk->arena, 3, err);
    PQ_ARENA_ARRAY(stats, &chunk->arena, 2, err);
    size_t encoding_count = 0, stats_count = 0;
    if (job->dictionary.codes) {
        encodings[encoding_count++] = PQ_ENCODING_PLAIN;
        stats[stats_count++] = (pq_page_encoding_stats){PQ_PAGE_DICTIONARY, PQ_ENCODING_PLAIN, 1};
    }
    if (encoding != PQ_ENCODING_RLE) encodings[encoding_count++] = PQ_ENCODING_RLE;
    encodings[encoding_count++] = encoding;
    int32_t pages = (int32_t)(chunk->locations.size / sizeof(pq_page_location));
    stats[stats_count++] = (pq_page_encoding_stats){PQ_PAGE_DATA, encoding, pages};
    chunk->metadata.encodings = (pq_int32_list){encodings, encoding_count};
    chunk->metadata.encoding_stats.items = stats;
    chunk->metadata.encoding_stats.count = stats_count;
    return PQ_OK;
}

static pq_status build_bloom(const chunk_job *job, pq_error *err)
{
    pq_chunk_encoder *encoder = job->encoder;
    pq_bloom_builder *builder = &encoder->bloom;
    const pq_dictionary *dictionary = &job->dictionary;
    const pq_leaf_data *data = job->data;
    builder->leaf = data->leaf;
    /* Zones cannot spare a lookup the dictionary, and ordered pages are found by their bounds. */
    builder->zone_rows = dictionary->codes || job->has_ordered_pages ? 0 : (uint32_t)job->page_rows;
    if (dictionary->codes)
        PQ_TRY(pq_bloom_builder_add(builder, dictionary->entries, dictionary->entry_count,
                                    data->rows, &encoder->scratch, err));
    for (position start = {0}, end; !dictionary->codes && start.row < data->rows; start = end) {
        end = skip_rows(data, start, PQ_MIN(job->page_rows, data->rows - start.row));
        PQ_TRY(pq_bloom_builder_add(builder, value_at(data, start), end.value - start.value,
                                    end.row - start.row, &encoder->scratch, err));
    }
    pq_encoded_chunk *chunk = job->chunk;
    return pq_bloom_builder_finish(builder, job->plan, &chunk->metadata, encoder->thrift,
                                   &encoder->scratch, &chunk->bloom, &chunk->bloom_length, err);
}

static pq_status encode_chunk(chunk_job *job, pq_error *err)
{
    const pq_leaf *leaf = job->data->leaf;
    pq_encoded_chunk *chunk = job->chunk;
    PQ_TRY(pq_choose_encoding(job->encoder, job->data, job->plan, job->codec, &job->encoding,
                              &job->dictionary, err));
    if (job->dictionary.codes) {
        job->value_bytes = (pq_bit_width(job->dictionary.entry_count) + 7) / 8;
        chunk->metadata.has_dictionary_page_offset = true;
        PQ_TRY(put_dictionary_page(job, err));
        job->codec->is_idle = false;
    } else {
        job->value_bytes = leaf->physical == PQ_PHYSICAL_BOOLEAN ? 1 : leaf->width;
    }
    job->codec->holds_deltas = job->encoding == PQ_ENCODING_DELTA_BINARY_PACKED;
    chunk->metadata.data_page_offset = (int64_t)chunk->pages.size;
    PQ_TRY(put_data_pages(job, err));
    chunk->metadata.total_compressed_size = (int64_t)chunk->pages.size;
    PQ_TRY(list_encodings(job, err));
    return job->plan->bloom_fpp > 0 ? build_bloom(job, err) : PQ_OK;
}

pq_status pq_encode_chunk(pq_chunk_encoder *encoder, const pq_leaf_data *data, size_t leaf,
                          pq_encoded_group *group, pq_error *err)
{
    const pq_write_plan *plan = group->plan;
    pq_encoded_chunk *chunk = &group->chunks[leaf];
    chunk->pages.size = chunk->bloom.size = chunk->column_index.size = chunk->locations.size = 0;
    pq_arena_reset(&chunk->arena);
    pq_arena_reset(&encoder->scratch);
    chunk->rows = data->rows;
    chunk->digest = plan->verify ? pq_leaf_digest(data) : 0;
    chunk->metadata = (pq_column_metadata){.type = (int32_t)data->leaf->physical,
                                           .codec = (int32_t)plan->leaves[leaf].compression.codec,
                                           .path_in_schema = data->leaf->path,
                                           .num_values = (int64_t)data->entries};

    uint64_t page_rows = plan->leaves[leaf].page_rows;
    if (!page_rows) page_rows = plan->page_rows;
    if (!page_rows) page_rows = plan->page_bytes ? data->rows : PQ_DEFAULT_PAGE_ROWS;
    pq_page_codec codec = {&encoder->codecs, plan->leaves[leaf].compression,
                           .buffer = &encoder->compressed};
    chunk_job job = {.encoder = encoder,
                     .data = data,
                     .plan = &plan->leaves[leaf],
                     .chunk = chunk,
                     .codec = &codec,
                     .page_rows = PQ_MIN(page_rows, data->rows),
                     .page_bytes = plan->page_bytes ? plan->page_bytes : PAGE_BYTES};
    return encode_chunk(&job, err);
}
