#include "text/shape.h"

#include <stdlib.h>

#include "base/limits.h"
#include "vector/cast.h"
#include "vector/hash.h"

/* An object inside a column with more keys than this is kept as JSON text. */
enum { MOST_FIELDS = 500 };

static uint32_t *find_slot(const pq_shape *shape, pq_bytes name)
{
    pq_string key = pq_string_of(name.data, name.size);
    size_t mask = 2 * shape->member_room - 1;
    for (size_t at = pq_hash_string(&key) & mask;; at = (at + 1) & mask) {
        uint32_t *slot = &shape->slots[at];
        if (!*slot || pq_bytes_equal(shape->members[*slot - 1]->name, name)) return slot;
    }
}

size_t pq_shape_search(const pq_shape *shape, pq_bytes name)
{
    return shape->member_count ? (size_t)*find_slot(shape, name) - 1 : SIZE_MAX;
}

static pq_status index_members(pq_shape *shape, pq_arena *arena, pq_error *err)
{
    PQ_ARENA_NEW(shape->slots, arena, 2 * shape->member_room, err);
    for (size_t i = 0; i < shape->member_count; i++)
        *find_slot(shape, shape->members[i]->name) = (uint32_t)i + 1;
    return PQ_OK;
}

static pq_status adopt_member(pq_shape *shape, pq_shape *member, pq_arena *arena, pq_error *err)
{
    if (shape->member_count == shape->member_room) {
        pq_shape **members = shape->members;
        shape->member_room = PQ_MAX(2 * shape->member_room, 4U);
        PQ_ARENA_ARRAY(shape->members, arena, shape->member_room, err);
        for (size_t i = 0; i < shape->member_count; i++) shape->members[i] = members[i];
        PQ_TRY(index_members(shape, arena, err));
    }
    shape->members[shape->member_count++] = member;
    *find_slot(shape, member->name) = (uint32_t)shape->member_count;
    return PQ_OK;
}

static pq_status new_shape(pq_bytes name, uint64_t first_seen, pq_arena *arena, pq_shape **shape,
                           pq_error *err)
{
    PQ_ARENA_NEW(*shape, arena, 1, err);
    (*shape)->first_seen = first_seen;
    return pq_arena_copy(arena, name, &(*shape)->name, err);
}

static pq_status need_element(pq_shape *shape, pq_arena *arena, pq_error *err)
{
    return shape->element ? PQ_OK : new_shape(shape->name, 0, arena, &shape->element, err);
}

/* `*member` is NULL if the shape is overfull. */
static pq_status need_member(pq_shape *shape, bool is_root, pq_bytes name, size_t likely,
                             uint64_t seen, pq_arena *arena, pq_shape **member, pq_error *err)
{
    size_t place = pq_shape_find(shape, name, likely);
    *member = place == SIZE_MAX ? NULL : shape->members[place];
    if (*member) return PQ_OK;
    bool has_nul = name.size && memchr(name.data, 0, name.size);
    if (!is_root && (shape->overfull |= shape->member_count == MOST_FIELDS || has_nul))
        return PQ_OK;
    if (has_nul)
        return PQ_FAIL(err, PQ_BAD_DATA, "the key '%s' cannot be a column's name",
                       pq_excerpt_of(name).text);
    if (shape->member_count == PQ_MAX_TEXT_COLUMNS)
        return PQ_FAIL(err, PQ_LIMIT, "there are more than %d columns", PQ_MAX_TEXT_COLUMNS);
    PQ_TRY(new_shape(name, seen, arena, member, err));
    return adopt_member(shape, *member, arena, err);
}

pq_status pq_shape_column(pq_shape *root, pq_bytes name, size_t likely, pq_surveyor *surveyor,
                          pq_shape **column, pq_error *err)
{
    return need_member(root, true, name, likely, surveyor->clock++, surveyor->arena, column, err);
}

pq_status pq_shape_observe(pq_shape *shape, pq_cell value, pq_surveyor *surveyor, pq_error *err)
{
    if (value.kind < PQ_CELL_LIST && pq_evidence_is_final(&shape->evidence)) return PQ_OK;
    if (value.kind == PQ_CELL_ESCAPED) PQ_TRY(pq_json_unescape(&value, surveyor->scratch, err));
    pq_evidence_observe(&shape->evidence, surveyor->conventions, &value, 1);
    if (value.kind < PQ_CELL_LIST || shape->overfull) return PQ_OK;

    /* The buffer is a stack, which moves as deeper values grow it. */
    pq_buffer *stack = &surveyor->members;
    size_t start = stack->size;
    PQ_TRY(pq_json_open(&value, stack, surveyor->scratch, err));
    if (value.kind == PQ_CELL_LIST) PQ_TRY(need_element(shape, surveyor->arena, err));
    for (size_t i = 0; start + i * sizeof(pq_json_member) < stack->size; i++) {
        const pq_json_member *member = (const pq_json_member *)(stack->data + start) + i;
        pq_shape *child = shape->element;
        if (value.kind == PQ_CELL_OBJECT)
            PQ_TRY(need_member(shape, false, pq_cell_bytes(&member->key), i, surveyor->clock++,
                               surveyor->arena, &child, err));
        if (child) PQ_TRY(pq_shape_observe(child, member->value, surveyor, err));
    }
    stack->size = start;
    return PQ_OK;
}

static pq_status merge(pq_shape *shape, bool is_root, const pq_shape *other, pq_arena *arena,
                       pq_error *err)
{
    shape->first_seen = PQ_MIN(shape->first_seen, other->first_seen);
    shape->overfull |= other->overfull;
    pq_evidence_merge(&shape->evidence, &other->evidence);
    if (other->element) {
        PQ_TRY(need_element(shape, arena, err));
        PQ_TRY(merge(shape->element, false, other->element, arena, err));
    }
    for (size_t i = 0; i < other->member_count; i++) {
        const pq_shape *theirs = other->members[i];
        pq_shape *ours;
        PQ_TRY(need_member(shape, is_root, theirs->name, i, theirs->first_seen, arena, &ours, err));
        if (ours) PQ_TRY(merge(ours, false, theirs, arena, err));
    }
    return PQ_OK;
}

pq_status pq_shape_merge(pq_shape *root, const pq_shape *other, pq_arena *arena, pq_error *err)
{
    return merge(root, true, other, arena, err);
}

static pq_status declare_field(pq_shape *shape, const pq_field *field, pq_arena *arena,
                               pq_error *err)
{
    shape->required = !field->nullable;
    return pq_shape_declare(shape, field->type, arena, err);
}

pq_status pq_shape_declare(pq_shape *shape, const pq_type *type, pq_arena *arena, pq_error *err)
{
    const pq_shape seen = *shape;
    shape->type = type;
    shape->declared = true;
    shape->member_count = shape->member_room = 0;
    if (pq_type_storage(type) == PQ_STORAGE_LIST) {
        const pq_field *element =
            type->id == PQ_TYPE_MAP ? &type->fields->type->fields[1] : type->fields;
        PQ_TRY(need_element(shape, arena, err));
        return declare_field(shape->element, element, arena, err);
    }
    for (size_t i = 0; i < type->field_count; i++) {
        pq_bytes name = pq_bytes_of(type->fields[i].name);
        if (pq_shape_search(shape, name) != SIZE_MAX)
            return PQ_FAIL(err, PQ_USAGE, "the name '%s' is given twice", type->fields[i].name);
        size_t place = pq_shape_search(&seen, name);
        pq_shape *member = place == SIZE_MAX ? NULL : seen.members[place];
        if (!member) PQ_TRY(new_shape(name, 0, arena, &member, err));
        member->first_seen = i;
        PQ_TRY(adopt_member(shape, member, arena, err));
        PQ_TRY(declare_field(member, &type->fields[i], arena, err));
    }
    return PQ_OK;
}

typedef struct {
    pq_arena *arena;
    pq_precedent precedent;
    pq_shape_findings *findings;
} settler;

static int by_appearance(const void *a, const void *b)
{
    uint64_t left = (*(pq_shape *const *)a)->first_seen;
    uint64_t right = (*(pq_shape *const *)b)->first_seen;
    return (left > right) - (left < right);
}

static pq_status settle(pq_shape *shape, settler *self, pq_error *err);

static pq_status settle_children(pq_shape *shape, settler *self, pq_type *type, pq_error *err)
{
    bool is_list = pq_type_storage(type) == PQ_STORAGE_LIST;
    if (!is_list && shape->member_count) {
        qsort((void *)shape->members, shape->member_count, sizeof(pq_shape *), by_appearance);
        PQ_TRY(index_members(shape, self->arena, err));
    }
    pq_field *fields;
    type->field_count = is_list ? 1 : shape->member_count;
    PQ_ARENA_ARRAY(fields, self->arena, type->field_count, err);
    type->fields = fields;
    for (size_t i = 0; i < type->field_count; i++) {
        pq_shape *child = is_list ? shape->element : shape->members[i];
        PQ_TRY(settle(child, self, err));
        fields[i] = (pq_field){.name = is_list ? "element" : (const char *)child->name.data,
                               .type = child->type,
                               .nullable = !child->required};
    }
    return PQ_OK;
}

/* A declared column's doubts are raised by the value that has them, with its line. */
static void read_as_declared(pq_shape *shape)
{
    pq_reading *reading = &shape->reading;
    bool is_mixed = reading->type.id == PQ_TYPE_STRING;
    if (is_mixed) reading->marks = PQ_ANY_MARK;
    if (is_mixed) reading->orders = PQ_ANY_DATE_ORDER;
    reading->certainty = PQ_SURE;
    reading->type = *shape->type;
}

static pq_status settle(pq_shape *shape, settler *self, pq_error *err)
{
    pq_shape_findings *findings = self->findings;
    pq_reading *reading = &shape->reading;
    /* A declared node keeps the reading that it first got, whatever is surveyed later. */
    if (!shape->declared || reading->type.id == PQ_TYPE_NULL) {
        *reading = pq_evidence_decide(&shape->evidence, self->precedent);
        if (shape->declared) read_as_declared(shape);
    }
    /* Parquet has no struct without fields. */
    if (!shape->declared && reading->type.id == PQ_TYPE_STRUCT &&
        (shape->overfull || !shape->member_count)) {
        reading->type.id = PQ_TYPE_JSON;
        findings->fragile |= !shape->overfull;
    }
    findings->node_count++;
    findings->fragile |= reading->certainty != PQ_SURE;
    if (!findings->in_doubt && reading->certainty > PQ_LEANING) findings->in_doubt = shape;
    if (!findings->short_years && reading->short_years) findings->short_years = shape;
    if (!findings->fits_format && reading->fits_format) findings->fits_format = shape;
    if (!findings->stand_in && reading->stand_in && !shape->declared) findings->stand_in = shape;
    if (!shape->declared) shape->type = &reading->type;
    return pq_type_is_nested(&reading->type) ? settle_children(shape, self, &reading->type, err)
                                             : PQ_OK;
}

pq_status pq_shape_settle(pq_shape *root, pq_arena *arena, pq_shape_findings *findings,
                          pq_error *err)
{
    settler self = {.arena = arena, .findings = findings};
    *findings = (pq_shape_findings){0};
    for (size_t i = 0; i < root->member_count; i++)
        pq_precedent_add(&self.precedent, &root->members[i]->evidence);
    root->reading.type = (pq_type){.id = PQ_TYPE_STRUCT};
    root->type = &root->reading.type;
    return settle_children(root, &self, &root->reading.type, err);
}

static bool are_akin(const pq_type *inferred, const pq_type *wanted)
{
    if (inferred->id == PQ_TYPE_JSON) return false;
    if (pq_type_is_any_number(inferred) && pq_type_is_any_number(wanted)) return true;
    if (pq_type_is_calendar(inferred) && pq_type_is_calendar(wanted)) return true;
    return wanted->id == PQ_TYPE_STRING && !pq_type_is_nested(inferred);
}

pq_status pq_shape_prefer(pq_shape *shape, const pq_type *type, pq_arena *arena, bool *changed,
                          pq_error *err)
{
    if (shape->declared || pq_type_equal(shape->type, type)) return PQ_OK;
    if (shape->type->id == PQ_TYPE_LIST && type->id == PQ_TYPE_LIST)
        return pq_shape_prefer(shape->element, type->fields->type, arena, changed, err);
    if (shape->type->id == PQ_TYPE_STRUCT && type->id == PQ_TYPE_STRUCT) {
        size_t *partners;
        PQ_TRY(pq_type_pair_fields(type, shape->type, arena, &partners, err));
        for (size_t i = 0; i < shape->member_count; i++)
            if (partners[i] != SIZE_MAX)
                PQ_TRY(pq_shape_prefer(shape->members[i], type->fields[partners[i]].type, arena,
                                       changed, err));
        return PQ_OK;
    }
    if (!pq_evidence_is_empty(&shape->evidence) && !are_akin(shape->type, type)) return PQ_OK;
    *changed = true;
    shape->reading = (pq_reading){0};
    return pq_shape_declare(shape, type, arena, err);
}
