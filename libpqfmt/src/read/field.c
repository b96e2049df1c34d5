#include "read/field.h"

#include "read/assembly.h"
#include "vector/cast.h"

typedef struct leaf_reader {
    size_t leaf;
    pq_cursor *cursor;
    pq_entries entries;
    struct leaf_reader *next;
} leaf_reader;

/* One field of the type to yield. */
typedef struct part {
    const pq_type *type;
    const pq_node *node; /* NULL if the file lacks it. */
    struct part *children;
    leaf_reader *levels; /* Its own leaf or, if it is nested, any below it. */
} part;

struct pq_field_reader {
    pq_arena arena; /* Holds the reader too. */
    const pq_file *file;
    pq_read_workspace *workspace;
    part root;
    leaf_reader *leaves;
    size_t row_group;
    bool is_open;
};

static pq_status add_leaf(pq_field_reader *reader, part *self, pq_error *err)
{
    PQ_ARENA_ARRAY(self->levels, &reader->arena, 1, err);
    *self->levels = (leaf_reader){.leaf = self->node->first_leaf, .next = reader->leaves};
    reader->leaves = self->levels;
    return pq_cursor_new(reader->workspace, &self->levels->cursor, err);
}

static pq_status plan_part(pq_field_reader *reader, const pq_node *node, const pq_type *type,
                           part *self, pq_error *err)
{
    *self = (part){.type = type, .node = node};
    const pq_type *stored = node ? node->field->type : NULL;
    if (stored && stored->id != type->id &&
        (pq_type_is_nested(stored) || pq_type_is_nested(type))) {
        if (stored->id != PQ_TYPE_NULL)
            return PQ_FAIL(err, PQ_BAD_DATA, "%s: '%s' is %s here, but %s in its table",
                           reader->file->name, node->field->name, pq_type_label(stored).text,
                           pq_type_label(type).text);
        self->node = NULL;
    }
    if (!self->node) return PQ_OK;
    if (pq_type_is_nested(type)) {
        size_t *partners;
        PQ_TRY(pq_type_pair_fields(node->field->type, type, &reader->arena, &partners, err));
        PQ_ARENA_ARRAY(self->children, &reader->arena, type->field_count, err);
        for (size_t i = 0; i < type->field_count; i++) {
            const pq_node *child = partners[i] == SIZE_MAX ? NULL : &node->children[partners[i]];
            PQ_TRY(plan_part(reader, child, type->fields[i].type, &self->children[i], err));
            if (!self->levels) self->levels = self->children[i].levels;
        }
    }
    return self->levels ? PQ_OK : add_leaf(reader, self, err);
}

pq_status pq_field_reader_new(const pq_file *file, const pq_node *node, const pq_type *type,
                              pq_read_workspace *workspace, pq_field_reader **reader, pq_error *err)
{
    pq_arena arena = {.context = file->context};
    pq_field_reader *made;
    PQ_ARENA_ARRAY(made, &arena, 1, err);
    *made = (pq_field_reader){.arena = arena, .file = file, .workspace = workspace};
    pq_status status = plan_part(made, node, type, &made->root, err);
    if (status != PQ_OK) pq_field_reader_free(made);
    *reader = status == PQ_OK ? made : NULL;
    return status;
}

void pq_field_reader_free(pq_field_reader *reader)
{
    if (!reader) return;
    for (leaf_reader *leaf = reader->leaves; leaf; leaf = leaf->next) pq_cursor_free(leaf->cursor);
    pq_arena_free(&reader->arena);
}

void pq_field_reader_open(pq_field_reader *reader, size_t row_group)
{
    reader->row_group = row_group;
    reader->is_open = false;
}

pq_status pq_field_reader_cursor(pq_field_reader *reader, pq_cursor **cursor, pq_error *err)
{
    for (leaf_reader *leaf = reader->leaves; leaf && !reader->is_open; leaf = leaf->next)
        PQ_TRY(pq_cursor_open(leaf->cursor, reader->file, reader->row_group, leaf->leaf, err));
    reader->is_open = true;
    bool is_leaf = reader->root.node && !reader->root.children;
    *cursor = is_leaf ? reader->root.levels->cursor : NULL;
    return PQ_OK;
}

pq_status pq_field_reader_visit(pq_field_reader *reader, pq_cursor_visitor *visit, void *user,
                                pq_error *err)
{
    pq_cursor *only;
    PQ_TRY(pq_field_reader_cursor(reader, &only, err));
    for (leaf_reader *leaf = reader->leaves; leaf; leaf = leaf->next)
        PQ_TRY(visit(user, leaf->cursor, err));
    return PQ_OK;
}

static pq_status widen(const pq_cursor *cursor, const pq_type *type, size_t count, pq_arena *arena,
                       pq_vector *vector, pq_error *err)
{
    if (vector->type == type) return PQ_OK;
    if (pq_type_equal(vector->type, type)) {
        vector->type = type;
        return PQ_OK;
    }
    return pq_chunk_blame(pq_cursor_chunk(cursor),
                          pq_vector_cast(vector, count, type, PQ_CAST_STRICT, arena, vector, err),
                          err);
}

static pq_status make_nulls(const pq_type *type, size_t count, pq_arena *arena, pq_vector *vector,
                            pq_error *err)
{
    return pq_vector_constant(type, &(pq_value){.is_null = true}, count, arena, vector, err);
}

static pq_status assemble(const part *self, size_t count, pq_arena *arena, pq_vector *vector,
                          pq_error *err)
{
    if (!self->node) {
        PQ_TRY(make_nulls(self->type, count, arena, vector, err));
        return pq_vector_flatten(vector, count, arena, vector, err);
    }
    const pq_cursor *cursor = self->levels->cursor;
    const pq_entries *entries = &self->levels->entries;
    *vector = (pq_vector){.type = self->type};
    PQ_TRY(pq_chunk_blame(pq_cursor_chunk(cursor),
                          pq_assemble_shape(self->node, entries, count, arena, vector, err), err));
    if (!self->children) {
        PQ_TRY(pq_vector_spread(&entries->values, entries->value_count, vector->validity, count,
                                arena, vector, err));
        PQ_TRY(widen(cursor, self->type, count, arena, vector, err));
        return pq_vector_flatten(vector, count, arena, vector, err);
    }
    pq_vector *children;
    PQ_ARENA_ARRAY(children, arena, self->type->field_count, err);
    vector->children = children;
    size_t child_count = self->type->id == PQ_TYPE_STRUCT ? count : vector->entry_count;
    for (size_t i = 0; i < self->type->field_count; i++)
        PQ_TRY(assemble(&self->children[i], child_count, arena, &children[i], err));
    return PQ_OK;
}

/* Levels can only be read in order, so this assembles every row from the first wanted one to the
 * last. Choosing among them afterwards copies no list's elements. */
static pq_status read_nested(pq_field_reader *reader, uint64_t first_row, pq_selection rows,
                             pq_arena *arena, pq_vector *vector, pq_error *err)
{
    size_t skipped = pq_selection_row(rows, 0);
    size_t span = pq_selection_row(rows, rows.count - 1) + 1 - skipped;
    for (leaf_reader *leaf = reader->leaves; leaf; leaf = leaf->next)
        PQ_TRY(pq_cursor_read_entries(leaf->cursor, first_row + skipped, span, arena,
                                      &leaf->entries, err));
    PQ_TRY(assemble(&reader->root, span, arena, vector, err));
    if (span == rows.count) return PQ_OK;
    uint32_t *chosen;
    PQ_ARENA_ARRAY(chosen, arena, rows.count, err);
    for (size_t i = 0; i < rows.count; i++)
        chosen[i] = (uint32_t)(pq_selection_row(rows, i) - skipped);
    return pq_vector_take(vector, chosen, rows.count, arena, vector, err);
}

pq_status pq_field_read(pq_field_reader *reader, uint64_t first_row, pq_selection rows,
                        pq_arena *arena, pq_vector *vector, pq_error *err)
{
    if (!reader->root.node) return make_nulls(reader->root.type, rows.count, arena, vector, err);
    pq_cursor *cursor;
    PQ_TRY(pq_field_reader_cursor(reader, &cursor, err));
    if (!cursor) return read_nested(reader, first_row, rows, arena, vector, err);
    PQ_TRY(pq_cursor_read(cursor, first_row, rows, arena, vector, err));
    return widen(cursor, reader->root.type, rows.count, arena, vector, err);
}
