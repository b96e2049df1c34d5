/* Heuristics, all of them. A stretch of values is encoded and compressed in each way that suits it.
 * The best size says how many entries a dictionary could afford, and a scattered sample says
 * whether building one is worth the try.
 *
 * Only encodings that pyarrow, DuckDB, Polars and Spark all read are picked. */
#include "write/choice.h"

#include "format/encode.h"

enum {
    STRETCH_VALUES = 1024,
    STRETCH_BYTES = 64 << 10,
    SCATTERED_VALUES = 2048,
    /* A dictionary this small wins without a trial. */
    FEW_ENTRIES = 256,
    /* Reading any one row of a chunk means reading its whole dictionary. */
    DICTIONARY_BYTES = 2 << 20,
    FORCED_DICTIONARY_BYTES = 1 << 30
};

/* Readers filter and group on codes, so a dictionary may be this much larger than the best. */
static const double DICTIONARY_ALLOWANCE = 1.05;
/* The codec's time, as the share of a stored byte that each byte of its input is worth. */
static const double CODEC_COST = 1.0 / 16;

/* In bytes for each value. */
typedef struct {
    pq_encoding best;
    bool is_hopeless; /* Even a long stretch did not shrink. */
    double best_stored, plain_stored, plain_raw;
    double runs; /* The share of values that differ from the one before. */
} trial;

static pq_leaf_data middle_stretch(const pq_leaf_data *data)
{
    size_t count = PQ_MIN(data->value_count, (size_t)STRETCH_VALUES);
    size_t first = (data->value_count - count) / 2;
    const void *values = (const uint8_t *)data->values + first * pq_type_width(data->leaf->type);
    if (pq_type_storage(data->leaf->type) == PQ_STORAGE_STRING)
        while (count > 1 && pq_strings_size(values, count) > STRETCH_BYTES) count /= 2;
    return (pq_leaf_data){.leaf = data->leaf, .value_count = count, .values = values};
}

static double share_of_runs(const pq_leaf_data *data)
{
    bool is_string = pq_type_storage(data->leaf->type) == PQ_STORAGE_STRING;
    size_t width = pq_type_width(data->leaf->type), runs = 1;
    for (size_t i = 1; i < data->value_count; i++) {
        const void *last = (const uint8_t *)data->values + (i - 1) * width;
        const void *next = (const uint8_t *)data->values + i * width;
        runs += is_string ? !pq_string_equal(last, next) : memcmp(last, next, width) != 0;
    }
    return (double)runs / (double)data->value_count;
}

static pq_status try_encodings(pq_chunk_encoder *encoder, pq_leaf_data stretch,
                               pq_compression compression, trial *result, pq_error *err)
{
    static const pq_encoding candidates[] = {PQ_ENCODING_PLAIN, PQ_ENCODING_DELTA_BINARY_PACKED,
                                             PQ_ENCODING_DELTA_LENGTH_BYTE_ARRAY,
                                             PQ_ENCODING_DELTA_BYTE_ARRAY};
    const pq_leaf *leaf = stretch.leaf;
    *result = (trial){.runs = share_of_runs(&stretch)};
    double least_cost = 0;
    for (size_t i = 0; i < PQ_COUNT_OF(candidates); i++) {
        if (!pq_encoding_suits(candidates[i], leaf->physical)) continue;
        if (i > 0 && leaf->physical == PQ_PHYSICAL_FIXED) break; /* Not all readers take these. */
        encoder->page.size = 0;
        PQ_TRY(pq_encode_values(leaf, candidates[i], stretch.values, stretch.value_count,
                                &encoder->scratch, &encoder->page, err));
        pq_page_codec codec = {&encoder->codecs, compression, .buffer = &encoder->compressed};
        pq_stored_page page;
        PQ_TRY(pq_compress_page(&codec, pq_buffer_bytes(&encoder->page), &page, err));
        double count = (double)stretch.value_count, raw = (double)encoder->page.size / count;
        double stored = (double)(page.compressed.size + page.literal.size) / count;
        double cost = codec.is_idle ? stored : stored + raw * CODEC_COST;
        if (i == 0) {
            result->plain_raw = raw;
            result->plain_stored = stored;
        } else if (cost > 0.97 * least_cost) { /* Each is slower to read than the one before. */
            continue;
        }
        least_cost = cost;
        result->best = candidates[i];
        result->best_stored = stored;
        result->is_hopeless = codec.is_idle && encoder->page.size >= STRETCH_BYTES / 2;
    }
    return PQ_OK;
}

/* The most entries with which a dictionary and its codes would be about as small as the best. */
static size_t affordable_entries(const trial *tried, size_t value_count)
{
    double count = (double)value_count, budget = DICTIONARY_ALLOWANCE * tried->best_stored * count;
    double entry = PQ_MIN(tried->plain_raw, tried->plain_stored / tried->runs);
    double ceiling = PQ_MIN(0.75 * count, DICTIONARY_BYTES / tried->plain_raw), most = 0;
    for (unsigned bits = 1; bits <= pq_bit_width(value_count); bits++) {
        double code = PQ_MIN(bits / 8.0, tried->runs * (bits / 8.0 + 2));
        double entries = PQ_MIN((budget - code * count) / entry, (double)((size_t)1 << bits));
        most = PQ_MAX(most, entries);
    }
    return (size_t)PQ_MIN(most, ceiling);
}

/* Counts the repeats among values from all over the chunk, so their order does not mislead it.
 * Skew makes the estimate too low, which costs only an attempt. */
static pq_status estimate_distinct(const pq_leaf_data *data, pq_arena *scratch, size_t *estimate,
                                   pq_error *err)
{
    size_t total = data->value_count, count = PQ_MIN(total, (size_t)SCATTERED_VALUES);
    size_t width = pq_type_width(data->leaf->type);
    pq_arena_mark mark = pq_arena_save(scratch);
    uint32_t *positions;
    uint8_t *values;
    PQ_ARENA_ARRAY(positions, scratch, count + 1, err);
    PQ_ARENA_ARRAY(values, scratch, count * width, err);

    /* Each step permutes the numbers of this many bits, so no position comes twice. */
    unsigned bits = pq_bit_width(total - 1);
    uint32_t mask = (uint32_t)(((uint64_t)1 << bits) - 1);
    for (uint32_t i = 0, taken = 0; taken < count; i++) {
        uint32_t position = i;
        for (int round = 0; round < 3; round++) {
            position = position * 0x9E3779B1U & mask;
            position ^= position >> (bits / 2 + 1);
        }
        positions[taken] = position;
        taken += position < total;
    }
    pq_gather(width, data->values, positions, count, values);

    pq_leaf_data sample = {.leaf = data->leaf, .value_count = count, .values = values};
    pq_dictionary seen;
    PQ_TRY(pq_dictionary_build(&sample, count, SIZE_MAX, scratch, &seen, err));
    pq_arena_restore(scratch, mark);

    /* If each value comes m times, a pair is a repeat with the chance (m - 1) / total. */
    double pairs = (double)count * (double)count / 2, repeats = (double)(count - seen.entry_count);
    *estimate = count == total || seen.entry_count < count / 2
                    ? seen.entry_count
                    : (size_t)((double)total / (1 + repeats / pairs * (double)total));
    return PQ_OK;
}

static pq_status choose_from_samples(pq_chunk_encoder *encoder, const pq_leaf_data *data,
                                     pq_page_codec *codec, pq_encoding *fallback,
                                     pq_dictionary *dictionary, pq_error *err)
{
    pq_arena *scratch = &encoder->scratch;
    size_t distinct;
    PQ_TRY(estimate_distinct(data, scratch, &distinct, err));
    if (distinct <= FEW_ENTRIES && distinct <= data->value_count / 8) {
        pq_arena_mark mark = pq_arena_save(scratch);
        PQ_TRY(pq_dictionary_build(data, 4 * (size_t)FEW_ENTRIES, DICTIONARY_BYTES, scratch,
                                   dictionary, err));
        if (dictionary->codes) return PQ_OK;
        pq_arena_restore(scratch, mark);
    }
    pq_leaf_data stretch = middle_stretch(data);
    if (pq_type_storage(data->leaf->type) == PQ_STORAGE_STRING &&
        pq_strings_size(stretch.values, stretch.value_count) > DICTIONARY_BYTES)
        return PQ_OK; /* No encoding does anything for one huge value. */
    trial tried;
    PQ_TRY(try_encodings(encoder, stretch, codec->compression, &tried, err));
    *fallback = tried.best;
    codec->is_idle = tried.is_hopeless;
    size_t affordable = affordable_entries(&tried, data->value_count);
    if (distinct > affordable) return PQ_OK;
    return pq_dictionary_build(data, affordable, DICTIONARY_BYTES, scratch, dictionary, err);
}

pq_status pq_choose_encoding(pq_chunk_encoder *encoder, const pq_leaf_data *data,
                             const pq_leaf_plan *plan, pq_page_codec *codec, pq_encoding *encoding,
                             pq_dictionary *dictionary, pq_error *err)
{
    *encoding = PQ_ENCODING_PLAIN;
    *dictionary = (pq_dictionary){0};
    if (!data->value_count) return PQ_OK;
    if (plan->has_encoding && plan->encoding != PQ_ENCODING_RLE_DICTIONARY) {
        *encoding = plan->encoding;
        return PQ_OK;
    }
    if (data->leaf->physical == PQ_PHYSICAL_BOOLEAN) return PQ_OK;

    if (plan->has_encoding)
        PQ_TRY(pq_dictionary_build(data, FORCED_DICTIONARY_BYTES / pq_type_width(data->leaf->type),
                                   FORCED_DICTIONARY_BYTES, &encoder->scratch, dictionary, err));
    else
        PQ_TRY(choose_from_samples(encoder, data, codec, encoding, dictionary, err));
    if (!dictionary->codes) return PQ_OK;
    *encoding = PQ_ENCODING_RLE_DICTIONARY;
    codec->is_idle = false;
    return PQ_OK;
}
