#include "inspect/wording.h"

#include <glib.h>

#include "format/annotation.h"

pq_cell pq_brief_cell(const char *name, const pq_type *type, bool is_known, pq_value value)
{
    pq_cell cell = cell_if(is_known, cell_value(name, type, value));
    cell.is_brief = true;
    return cell;
}

pq_cell pq_plain_cell(const char *name, const pq_leaf *leaf, pq_bytes plain, uint8_t *room)
{
    pq_value value;
    if (plain.data && pq_plain_to_value(leaf, plain, room, &value))
        return pq_brief_cell(name, leaf->type, true, value);
    return pq_brief_cell(name, pq_type_of(PQ_TYPE_BINARY), plain.size > 0,
                         (pq_value){.bytes = plain});
}

pq_status pq_join(pq_arena *arena, const char **list, const char *item, pq_error *err)
{
    return pq_arena_printf(arena, list, err, "%s%s%s", *list ? *list : "", *list ? ", " : "", item);
}

pq_status pq_join_names(uint32_t bits, const char *(*name_of)(int32_t), pq_arena *arena,
                        const char **text, pq_error *err)
{
    *text = NULL;
    for (; bits; bits &= bits - 1) PQ_TRY(pq_join(arena, text, name_of(__builtin_ctz(bits)), err));
    return PQ_OK;
}

pq_status pq_describe_sorting(const pq_file *file, size_t row_group, pq_arena *arena,
                              const char **text, pq_error *err)
{
    const size_t most_shown = 32;
    const pq_row_group *group = &file->metadata.row_groups.items[row_group];
    *text = NULL;
    for (size_t i = 0; i < PQ_MIN(group->sorting_columns.count, most_shown); i++) {
        pq_sorting_column key = group->sorting_columns.items[i];
        bool exists = (uint32_t)key.column_idx < file->schema.leaf_count;
        const char *item;
        PQ_TRY(pq_arena_printf(arena, &item, err, "%s%s",
                               exists ? file->schema.leaves[key.column_idx].name : "(no column)",
                               key.descending ? " DESC" : ""));
        PQ_TRY(pq_join(arena, text, item, err));
    }
    return PQ_OK;
}

pq_label pq_stored_type_label(const pq_type *type)
{
    pq_label plain = pq_type_label(type);
    if (!type->annotation.size) return plain;
    pq_label label;
    g_snprintf(label.text, sizeof label.text, "%s (%s)", plain.text,
               pq_annotation_name(type->annotation));
    return label;
}

pq_label pq_physical_label(const pq_leaf *leaf)
{
    pq_label label;
    g_snprintf(label.text, sizeof label.text,
               leaf->physical == PQ_PHYSICAL_FIXED ? "%s(%zu)" : "%s",
               pq_physical_name(leaf->physical), leaf->width);
    return label;
}
