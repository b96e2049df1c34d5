#include "inspect/survey.h"

#include <stdlib.h>

#include "inspect/wording.h"
#include "layout/layout.h"

typedef struct {
    pq_survey *survey;
    size_t *column_of_leaf; /* For the current file. */
} surveyor;

static bool is_column_of(const pq_column_survey *column, const pq_leaf *leaf)
{
    return strcmp(column->name, leaf->name) == 0 && pq_type_equal(column->type, leaf->type) &&
           strcmp(column->physical.text, pq_physical_label(leaf).text) == 0;
}

static pq_status add_column(pq_inspection *inspection, pq_survey *survey, const pq_leaf *leaf,
                            pq_error *err)
{
    pq_column_survey column = {.physical = pq_physical_label(leaf),
                               .is_repeated = leaf->max_repetition > 0,
                               .has_nulls = true,
                               .mins.context = inspection->context,
                               .maxes.context = inspection->context};
    PQ_TRY(pq_arena_printf(&inspection->arena, &column.name, err, "%s", leaf->name));
    PQ_TRY(pq_type_copy(leaf->type, &inspection->arena, &column.type, err));
    PQ_TRY(pq_buffer_append(&survey->column_memory, &column, sizeof column, err));
    survey->columns = (pq_column_survey *)survey->column_memory.data;
    survey->column_count++;
    return PQ_OK;
}

/* Files mostly keep their columns in one order, so each search starts after the last match. */
static pq_status match_columns(pq_inspection *inspection, surveyor *self, const pq_file *file,
                               pq_error *err)
{
    pq_survey *survey = self->survey;
    size_t known = survey->column_count;
    size_t next = 0;
    PQ_ARENA_ARRAY(self->column_of_leaf, &inspection->scratch, file->schema.leaf_count, err);
    for (size_t i = 0; i < file->schema.leaf_count; i++) {
        if (!inspection->is_wanted[i]) continue;
        const pq_leaf *leaf = &file->schema.leaves[i];
        size_t tried = 0;
        while (tried < known && !is_column_of(&survey->columns[(next + tried) % known], leaf))
            tried++;
        if (tried == known) PQ_TRY(add_column(inspection, survey, leaf, err));
        self->column_of_leaf[i] =
            tried == known ? survey->column_count - 1 : (next + tried) % known;
        if (tried < known) next += tried + 1;
    }
    return PQ_OK;
}

static pq_status agree(pq_inspection *inspection, const pq_survey *survey, const char **agreed,
                       pq_bytes text, pq_error *err)
{
    if (survey->files == 0 && text.data)
        return pq_arena_printf(&inspection->arena, agreed, err, "%.*s", (int)text.size, text.data);
    bool is_same =
        *agreed && text.data ? pq_bytes_equal(pq_bytes_of(*agreed), text) : !*agreed && !text.data;
    if (!is_same) *agreed = "several";
    return PQ_OK;
}

static pq_status describe_order(const pq_file *file, pq_arena *arena, pq_bytes *order,
                                pq_error *err)
{
    const char *kind = "Z-order";
    pq_bytes keys = pq_file_property(file, PQ_ZORDER_KEY);
    if (!keys.data) {
        kind = "Hilbert order";
        keys = pq_file_property(file, PQ_HILBERT_KEY);
    }
    const char *text = NULL;
    if (keys.data) {
        PQ_TRY(pq_arena_printf(arena, &text, err, "%s of %.*s", kind, (int)keys.size, keys.data));
    } else if (file->metadata.row_groups.count) {
        PQ_TRY(pq_describe_sorting(file, 0, arena, &text, err));
        if (text) PQ_TRY(pq_arena_printf(arena, &text, err, "sorted by %s", text));
    }
    *order = text ? pq_bytes_of(text) : (pq_bytes){0};
    return PQ_OK;
}

static pq_status survey_file(pq_inspection *inspection, void *self, const pq_file *file,
                             pq_error *err)
{
    pq_survey *survey = ((surveyor *)self)->survey;
    pq_bytes order;
    PQ_TRY(describe_order(file, &inspection->scratch, &order, err));
    PQ_TRY(agree(inspection, survey, &survey->order, order, err));
    PQ_TRY(agree(inspection, survey, &survey->created_by, file->metadata.created_by, err));
    uint64_t size = pq_source_size(file->source);
    PQ_TRY(pq_buffer_append(&survey->file_sizes, &size, sizeof size, err));
    survey->files++;
    survey->bytes += size;
    survey->footer_bytes += file->footer.size;
    survey->rows += (uint64_t)file->metadata.num_rows;
    survey->row_groups += file->metadata.row_groups.count;
    return match_columns(inspection, self, file, err);
}

static pq_status keep_bound(pq_inspection *inspection, const pq_type *type, pq_value bound,
                            pq_buffer *bounds, pq_error *err)
{
    if (pq_type_storage(type) == PQ_STORAGE_STRING)
        PQ_TRY(pq_arena_copy(&inspection->arena, bound.bytes, &bound.bytes, err));
    return pq_buffer_append(bounds, &bound, sizeof bound, err);
}

static pq_status survey_chunk(pq_inspection *inspection, void *user, const pq_chunk *chunk,
                              pq_error *err)
{
    const surveyor *self = user;
    pq_column_survey *column = &self->survey->columns[self->column_of_leaf[pq_leaf_index(chunk)]];
    const pq_column_metadata *meta = &chunk->column.meta_data;
    column->chunks++;
    column->entries += (uint64_t)meta->num_values;
    column->stored_bytes += (uint64_t)meta->total_compressed_size;
    column->uncompressed_bytes += (uint64_t)meta->total_uncompressed_size;
    column->codecs |= 1U << PQ_MIN((uint32_t)meta->codec, 31U);
    column->encodings |= pq_chunk_encodings(chunk);
    column->bloom_chunks += meta->has_bloom_filter_offset;
    column->indexed_chunks += chunk->column.has_column_index_offset;
    column->dictionary_chunks += pq_chunk_is_all_dictionary(chunk);

    pq_bounds bounds = pq_chunk_bounds(chunk);
    column->nulls += bounds.null_count;
    column->has_nulls &= bounds.has_null_count;
    if (!bounds.has_min || !bounds.has_max) {
        column->unbounded_chunks += bounds.may_have_value;
        return PQ_OK;
    }
    PQ_TRY(keep_bound(inspection, column->type, bounds.min, &column->mins, err));
    return keep_bound(inspection, column->type, bounds.max, &column->maxes, err);
}

static int compare_bounds(const void *a, const void *b, void *storage)
{
    return pq_value_compare(*(const pq_storage *)storage, a, b);
}

static void finish_column(pq_column_survey *column)
{
    pq_storage storage = pq_type_storage(column->type);
    pq_value *mins = (pq_value *)column->mins.data;
    pq_value *maxes = (pq_value *)column->maxes.data;
    size_t count = column->mins.size / sizeof *mins;
    column->has_bounds = count && !column->unbounded_chunks;
    if (count) {
        qsort_r(mins, count, sizeof *mins, compare_bounds, &storage);
        qsort_r(maxes, count, sizeof *maxes, compare_bounds, &storage);
        column->min = mins[0];
        column->max = maxes[count - 1];
    }
    /* Two ranges are apart if one's maximum is below the other's minimum. */
    double pairs_apart = 0;
    for (size_t i = 0, below = 0; i < count; i++) {
        while (below < count && pq_value_compare(storage, &maxes[below], &mins[i]) < 0) below++;
        pairs_apart += (double)below;
    }
    double ranges = (double)(count + column->unbounded_chunks);
    column->overlap = count && ranges > 1 ? 1 - pairs_apart / (ranges * (ranges - 1) / 2) : -1;
}

pq_status pq_survey_take(pq_inspection *inspection, pq_survey *survey, pq_error *err)
{
    static const pq_visitor visitor = {.file = survey_file, .chunk = survey_chunk};
    *survey = (pq_survey){.file_sizes.context = inspection->context,
                          .column_memory.context = inspection->context};
    PQ_TRY(pq_inspection_visit(inspection, &visitor, &(surveyor){.survey = survey}, err));
    for (size_t i = 0; i < survey->column_count; i++) finish_column(&survey->columns[i]);
    return PQ_OK;
}

void pq_survey_free(pq_survey *survey)
{
    for (size_t i = 0; i < survey->column_count; i++) {
        pq_buffer_free(&survey->columns[i].mins);
        pq_buffer_free(&survey->columns[i].maxes);
    }
    pq_buffer_free(&survey->column_memory);
    pq_buffer_free(&survey->file_sizes);
}

const pq_column_survey *pq_survey_find(const pq_survey *survey, const char *name, size_t guess)
{
    for (size_t i = 0; i < survey->column_count; i++) {
        const pq_column_survey *column = &survey->columns[(guess + i) % survey->column_count];
        if (strcmp(column->name, name) == 0) return column;
    }
    return NULL;
}
