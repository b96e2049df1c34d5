#include "dataset/stash.h"

pq_status pq_stash_init(pq_stash *stash, pq_context *context, const pq_type *type, pq_error *err)
{
    PQ_TRY(pq_column_init(&stash->values, context, type, err));
    return pq_column_init(&stash->codes, context, pq_type_of(PQ_TYPE_INT32), err);
}

void pq_stash_free(pq_stash *stash)
{
    pq_column_free(&stash->values);
    pq_column_free(&stash->codes);
}

void pq_stash_clear(pq_stash *stash)
{
    pq_column_clear(&stash->values);
    pq_column_clear(&stash->codes);
}

pq_status pq_stash_append(pq_stash *stash, const pq_vector *vector, size_t count, pq_error *err)
{
    pq_selection all = {.count = count};
    if (vector->form != PQ_DICTIONARY || pq_type_storage(vector->type) != PQ_STORAGE_STRING ||
        stash->values.count) {
        PQ_TRY(pq_stash_detach(stash, err));
        return pq_column_append(&stash->values, vector, all, err);
    }
    stash->dictionary = *vector;
    pq_vector codes = {stash->codes.type, PQ_FLAT, vector->codes, .validity = vector->validity};
    return pq_column_append(&stash->codes, &codes, all, err);
}

pq_status pq_stash_detach(pq_stash *stash, pq_error *err)
{
    if (!stash->codes.count) return PQ_OK;
    pq_vector coded = pq_stash_view(stash);
    pq_selection all = {.count = stash->codes.count};
    PQ_TRY(pq_column_append(&stash->values, &coded, all, err));
    pq_column_clear(&stash->codes);
    return PQ_OK;
}

pq_vector pq_stash_view(const pq_stash *stash)
{
    if (!stash->codes.count) return pq_column_view(&stash->values);
    pq_vector coded = stash->dictionary, codes = pq_column_view(&stash->codes);
    coded.codes = codes.values;
    coded.validity = codes.validity;
    return coded;
}
