#include "write/parcel.h"

/* A larger dictionary would cost more to copy than the rows that use it. */
enum { MOST_ENTRIES = 4 * PQ_BATCH_ROWS };

static pq_status add_columns(pq_parcel *made, pq_context *context, pq_error *err)
{
    const pq_type *schema = made->schema;
    PQ_NEW(made->columns, context, schema->field_count, err);
    PQ_NEW(made->views, context, schema->field_count, err);
    for (size_t i = 0; i < schema->field_count; i++) {
        PQ_TRY(pq_column_init(&made->columns[i].values, context, schema->fields[i].type, err));
        PQ_TRY(pq_column_init(&made->columns[i].codes, context, pq_type_of(PQ_TYPE_INT32), err));
    }
    return PQ_OK;
}

pq_status pq_parcel_new(pq_context *context, const pq_type *schema, pq_parcel **parcel,
                        pq_error *err)
{
    PQ_NEW(*parcel, context, 1, err);
    (*parcel)->schema = schema;
    pq_status status = add_columns(*parcel, context, err);
    if (status != PQ_OK) pq_parcel_free(*parcel);
    return status;
}

void pq_parcel_free(pq_parcel *parcel)
{
    for (size_t i = 0; parcel->columns && i < parcel->schema->field_count; i++) {
        pq_column_free(&parcel->columns[i].values);
        pq_column_free(&parcel->columns[i].codes);
    }
    pq_free(parcel->columns);
    pq_free(parcel->views);
    pq_free(parcel);
}

void pq_parcel_clear(pq_parcel *parcel)
{
    for (size_t i = 0; i < parcel->schema->field_count; i++) {
        pq_column_clear(&parcel->columns[i].values);
        pq_column_clear(&parcel->columns[i].codes);
        parcel->columns[i].dictionary_id = 0;
    }
    parcel->count = 0;
    parcel->weight = 0;
}

/* After a filter, a batch may use few of its dictionary's entries. */
static bool is_worth_coding(const pq_vector *vector, size_t count)
{
    return vector->form == PQ_DICTIONARY && vector->dictionary_id && vector->entry_count &&
           vector->entry_count <= PQ_MIN(4 * count, (size_t)MOST_ENTRIES) &&
           pq_type_storage(vector->type) == PQ_STORAGE_STRING;
}

/* Rows that come in another form each become an entry of their own. */
static pq_status add_coded(pq_parcel_column *column, const pq_vector *vector, size_t count,
                           pq_error *err)
{
    bool is_known = vector->form == PQ_DICTIONARY && vector->dictionary_id &&
                    vector->dictionary_id == column->dictionary_id;
    bool has_codes = is_known || is_worth_coding(vector, count);
    if (!is_known) {
        pq_vector entries = {.type = vector->type, .values = vector->values};
        column->first_code = (uint32_t)column->values.count;
        column->dictionary_id = has_codes ? vector->dictionary_id : 0;
        PQ_TRY(pq_column_append(&column->values, has_codes ? &entries : vector,
                                (pq_selection){.count = has_codes ? vector->entry_count : count},
                                err));
    }
    uint32_t codes[PQ_BATCH_ROWS + PQ_PADDING];
    for (size_t i = 0; i < count; i++)
        codes[i] = column->first_code + (has_codes ? vector->codes[i] : (uint32_t)i);
    pq_vector rows = {.type = column->codes.type,
                      .form = vector->form == PQ_CONSTANT ? PQ_CONSTANT : PQ_FLAT,
                      .values = codes,
                      .validity = vector->validity};
    return pq_column_append(&column->codes, &rows, (pq_selection){.count = count}, err);
}

static pq_vector view_of(const pq_parcel_column *column)
{
    pq_vector view = pq_column_view(&column->values);
    if (!column->is_coded) return view;
    pq_vector codes = pq_column_view(&column->codes);
    view.form = PQ_DICTIONARY;
    view.codes = codes.values;
    view.validity = codes.validity;
    view.entry_count = (uint32_t)column->values.count;
    return view;
}

pq_status pq_parcel_add(pq_parcel *parcel, const pq_batch *batch, pq_error *err)
{
    for (size_t i = 0; i < parcel->schema->field_count; i++) {
        pq_parcel_column *column = &parcel->columns[i];
        const pq_vector *vector = &batch->columns[i];
        if (!parcel->count) column->is_coded = is_worth_coding(vector, batch->count);
        if (column->is_coded)
            PQ_TRY(add_coded(column, vector, batch->count, err));
        else
            PQ_TRY(pq_column_append(&column->values, vector, (pq_selection){.count = batch->count},
                                    err));
        parcel->views[i] = view_of(column);
    }
    parcel->count += batch->count;
    return PQ_OK;
}
