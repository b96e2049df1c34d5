#include "exec/hashing/grouper.h"

#include "base/cpu.h"
#include "exec/hashing/dense_keys.h"
#include "exec/operator.h"
#include "vector/spill.h"

/* Heuristics: the array is at most 4 MB and a share of a thread's working memory, and only modest
 * dictionaries are looked up whole. */
enum { MAX_CODE_BITS = 20, ARRAY_SHARE = 8, MAX_ENTRIES = 1 << 18 };

/* A key's codes have `bits` bits, and the greatest stands for NULL. */
typedef struct pq_key_coder {
    unsigned bits;
    bool by_range;
    int64_t least, greatest, base;
    pq_type schema;
    pq_key_table entries; /* Every dictionary entry seen. */
    uint64_t dictionary_id;
    pq_buffer entry_codes;
} key_coder;

static void drop_codes(pq_grouper *grouper)
{
    for (size_t i = 0; grouper->coders && i < grouper->table.keys.schema->field_count; i++) {
        pq_key_table_free(&grouper->coders[i].entries);
        pq_buffer_free(&grouper->coders[i].entry_codes);
    }
    pq_free(grouper->coders);
    grouper->coders = NULL;
    pq_buffer_free(&grouper->groups_by_code);
}

pq_status pq_grouper_init(pq_grouper *grouper, pq_context *context, const pq_type *schema,
                          pq_error *err)
{
    uint64_t slots =
        pq_working_memory(context) / (uint64_t)context->threads / ARRAY_SHARE / sizeof(uint32_t);
    *grouper = (pq_grouper){.groups_by_code = {.context = context},
                            .most_bits = PQ_MIN(pq_bit_width(slots / 2), (unsigned)MAX_CODE_BITS)};
    PQ_TRY(pq_key_table_init(&grouper->table, context, schema, err));
    PQ_NEW(grouper->coders, context, schema->field_count, err);
    for (size_t i = 0; i < schema->field_count; i++) {
        key_coder *coder = &grouper->coders[i];
        *coder = (key_coder){
            .by_range = pq_type_is_small_integer(schema->fields[i].type),
            .least = INT64_MAX,
            .greatest = INT64_MIN,
            .schema = {.id = PQ_TYPE_STRUCT, .fields = &schema->fields[i], .field_count = 1},
            .entry_codes = {.context = context}};
        PQ_TRY(pq_key_table_init(&coder->entries, context, &coder->schema, err));
    }
    return PQ_OK;
}

void pq_grouper_free(pq_grouper *grouper)
{
    drop_codes(grouper);
    pq_key_table_free(&grouper->table);
}

/* A grouper is cleared for each hash partition, whose keys are too scattered for the array. */
void pq_grouper_clear(pq_grouper *grouper)
{
    drop_codes(grouper);
    pq_key_table_clear(&grouper->table);
}

static uint32_t null_code(const key_coder *coder)
{
    return (1U << coder->bits) - 1;
}

/* Widens the range to take in a flat vector. True if the codes have changed their meaning. */
static bool cover_range(key_coder *coder, const pq_vector *key, size_t count)
{
    int64_t least, greatest;
    pq_integer_bounds(key, count, &least, &greatest);
    if (least > greatest) return false;
    coder->least = PQ_MIN(coder->least, least);
    coder->greatest = PQ_MAX(coder->greatest, greatest);
    if (least >= coder->base && (uint64_t)greatest - (uint64_t)coder->base < null_code(coder))
        return false;
    uint64_t span = (uint64_t)coder->greatest - (uint64_t)coder->least;
    coder->by_range = span < (1U << MAX_CODE_BITS) - 1;
    coder->bits = coder->by_range ? pq_bit_width(span + 1) : 0;
    /* Spare codes go on both sides, so that keys which creep either way seldom come here. */
    int64_t spare = coder->by_range ? (int64_t)(null_code(coder) - 1 - span) / 2 : 0;
    if (__builtin_sub_overflow(coder->least, spare, &coder->base)) coder->base = INT64_MIN;
    return true;
}

/* Stops short once the codes need over `spare_bits`. */
static pq_status look_up_entries(key_coder *coder, const pq_vector *key, size_t entry_count,
                                 unsigned spare_bits, pq_arena *scratch, pq_error *err)
{
    PQ_TRY(pq_buffer_renew(&coder->entry_codes, (entry_count + 1) * sizeof(uint32_t), err));
    for (size_t first = 0; first < entry_count && coder->bits <= spare_bits;
         first += PQ_BATCH_ROWS) {
        pq_vector entries = {.type = key->type,
                             .values =
                                 (const uint8_t *)key->values + first * pq_type_width(key->type)};
        PQ_TRY(pq_key_table_intern(&coder->entries, &entries,
                                   PQ_MIN(entry_count - first, (size_t)PQ_BATCH_ROWS), scratch,
                                   (uint32_t *)coder->entry_codes.data + first, err));
        coder->bits = pq_bit_width(coder->entries.keys.count);
    }
    coder->dictionary_id = key->form == PQ_DICTIONARY ? key->dictionary_id : 0;
    return PQ_OK;
}

static void code_entries(const key_coder *coder, const pq_vector *key, size_t count,
                         uint32_t *codes)
{
    if (key->form == PQ_CONSTANT)
        pq_repeat(sizeof *codes, coder->entry_codes.data, count, codes);
    else
        pq_gather(sizeof *codes, coder->entry_codes.data, key->codes, count, codes);
    for (size_t i = 0; key->validity && i < count; i++)
        codes[i] = pq_vector_is_null(key, i) ? null_code(coder) : codes[i];
}

/* Clears `coded` if this vector has no codes, and sets `changed` if earlier codes are now void. */
static pq_status code_key(key_coder *coder, const pq_vector *key, size_t count, unsigned spare_bits,
                          pq_arena *scratch, uint32_t *codes, bool *coded, bool *changed,
                          pq_error *err)
{
    if (coder->by_range) {
        pq_vector flat;
        PQ_TRY(pq_vector_flatten(key, count, scratch, &flat, err));
        *changed |= cover_range(coder, &flat, count);
        if (coder->by_range) {
            pq_integer_offsets(&flat, count, coder->base, null_code(coder), codes);
            return PQ_OK;
        }
    }
    if (key->form != PQ_DICTIONARY || !key->dictionary_id ||
        key->dictionary_id != coder->dictionary_id) {
        size_t entry_count = key->form == PQ_CONSTANT ? 1 : key->entry_count;
        bool lasts = key->form == PQ_DICTIONARY && key->dictionary_id;
        *coded = key->form != PQ_FLAT && entry_count <= (lasts ? MAX_ENTRIES : count) &&
                 coder->entries.keys.count <= MAX_ENTRIES;
        if (!*coded) return PQ_OK;
        unsigned old_bits = coder->bits;
        PQ_TRY(look_up_entries(coder, key, entry_count, spare_bits, scratch, err));
        *changed |= coder->bits != old_bits;
    }
    if (coder->bits <= spare_bits) code_entries(coder, key, count, codes);
    return PQ_OK;
}

PQ_INLINE void add_codes_body(uint32_t *restrict all, const uint32_t *one, unsigned shift,
                              size_t count)
{
    for (size_t i = 0; i < count; i++) all[i] |= one[i] << shift;
}
PQ_VOID_KERNEL(add_codes, (uint32_t * all, const uint32_t *one, unsigned shift, size_t count),
               (all, one, shift, count))

static bool array_is_complete(const pq_grouper *grouper)
{
    for (size_t k = 0; k < grouper->table.keys.schema->field_count; k++)
        if (!grouper->coders[k].by_range) return false;
    return true;
}

/* Enters every group in an empty array, when all keys are coded by range. */
static pq_status refill_array(pq_grouper *grouper, pq_arena *scratch, pq_error *err)
{
    const pq_table *groups = &grouper->table.keys;
    uint32_t *array = (uint32_t *)grouper->groups_by_code.data, *codes, *one;
    PQ_ARENA_ARRAY(codes, scratch, PQ_BATCH_ROWS, err);
    PQ_ARENA_ARRAY(one, scratch, PQ_BATCH_ROWS, err);
    for (size_t first = 0; first < groups->count; first += PQ_BATCH_ROWS) {
        pq_batch keys;
        PQ_TRY(pq_table_batch(groups, first, scratch, &keys, err));
        for (unsigned k = 0, bits = 0; k < groups->schema->field_count; k++) {
            const key_coder *coder = &grouper->coders[k];
            pq_integer_offsets(&keys.columns[k], keys.count, coder->base, null_code(coder),
                               k ? one : codes);
            if (k) add_codes(codes, one, bits, keys.count);
            bits += coder->bits;
        }
        for (size_t i = 0; i < keys.count; i++) array[codes[i]] = (uint32_t)(first + i);
    }
    return PQ_OK;
}

/* Sets `codes`, and readies the array for them, unless it clears `coded`. */
static pq_status code_rows(pq_grouper *grouper, const pq_vector *keys, size_t count,
                           pq_arena *scratch, uint32_t *codes, bool *coded, pq_error *err)
{
    pq_buffer *array = &grouper->groups_by_code;
    uint32_t *one;
    PQ_ARENA_ARRAY(one, scratch, count, err);
    unsigned bits = 0;
    for (size_t k = 0; k < grouper->table.keys.schema->field_count; k++) {
        bool changed = false;
        PQ_TRY(code_key(&grouper->coders[k], &keys[k], count, grouper->most_bits - bits, scratch,
                        k ? one : codes, coded, &changed, err));
        if (changed) array->size = 0;
        if (!*coded) return PQ_OK;
        *coded = bits + grouper->coders[k].bits <= grouper->most_bits;
        if (!*coded) {
            drop_codes(grouper);
            return PQ_OK;
        }
        if (k) add_codes(codes, one, bits, count);
        bits += grouper->coders[k].bits;
    }
    if (array->size) return PQ_OK;
    PQ_TRY(pq_buffer_renew(array, sizeof(uint32_t) << bits, err));
    memset(array->data, 0xFF, array->size); /* PQ_NO_ROW */
    return array_is_complete(grouper) ? refill_array(grouper, scratch, err) : PQ_OK;
}

PQ_INLINE bool any_unknown_body(const uint32_t *groups, size_t count)
{
    uint32_t greatest = 0;
    for (size_t i = 0; i < count; i++) greatest = PQ_MAX(greatest, groups[i]);
    return greatest == PQ_NO_ROW;
}
PQ_KERNEL(bool, any_unknown, (const uint32_t *groups, size_t count), (groups, count))

static pq_status assign_by_code(pq_grouper *grouper, const pq_vector *keys, const uint32_t *codes,
                                size_t count, pq_arena *scratch, uint32_t *groups, pq_error *err)
{
    uint32_t *groups_by_code = (uint32_t *)grouper->groups_by_code.data;
    pq_gather(sizeof *groups, groups_by_code, codes, count, groups);
    if (!any_unknown(groups, count)) return PQ_OK;

    uint32_t *rows, *found;
    PQ_ARENA_ARRAY(rows, scratch, count, err);
    PQ_ARENA_ARRAY(found, scratch, count, err);
    size_t unknown = 0;
    if (array_is_complete(grouper)) {
        for (uint32_t i = 0, known = (uint32_t)grouper->table.keys.count; i < count; i++) {
            uint32_t held = groups_by_code[codes[i]];
            groups[i] = groups_by_code[codes[i]] = PQ_MIN(held, known + (uint32_t)unknown);
            rows[unknown] = i;
            unknown += held == PQ_NO_ROW;
        }
        return pq_table_append(&grouper->table.keys, keys, (pq_selection){rows, unknown}, err);
    }
    for (uint32_t i = 0; i < count; i++) {
        rows[unknown] = i;
        unknown += groups[i] == PQ_NO_ROW;
    }
    PQ_TRY(pq_vectors_take(keys, grouper->table.keys.schema->field_count,
                           (pq_selection){rows, unknown}, scratch, &keys, err));
    PQ_TRY(pq_key_table_intern(&grouper->table, keys, unknown, scratch, found, err));
    for (size_t i = 0; i < unknown; i++)
        groups[rows[i]] = groups_by_code[codes[rows[i]]] = found[i];
    return PQ_OK;
}

pq_status pq_grouper_assign(pq_grouper *grouper, const pq_vector *keys, size_t count,
                            pq_arena *scratch, uint32_t *groups, pq_error *err)
{
    uint32_t *codes;
    PQ_ARENA_ARRAY(codes, scratch, count, err);
    bool coded = grouper->coders && grouper->table.keys.schema->field_count;
    if (coded) PQ_TRY(code_rows(grouper, keys, count, scratch, codes, &coded, err));
    if (coded) return assign_by_code(grouper, keys, codes, count, scratch, groups, err);
    return pq_key_table_intern(&grouper->table, keys, count, scratch, groups, err);
}
