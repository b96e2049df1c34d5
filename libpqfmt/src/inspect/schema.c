/* `schema`: the tree of fields. For a dataset, it is the files' merged schema. */
#include "inspect/inspection.h"
#include "inspect/wording.h"

typedef struct {
    const pq_field *field;
    const char *path;
    int depth;
    bool is_partition;
    /* For a single file; else NULL. */
    const pq_schema *schema;
    const pq_node *node;
} place;

static pq_status report_children(pq_inspection *inspection, const place *parent, pq_error *err);

static pq_status report_field(pq_inspection *inspection, const place *at, pq_error *err)
{
    static const pq_leaf no_leaf;
    const pq_field *field = at->field;
    bool is_stored = at->node && !pq_type_is_nested(field->type);
    const pq_leaf *leaf = is_stored ? &at->schema->leaves[at->node->first_leaf] : &no_leaf;
    const char *name = at->path;
    if (inspection->options->print.format == PQ_PRINT_TABLE)
        PQ_TRY(pq_arena_printf(&inspection->scratch, &name, err, "%*s%s", 2 * at->depth, "",
                               field->name));
    pq_label type = pq_stored_type_label(field->type);
    pq_label physical = pq_physical_label(leaf);
    PQ_TRY(pq_report_row(
        &inspection->report,
        PQ_CELLS(cell_text("name", name), cell_text("type", type.text),
                 cell_flag("nullable", field->nullable),
                 cell_if(is_stored, cell_text("physical", physical.text)),
                 cell_if(field->has_id, cell_number("field_id", field->id)),
                 cell_shown_if(at->is_partition, cell_flag("partition", at->is_partition)),
                 cell_shown_if(false, cell_number("depth", at->depth)),
                 cell_shown_if(false, cell_if(is_stored,
                                              cell_number("max_definition", leaf->max_definition))),
                 cell_shown_if(false, cell_if(is_stored, cell_number("max_repetition",
                                                                     leaf->max_repetition)))),
        err));
    return report_children(inspection, at, err);
}

static bool has_wanted_leaf(const pq_inspection *inspection, const pq_node *node)
{
    return memchr(inspection->is_wanted + node->first_leaf, true, node->leaf_count) != NULL;
}

static pq_status report_children(pq_inspection *inspection, const place *parent, pq_error *err)
{
    const pq_type *type = parent->field->type;
    for (size_t i = 0; i < type->field_count; i++) {
        place child = {.field = &type->fields[i],
                       .depth = parent->depth + 1,
                       .schema = parent->schema,
                       .node = parent->node ? &parent->node->children[i] : NULL};
        if (child.node && !has_wanted_leaf(inspection, child.node)) continue;
        pq_arena_mark mark = pq_arena_save(&inspection->scratch);
        PQ_TRY(pq_arena_printf(&inspection->scratch, &child.path, err, "%s%s%s", parent->path,
                               child.depth ? "." : "", child.field->name));
        PQ_TRY(report_field(inspection, &child, err));
        pq_arena_restore(&inspection->scratch, mark);
    }
    return PQ_OK;
}

static pq_status report_file(pq_inspection *inspection, void *self, const pq_file *file,
                             pq_error *err)
{
    (void)self;
    const pq_node *root = &file->schema.root;
    place top = {root->field, "", -1, .schema = &file->schema, .node = root};
    return report_children(inspection, &top, err);
}

static pq_status report_dataset(pq_inspection *inspection, const pq_dataset *dataset, pq_error *err)
{
    const pq_type *schema = pq_dataset_schema(dataset);
    size_t *columns;
    size_t count;
    PQ_TRY(pq_inspection_choose_columns(inspection, schema, &columns, &count, err));
    for (size_t i = 0; i < count; i++) {
        const pq_field *field = &schema->fields[columns[i]];
        place column = {field, field->name,
                        .is_partition = pq_dataset_partition_of(dataset, columns[i]) != SIZE_MAX};
        PQ_TRY(report_field(inspection, &column, err));
    }
    return PQ_OK;
}

pq_status pq_report_schema(pq_inspection *inspection, void *self, pq_error *err)
{
    static const pq_visitor visitor = {.file = report_file};
    PQ_TRY(pq_report_table(&inspection->report, NULL, true, err));
    if (inspection->listing.file_count == 1 && inspection->listing.partition_count == 0)
        return pq_inspection_visit(inspection, &visitor, self, err);
    pq_dataset *dataset;
    PQ_TRY(pq_inspection_open_dataset(inspection, &dataset, err));
    pq_status status = report_dataset(inspection, dataset, err);
    pq_dataset_release(dataset);
    return status;
}
