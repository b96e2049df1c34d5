/* Nested values, a level at a time: the cells of a list or an object are opened into their
 * children's cells, which are converted in turn. */
#include "text/convert.h"

/* What a cell points at until a value is put there. */
static const uint8_t absent[PQ_PADDING];

pq_status pq_cells_new(const pq_cell *like, size_t count, pq_arena *arena, pq_cell **cells,
                       pq_error *err)
{
    pq_cell *made;
    PQ_ARENA_ARRAY(made, arena, count, err);
    for (size_t i = 0; i < count; i++)
        made[i] = (pq_cell){.data = absent, .row = like ? like[i].row : (uint16_t)i};
    *cells = made;
    return PQ_OK;
}

pq_status pq_convert_fault(pq_converter *converter, const pq_shape *shape, pq_cell *cell,
                           pq_error *err)
{
    pq_text_row *row = &converter->rows[cell->row];
    cell->kind = PQ_CELL_NULL;
    if (row->fault) return PQ_OK;
    pq_error cause = *err;
    return pq_arena_printf(converter->arena, &row->fault, err, "column '%s': %s",
                           pq_excerpt_of(shape->name).text, cause.message);
}

pq_status pq_convert_misfit(pq_bytes column, pq_error *err)
{
    return PQ_FAIL(
        err, PQ_BAD_DATA,
        "column '%s' is not as it was when the types were inferred; has the file changed?",
        pq_excerpt_of(column).text);
}

pq_status pq_doubt_failure(pq_certainty doubt, pq_bytes value, pq_error *err)
{
    if (doubt == PQ_DOUBTS_MARK)
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "'%s' may have decimals or thousands; say which with --decimal-mark . or "
                       "--decimal-mark ,",
                       pq_excerpt_of(value).text);
    return PQ_FAIL(err, PQ_BAD_DATA,
                   "day and month cannot be told apart in '%s'; give their order with "
                   "--date-format, such as %%d/%%m/%%Y or %%m/%%d/%%Y",
                   pq_excerpt_of(value).text);
}

pq_status pq_convert_scatter(pq_converter *converter, const pq_shape *shape,
                             const pq_json_member *members, size_t member_count,
                             pq_cell *const *columns, size_t place, pq_error *err)
{
    size_t likely = 0;
    for (const pq_json_member *member = members; member < members + member_count; member++) {
        size_t found = pq_shape_find(shape, pq_cell_bytes(&member->key), likely);
        if (found == SIZE_MAX) {
            if (shape->declared) continue;
            return pq_convert_misfit(pq_cell_bytes(&member->key), err);
        }
        likely = found + 1;
        if (!columns[found]) continue;
        pq_cell *cell = &columns[found][place];
        if (cell->data == absent) {
            *cell = member->value;
            continue;
        }
        pq_error_set(err, PQ_BAD_DATA, "the key comes twice in one object");
        PQ_TRY(pq_convert_fault(converter, shape->members[found], cell, err));
    }
    return PQ_OK;
}

/* Leaves each cell NULL or of `kind`. */
static pq_status check_kinds(pq_converter *converter, const pq_shape *shape, pq_cell_kind kind,
                             pq_cell *cells, size_t count, pq_error *err)
{
    for (pq_cell *cell = cells; cell < cells + count; cell++) {
        if (cell->kind == PQ_CELL_BARE && !cell->size) cell->kind = PQ_CELL_NULL;
        if (cell->kind == PQ_CELL_BARE) PQ_TRY(pq_json_reparse(cell, converter->arena, err));
        if (cell->kind == kind || cell->kind == PQ_CELL_NULL) continue;
        (void)pq_parse_failure(PQ_PARSE_INVALID, shape->type, pq_cell_bytes(cell), err);
        PQ_TRY(pq_convert_fault(converter, shape, cell, err));
    }
    return PQ_OK;
}

static pq_status find_validity(const pq_cell *cells, size_t count, pq_arena *arena,
                               pq_vector *vector, pq_error *err)
{
    uint64_t *validity;
    PQ_ARENA_NEW(validity, arena, pq_bit_words(count), err);
    size_t valid = 0;
    for (size_t i = 0; i < count; i++) {
        bool has_value = cells[i].kind != PQ_CELL_NULL;
        validity[i / 64] |= (uint64_t)has_value << (i % 64);
        valid += has_value;
    }
    vector->validity = valid == count ? NULL : validity;
    return PQ_OK;
}

static size_t opened_count(const pq_converter *converter)
{
    return converter->members.size / sizeof(pq_json_member);
}

static pq_status convert_struct(pq_converter *converter, const pq_shape *shape,
                                const pq_cell *cells, size_t count, pq_vector *vector,
                                pq_error *err)
{
    pq_cell **columns;
    pq_vector *children;
    PQ_ARENA_ARRAY(columns, converter->arena, shape->member_count, err);
    PQ_ARENA_ARRAY(children, converter->arena, shape->member_count, err);
    for (size_t i = 0; i < shape->member_count; i++)
        PQ_TRY(pq_cells_new(cells, count, converter->arena, &columns[i], err));
    for (size_t place = 0; place < count; place++) {
        if (cells[place].kind == PQ_CELL_NULL) continue;
        converter->members.size = 0;
        PQ_TRY(pq_json_open(&cells[place], &converter->members, converter->arena, err));
        if (!converter->members.size) continue;
        PQ_TRY(pq_convert_scatter(converter, shape, (const pq_json_member *)converter->members.data,
                                  opened_count(converter), columns, place, err));
    }
    for (size_t i = 0; i < shape->member_count; i++)
        PQ_TRY(pq_convert(converter, shape->members[i], columns[i], count, vector->validity,
                          &children[i], err));
    vector->children = children;
    return PQ_OK;
}

static pq_status convert_list(pq_converter *converter, const pq_shape *shape, const pq_cell *cells,
                              size_t count, pq_vector *vector, pq_error *err)
{
    pq_span *spans;
    PQ_ARENA_ARRAY(spans, converter->arena, count, err);
    converter->members.size = 0;
    for (size_t i = 0; i < count; i++) {
        spans[i].offset = (uint32_t)opened_count(converter);
        if (cells[i].kind != PQ_CELL_NULL)
            PQ_TRY(pq_json_open(&cells[i], &converter->members, converter->arena, err));
        spans[i].length = (uint32_t)opened_count(converter) - spans[i].offset;
    }

    bool is_map = shape->type->id == PQ_TYPE_MAP;
    size_t total = opened_count(converter);
    const pq_json_member *members = (const pq_json_member *)converter->members.data;
    pq_cell *keys, *values;
    pq_vector *children;
    PQ_ARENA_ARRAY(keys, converter->arena, is_map ? total : 0, err);
    PQ_ARENA_ARRAY(values, converter->arena, total, err);
    PQ_ARENA_NEW(children, converter->arena, 3, err);
    for (size_t i = 0; i < total; i++) values[i] = members[i].value;
    for (size_t i = 0; is_map && i < total; i++) keys[i] = members[i].key;
    vector->values = spans;
    vector->entry_count = (uint32_t)total;
    vector->children = children;
    if (!is_map) return pq_convert(converter, shape->element, values, total, NULL, children, err);

    const pq_type *entry = shape->type->fields->type;
    pq_shape key = {.name = shape->name,
                    .type = entry->fields->type,
                    .reading = {.marks = PQ_ANY_MARK, .orders = PQ_ANY_DATE_ORDER},
                    .declared = true,
                    .required = true};
    if (pq_type_is_nested(key.type))
        return PQ_FAIL(err, PQ_USAGE, "a JSON key cannot be read as %s",
                       pq_type_label(key.type).text);
    children[0] = (pq_vector){.type = entry, .children = children + 1};
    PQ_TRY(pq_convert(converter, &key, keys, total, NULL, &children[1], err));
    return pq_convert(converter, shape->element, values, total, NULL, &children[2], err);
}

pq_status pq_convert(pq_converter *converter, const pq_shape *shape, pq_cell *cells, size_t count,
                     const uint64_t *present, pq_vector *vector, pq_error *err)
{
    pq_type_id id = shape->type->id;
    *vector = (pq_vector){.type = shape->type};
    if (pq_type_is_nested(shape->type)) {
        PQ_TRY(check_kinds(converter, shape, id == PQ_TYPE_LIST ? PQ_CELL_LIST : PQ_CELL_OBJECT,
                           cells, count, err));
        PQ_TRY(find_validity(cells, count, converter->arena, vector, err));
        PQ_TRY((id == PQ_TYPE_STRUCT ? convert_struct : convert_list)(converter, shape, cells,
                                                                      count, vector, err));
    } else {
        PQ_TRY(pq_convert_leaf(converter, shape, cells, count, vector, err));
    }
    for (size_t i = 0; shape->required && vector->validity && i < count; i++) {
        if (pq_bit_get(vector->validity, i) || (present && !pq_bit_get(present, i))) continue;
        pq_error_set(err, PQ_BAD_DATA, "there is no value, but it is declared NOT NULL");
        PQ_TRY(pq_convert_fault(converter, shape, &cells[i], err));
    }
    return PQ_OK;
}
