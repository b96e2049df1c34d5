#include "read/values.h"

#include "base/cpu.h"

pq_value_reader pq_value_reader_of(pq_context *context)
{
    pq_buffer empty = {.context = context};
    return (pq_value_reader){.dictionary_page = empty,
                             .dictionary_entries = empty,
                             .page = empty,
                             .decoder = pq_value_decoder_of(context),
                             .kept_pages = empty,
                             .codes = empty,
                             .values = empty};
}

void pq_value_reader_free(pq_value_reader *reader)
{
    pq_buffer *kept = (pq_buffer *)reader->kept_pages.data;
    for (size_t i = 0; i < reader->kept_pages.size / sizeof *kept; i++) pq_buffer_free(&kept[i]);
    pq_buffer_free(&reader->kept_pages);
    pq_buffer_free(&reader->dictionary_page);
    pq_buffer_free(&reader->dictionary_entries);
    pq_buffer_free(&reader->page);
    pq_buffer_free(&reader->codes);
    pq_buffer_free(&reader->values);
    pq_value_decoder_free(&reader->decoder);
}

void pq_value_reader_open(pq_value_reader *reader, const pq_leaf *leaf)
{
    reader->leaf = leaf;
    reader->dictionary = (pq_vector){.type = leaf->type, .form = PQ_DICTIONARY};
}

/* The checksum does not cover the count, and scans skip chunks by what a dictionary lacks. */
static pq_status fail_left_over(size_t count, pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA,
                   "its header is damaged: the dictionary has more than its %zu entries", count);
}

static pq_status decode_dictionary(pq_value_reader *reader, const pq_page_header *header,
                                   pq_bytes body, pq_arena *arena, pq_error *err)
{
    const pq_leaf *leaf = reader->leaf;
    size_t count = pq_page_entry_count(header);
    int32_t encoding = pq_page_encoding(header);
    if (encoding != PQ_ENCODING_PLAIN && encoding != PQ_ENCODING_PLAIN_DICTIONARY)
        return PQ_FAIL(err, PQ_UNSUPPORTED, "a dictionary in encoding %d (%s) is not supported",
                       encoding, pq_encoding_name(encoding));
    size_t least_bits = leaf->physical == PQ_PHYSICAL_BYTE_ARRAY ? 32 : 8 * leaf->width;
    if (count > PQ_MAX(8 * body.size / PQ_MAX(least_bits, 1), 1))
        return PQ_FAIL(err, PQ_BAD_DATA, "%zu dictionary entries cannot fit in %zu bytes", count,
                       body.size);
    if (!count) return header->has_crc && body.size ? fail_left_over(count, err) : PQ_OK;

    pq_buffer *entries = &reader->dictionary_entries;
    pq_value_decoder plain = pq_value_decoder_of(entries->context); /* It allocates nothing. */
    PQ_TRY(pq_value_decoder_start(&plain, leaf, PQ_ENCODING_PLAIN, body, err));
    const void *in_place = pq_value_decoder_borrow(&plain, count);
    if (!in_place) {
        PQ_TRY(pq_buffer_renew(entries, count * pq_type_width(leaf->type), err));
        PQ_TRY(pq_value_decoder_pick(&plain, (pq_selection){.count = count}, arena, entries->data,
                                     err));
    }
    bool is_left_over = plain.fixed ? leaf->width && count < plain.count : plain.strings.rest.size;
    if (header->has_crc && is_left_over) return fail_left_over(count, err);
    reader->dictionary.values = in_place ? in_place : entries->data;
    reader->dictionary.entry_count = (uint32_t)count;
    reader->dictionary.dictionary_id = pq_dictionary_id_new();
    return PQ_OK;
}

pq_status pq_value_reader_load_dictionary(pq_value_reader *reader, pq_page_reader *pages,
                                          pq_arena *arena, pq_error *err)
{
    pq_bytes body;
    PQ_TRY(pq_page_load(pages, &reader->dictionary_page, &body, err));
    return pq_page_blame(pages, decode_dictionary(reader, &pages->header, body, arena, err), err);
}

static pq_status keep_page(pq_value_reader *reader, pq_error *err)
{
    pq_buffer spare = {.context = reader->page.context};
    if (reader->kept_count == reader->kept_pages.size / sizeof spare)
        PQ_TRY(pq_buffer_append(&reader->kept_pages, &spare, sizeof spare, err));
    pq_buffer *kept = (pq_buffer *)reader->kept_pages.data + reader->kept_count++;
    spare = *kept;
    *kept = reader->page;
    reader->page = spare;
    reader->page_is_lent = false;
    return PQ_OK;
}

pq_status pq_value_reader_load_page(pq_value_reader *reader, pq_page_reader *pages, pq_error *err)
{
    if (reader->page_is_lent) PQ_TRY(keep_page(reader, err));
    reader->encoding = pq_page_encoding(&pages->header);
    reader->is_decoding = false;
    reader->to_skip = 0;
    return pq_page_load(pages, &reader->page, &reader->encoded, err);
}

void pq_value_reader_begin(pq_value_reader *reader)
{
    reader->count = reader->codes.size = reader->values.size = reader->kept_count = 0;
    reader->is_flat = reader->page_is_lent = false;
    reader->borrowed.size = 0;
}

/* Turns whatever has been taken so far into the reader's own values. */
static pq_status flatten(pq_value_reader *reader, pq_error *err)
{
    PQ_TRY(pq_buffer_append(&reader->values, reader->borrowed.data, reader->borrowed.size, err));
    reader->borrowed.size = 0;
    size_t width = pq_type_width(reader->leaf->type), count = reader->codes.size / sizeof(uint32_t);
    PQ_TRY(pq_buffer_reserve(&reader->values, count * width, err));
    pq_gather(width, reader->dictionary.values, (const uint32_t *)reader->codes.data, count,
              reader->values.data + reader->values.size);
    reader->values.size += count * width;
    reader->codes.size = 0;
    reader->is_flat = true;
    return PQ_OK;
}

/* Not by the greatest, since SSE2 has no unsigned maximum. */
PQ_INLINE bool are_below_body(const uint32_t *codes, size_t count, uint32_t limit)
{
    uint32_t faults = 0;
    for (size_t i = 0; i < count; i++) faults |= 0U - (codes[i] >= limit);
    return !faults;
}
PQ_KERNEL(bool, are_below, (const uint32_t *codes, size_t count, uint32_t limit),
          (codes, count, limit))

static pq_status take_codes(pq_value_reader *reader, pq_selection picks, pq_error *err)
{
    if (!reader->is_decoding) {
        pq_bytes bytes = reader->encoded;
        if (!bytes.size || bytes.data[0] > 32)
            return PQ_FAIL(err, PQ_BAD_DATA, "the dictionary codes have no valid width");
        reader->page_codes =
            (pq_hybrid_decoder){.rest = {bytes.data + 1, bytes.size - 1}, .width = bytes.data[0]};
    }
    PQ_TRY(pq_buffer_reserve(&reader->codes, picks.count * sizeof(uint32_t), err));
    uint32_t *codes = (uint32_t *)(reader->codes.data + reader->codes.size);
    PQ_TRY(pq_hybrid_skip(&reader->page_codes, reader->to_skip, err));
    PQ_TRY(pq_hybrid_pick(&reader->page_codes, picks, codes, err));
    uint32_t entries = reader->dictionary.entry_count;
    if (!are_below(codes, picks.count, entries)) {
        while (*codes < entries) codes++;
        return PQ_FAIL(err, PQ_BAD_DATA, "code %u is past the dictionary's %u entries", *codes,
                       entries);
    }
    reader->codes.size += picks.count * sizeof *codes;
    return reader->is_flat ? flatten(reader, err) : PQ_OK;
}

static pq_status take_values(pq_value_reader *reader, pq_selection picks, pq_arena *arena,
                             pq_error *err)
{
    pq_value_decoder *decoder = &reader->decoder;
    if (!reader->is_decoding)
        PQ_TRY(
            pq_value_decoder_start(decoder, reader->leaf, reader->encoding, reader->encoded, err));
    size_t size = picks.count * pq_type_width(reader->leaf->type);
    PQ_TRY(flatten(reader, err));
    PQ_TRY(pq_value_decoder_skip(decoder, reader->to_skip, arena, err));
    const void *in_place =
        reader->count || picks.rows ? NULL : pq_value_decoder_borrow(decoder, picks.count);
    if (in_place) {
        reader->borrowed = (pq_bytes){in_place, size};
        reader->page_is_lent = true;
        return PQ_OK;
    }
    PQ_TRY(pq_buffer_reserve(&reader->values, size, err));
    PQ_TRY(pq_value_decoder_pick(decoder, picks, arena, reader->values.data + reader->values.size,
                                 err));
    reader->values.size += size;
    reader->page_is_lent |= reader->leaf->physical == PQ_PHYSICAL_BYTE_ARRAY;
    return PQ_OK;
}

pq_status pq_value_reader_take(pq_value_reader *reader, size_t span, pq_selection picks,
                               pq_arena *arena, pq_error *err)
{
    if (!picks.count) {
        reader->to_skip += span;
        return PQ_OK;
    }
    size_t passed = pq_selection_row(picks, picks.count - 1) + 1;
    if (passed == picks.count) picks.rows = NULL;
    PQ_TRY(pq_encoding_is_dictionary(reader->encoding) ? take_codes(reader, picks, err)
                                                       : take_values(reader, picks, arena, err));
    reader->is_decoding = true;
    reader->to_skip = span - passed;
    reader->count += picks.count;
    return PQ_OK;
}

pq_status pq_value_reader_result(pq_value_reader *reader, pq_vector *vector, pq_error *err)
{
    if (reader->count && !reader->is_flat) {
        *vector = reader->dictionary;
        vector->codes = (const uint32_t *)reader->codes.data;
        return PQ_OK;
    }
    PQ_TRY(pq_buffer_reserve(&reader->values, 0, err));
    *vector =
        (pq_vector){.type = reader->leaf->type,
                    .values = reader->borrowed.size ? reader->borrowed.data : reader->values.data};
    return PQ_OK;
}
