#include "dataset/field_ids.h"

#include <string.h>

enum { NO_COLUMN = INT32_MIN };

/* Fields mostly come in the same order, so the search starts at the same place. */
static const pq_field *find_name(const pq_type *names, const char *name, size_t place)
{
    for (size_t i = 0; i < names->field_count; i++) {
        const pq_field *field = &names->fields[(place + i) % names->field_count];
        if (strcmp(field->name, name) == 0) return field;
    }
    return NULL;
}

void pq_assign_field_ids(const pq_type *type, const pq_type *names, bool replace)
{
    const pq_type *parent = type->id == PQ_TYPE_MAP ? type->fields[0].type : type;
    for (size_t i = 0; i < parent->field_count; i++) {
        pq_field *field = (pq_field *)&parent->fields[i];
        const pq_field *named = i < names->field_count ? &names->fields[i] : NULL;
        if (type->id == PQ_TYPE_STRUCT) {
            named = find_name(names, field->name, i);
            if (replace || !field->has_id) field->id = named ? named->id : NO_COLUMN;
            field->has_id = true;
        }
        if (named) pq_assign_field_ids(field->type, named->type, replace);
    }
}

bool pq_complete_field_ids(const pq_type *type)
{
    const pq_type *parent = type->id == PQ_TYPE_MAP ? type->fields[0].type : type;
    bool is_struct = type->id == PQ_TYPE_STRUCT, has_ids = !is_struct || !parent->field_count;
    for (size_t i = 0; i < parent->field_count; i++) {
        pq_field *field = (pq_field *)&parent->fields[i];
        has_ids |= field->has_id;
        if (is_struct && !field->has_id) {
            field->id = NO_COLUMN;
            field->has_id = true;
        }
        if (field->id != NO_COLUMN && !pq_complete_field_ids(field->type)) return false;
    }
    return has_ids;
}
