#include "format/schema.h"

#include <glib.h>

#include "base/suggest.h"
#include "format/annotation.h"

/* Elements to types */

typedef struct {
    pq_schema_element_list elements;
    size_t next;
    pq_arena *arena;
    pq_schema *schema;
    pq_bytes path[PQ_MAX_SCHEMA_DEPTH];
    size_t depth; /* After a failure, the path is that of the faulty element. */
} schema_reader;

/* What a field inherits: where it has a slot, and the level at which its parent is not NULL. */
typedef struct {
    int slot, defined, repetition;
} levels;

static levels inside_list(int list_defined, int list_repetition)
{
    return (levels){list_defined + 1, list_defined + 1, list_repetition + 1};
}

static pq_status read_field(schema_reader *reader, levels outer, pq_field *field, pq_node *node,
                            pq_error *err);
static pq_status read_value(schema_reader *reader, const pq_schema_element *element, levels at,
                            pq_field *field, pq_node *node, pq_error *err);

static pq_status enter(schema_reader *reader, const pq_schema_element **element, pq_error *err)
{
    if (reader->next == reader->elements.count)
        return PQ_FAIL(err, PQ_BAD_DATA, "the schema ends before all its fields are given");
    if (reader->depth == PQ_MAX_SCHEMA_DEPTH) {
        reader->depth = 1;
        return PQ_FAIL(err, PQ_LIMIT, "it is nested deeper than the limit of %d levels",
                       PQ_MAX_SCHEMA_DEPTH);
    }
    *element = &reader->elements.items[reader->next++];
    pq_bytes name = (*element)->name;
    PQ_TRY(pq_arena_copy(reader->arena, name, &reader->path[reader->depth], err));
    reader->depth++;
    if (name.size && memchr(name.data, 0, name.size))
        return PQ_FAIL(err, PQ_UNSUPPORTED, "a name with a NUL byte in it is not supported");
    if ((uint32_t)(*element)->repetition_type > PQ_REPEATED)
        return PQ_FAIL(err, PQ_BAD_DATA, "its repetition is %d", (*element)->repetition_type);
    return PQ_OK;
}

static pq_status join_path(const schema_reader *reader, const char **name, pq_error *err)
{
    *name = (const char *)reader->path[0].data;
    if (reader->depth == 1) return PQ_OK;
    size_t size = 1;
    for (size_t i = 0; i < reader->depth; i++) size += reader->path[i].size + 1;
    char *end;
    PQ_ARENA_ARRAY(end, reader->arena, size, err);
    *name = end;
    for (size_t i = 0; i < reader->depth; i++) {
        if (i) *end++ = '.';
        end = mempcpy(end, reader->path[i].data, reader->path[i].size);
    }
    *end = 0;
    return PQ_OK;
}

static pq_status add_leaf(schema_reader *reader, const pq_schema_element *element,
                          const pq_type *type, levels at, pq_error *err)
{
    static const uint8_t widths[] = {0, 4, 8, 12, 4, 8, 0};
    pq_leaf *leaf = &reader->schema->leaves[reader->schema->leaf_count++];
    *leaf = (pq_leaf){
        .type = type,
        .physical = (pq_physical)element->type,
        .width = element->type == PQ_PHYSICAL_FIXED ? (size_t)element->type_length
                                                    : widths[element->type],
        .path.count = reader->depth,
        .max_definition = at.defined,
        .max_repetition = at.repetition,
    };
    PQ_ARENA_ARRAY(leaf->path.items, reader->arena, reader->depth, err);
    memcpy(leaf->path.items, reader->path, reader->depth * sizeof(pq_bytes));
    return join_path(reader, &leaf->name, err);
}

/* Starts a node of a new type. End it with close_node. */
static pq_status open_node(schema_reader *reader, levels at, pq_field *field, pq_node *node,
                           pq_type **type, pq_error *err)
{
    PQ_ARENA_NEW(*type, reader->arena, 1, err);
    field->type = *type;
    *node = (pq_node){.field = field,
                      .slot_level = at.slot,
                      .defined_level = at.defined,
                      .slot_repetition = at.repetition,
                      .first_leaf = reader->schema->leaf_count};
    return PQ_OK;
}

static void close_node(const schema_reader *reader, pq_node *node)
{
    node->leaf_count = reader->schema->leaf_count - node->first_leaf;
}

typedef struct {
    pq_field *fields;
    pq_node *nodes;
} children;

static pq_status add_children(schema_reader *reader, size_t count, pq_type *type, pq_node *node,
                              children *added, pq_error *err)
{
    PQ_ARENA_NEW(added->fields, reader->arena, count, err);
    PQ_ARENA_NEW(added->nodes, reader->arena, count, err);
    type->fields = added->fields;
    type->field_count = count;
    node->children = added->nodes;
    return PQ_OK;
}

static pq_status read_struct(schema_reader *reader, const pq_schema_element *group, levels at,
                             pq_type *type, pq_node *node, children *added, pq_error *err)
{
    if ((uint32_t)group->num_children > reader->elements.count - reader->next)
        return PQ_FAIL(err, PQ_BAD_DATA, "the schema ends before all its fields are given");
    if (group->num_children == 0 && reader->depth)
        return PQ_FAIL(err, PQ_UNSUPPORTED, "a group without fields is not supported");
    type->id = PQ_TYPE_STRUCT;
    PQ_TRY(add_children(reader, (size_t)group->num_children, type, node, added, err));
    for (size_t i = 0; i < type->field_count; i++)
        PQ_TRY(read_field(reader, at, &added->fields[i], &added->nodes[i], err));
    return PQ_OK;
}

/* The group's only child if that is repeated, as a list's or a map's must be. */
static const pq_schema_element *repeated_child(const schema_reader *reader,
                                               const pq_schema_element *group)
{
    if (group->num_children != 1 || reader->next == reader->elements.count) return NULL;
    const pq_schema_element *child = &reader->elements.items[reader->next];
    return child->repetition_type == PQ_REPEATED ? child : NULL;
}

/* The specification's rules for lists in older layouts. `repeated` has just been entered. */
static bool is_itself_the_element(const schema_reader *reader, const pq_schema_element *list,
                                  const pq_schema_element *repeated)
{
    if (repeated->num_children != 1 || repeated_child(reader, repeated)) return true;
    pq_bytes name = repeated->name;
    if (pq_bytes_equal(name, pq_bytes_of("array"))) return true;
    if (name.size < list->name.size) return false;
    pq_bytes_skip(&name, list->name.size);
    return pq_bytes_equal(name, pq_bytes_of("_tuple")) &&
           pq_bytes_equal((pq_bytes){repeated->name.data, list->name.size}, list->name);
}

static pq_status read_map_entry(schema_reader *reader, const pq_schema_element *group, levels at,
                                pq_field *field, pq_node *node, pq_error *err)
{
    pq_type *type;
    children pair;
    PQ_TRY(open_node(reader, at, field, node, &type, err));
    PQ_TRY(read_struct(reader, group, at, type, node, &pair, err));
    close_node(reader, node);
    field->name = "key_value";
    for (size_t i = 0; i < type->field_count; i++) pair.fields[i].name = i ? "value" : "key";
    return PQ_OK;
}

static pq_status read_collection(schema_reader *reader, const pq_schema_element *group, levels at,
                                 pq_type *type, pq_node *node, pq_error *err)
{
    children item;
    const pq_schema_element *repeated;
    PQ_TRY(add_children(reader, 1, type, node, &item, err));
    PQ_TRY(enter(reader, &repeated, err));
    levels inner = inside_list(at.defined, at.repetition);
    if (type->id == PQ_TYPE_MAP) {
        PQ_TRY(read_map_entry(reader, repeated, inner, item.fields, item.nodes, err));
    } else if (is_itself_the_element(reader, group, repeated)) {
        *item.fields = (pq_field){
            .name = "element", .has_id = repeated->has_field_id, .id = repeated->field_id};
        PQ_TRY(read_value(reader, repeated, inner, item.fields, item.nodes, err));
    } else {
        PQ_TRY(read_field(reader, inner, item.fields, item.nodes, err));
    }
    reader->depth--;
    return PQ_OK;
}

/* A group whose shape does not bear out its annotation is read as the plain struct that it is. */
static bool is_collection(const schema_reader *reader, const pq_schema_element *group,
                          const pq_type *type)
{
    const pq_schema_element *repeated = repeated_child(reader, group);
    if (!repeated || type->id == PQ_TYPE_STRUCT) return false;
    return type->id == PQ_TYPE_LIST || repeated->num_children == 1 || repeated->num_children == 2;
}

/* Reads an entered element, whose own repetition `at` already counts. */
static pq_status read_value(schema_reader *reader, const pq_schema_element *element, levels at,
                            pq_field *field, pq_node *node, pq_error *err)
{
    pq_type *type;
    children unused;
    PQ_TRY(open_node(reader, at, field, node, &type, err));
    PQ_TRY(pq_annotation_read(element, reader->arena, type, err));
    if (!pq_element_is_group(element))
        PQ_TRY(add_leaf(reader, element, type, at, err));
    else if (is_collection(reader, element, type))
        PQ_TRY(read_collection(reader, element, at, type, node, err));
    else
        PQ_TRY(read_struct(reader, element, at, type, node, &unused, err));
    close_node(reader, node);
    return PQ_OK;
}

/* A repeated field outside a LIST is a list that is never NULL, of elements that never are. */
static pq_status read_bare_list(schema_reader *reader, const pq_schema_element *element, levels at,
                                pq_field *field, pq_node *node, pq_error *err)
{
    pq_type *type;
    children item;
    PQ_TRY(open_node(reader, at, field, node, &type, err));
    type->id = PQ_TYPE_LIST;
    PQ_TRY(add_children(reader, 1, type, node, &item, err));
    item.fields->name = "element";
    PQ_TRY(read_value(reader, element, inside_list(at.defined, at.repetition), item.fields,
                      item.nodes, err));
    close_node(reader, node);
    return PQ_OK;
}

static pq_status read_field(schema_reader *reader, levels outer, pq_field *field, pq_node *node,
                            pq_error *err)
{
    const pq_schema_element *element;
    PQ_TRY(enter(reader, &element, err));
    *field = (pq_field){.name = (const char *)reader->path[reader->depth - 1].data,
                        .nullable = element->repetition_type == PQ_OPTIONAL,
                        .has_id = element->has_field_id,
                        .id = element->field_id};
    outer.defined += field->nullable;
    if (element->repetition_type == PQ_REPEATED)
        PQ_TRY(read_bare_list(reader, element, outer, field, node, err));
    else
        PQ_TRY(read_value(reader, element, outer, field, node, err));
    reader->depth--;
    return PQ_OK;
}

static pq_status read_root(schema_reader *reader, pq_error *err)
{
    pq_schema *schema = reader->schema;
    pq_field *field;
    pq_type *type;
    children columns;
    PQ_ARENA_ARRAY(schema->leaves, reader->arena, reader->elements.count, err);
    PQ_ARENA_NEW(field, reader->arena, 1, err);
    field->name = "";
    PQ_TRY(open_node(reader, (levels){0}, field, &schema->root, &type, err));
    PQ_TRY(read_struct(reader, reader->elements.items, (levels){0}, type, &schema->root, &columns,
                       err));
    close_node(reader, &schema->root);
    schema->type = type;
    if (reader->next == reader->elements.count) return PQ_OK;
    return PQ_FAIL(err, PQ_BAD_DATA, "the schema has fields outside its root");
}

pq_status pq_schema_from_elements(pq_schema_element_list elements, pq_arena *arena,
                                  pq_schema *schema, pq_error *err)
{
    if (elements.count == 0) return PQ_FAIL(err, PQ_BAD_DATA, "the schema is empty");
    *schema = (pq_schema){0};
    schema_reader reader = {.elements = elements, .next = 1, .arena = arena, .schema = schema};
    pq_status status = read_root(&reader, err);
    if (status == PQ_OK || status == PQ_NO_MEMORY || reader.depth == 0) return status;
    const char *name;
    PQ_TRY(join_path(&reader, &name, err));
    pq_error_prefix(err, "column '%.200s'", name);
    return status;
}

/* Types to elements */

typedef struct {
    pq_schema_element_list *elements;
    pq_thrift_encoder *encoder;
    pq_arena *arena;
} schema_writer;

static size_t count_elements(const pq_type *type)
{
    size_t count = type->id == PQ_TYPE_LIST ? 2 : 1;
    for (size_t i = 0; i < type->field_count; i++) count += count_elements(type->fields[i].type);
    return count;
}

static pq_schema_element *add_element(schema_writer *writer, const char *name,
                                      pq_repetition repetition, size_t child_count)
{
    pq_schema_element *element = &writer->elements->items[writer->elements->count++];
    *element = (pq_schema_element){.name = pq_bytes_of(name),
                                   .repetition_type = repetition,
                                   .has_repetition_type = true,
                                   .num_children = (int32_t)child_count,
                                   .has_num_children = child_count > 0};
    return element;
}

static pq_status write_field(schema_writer *writer, pq_field field, pq_error *err);

static pq_status write_map_entry(schema_writer *writer, const pq_type *entry, pq_error *err)
{
    add_element(writer, "key_value", PQ_REPEATED, entry->field_count);
    for (size_t i = 0; i < entry->field_count; i++) {
        pq_field part = entry->fields[i];
        part.name = i ? "value" : "key";
        part.nullable = part.nullable && i > 0;
        PQ_TRY(write_field(writer, part, err));
    }
    return PQ_OK;
}

static pq_status write_field(schema_writer *writer, pq_field field, pq_error *err)
{
    const pq_type *type = field.type;
    if (pq_type_is_nested(type) && type->field_count == 0)
        return PQ_FAIL(err, PQ_UNSUPPORTED,
                       "column '%s': Parquet cannot store a struct without fields", field.name);
    bool nullable = field.nullable || type->id == PQ_TYPE_NULL;
    pq_schema_element *element =
        add_element(writer, field.name, nullable ? PQ_OPTIONAL : PQ_REQUIRED, type->field_count);
    element->has_field_id = field.has_id;
    element->field_id = field.id;
    PQ_TRY(pq_annotation_write(type, writer->encoder, writer->arena, element, err));

    if (type->id == PQ_TYPE_MAP) return write_map_entry(writer, type->fields[0].type, err);
    if (type->id == PQ_TYPE_LIST) add_element(writer, "list", PQ_REPEATED, 1);
    for (size_t i = 0; i < type->field_count; i++) {
        pq_field child = type->fields[i];
        if (type->id == PQ_TYPE_LIST) child.name = "element";
        PQ_TRY(write_field(writer, child, err));
    }
    return PQ_OK;
}

pq_status pq_schema_to_elements(const pq_type *type, pq_arena *arena,
                                pq_schema_element_list *elements, pq_error *err)
{
    schema_writer writer = {.elements = elements, .arena = arena};
    elements->count = 0;
    PQ_ARENA_ARRAY(elements->items, arena, count_elements(type), err);
    pq_schema_element *root = add_element(&writer, "schema", PQ_REQUIRED, type->field_count);
    root->has_repetition_type = false;
    root->has_num_children = true;

    PQ_TRY(pq_thrift_encoder_new(arena->context, &writer.encoder, err));
    pq_status status = PQ_OK;
    for (size_t i = 0; i < type->field_count && status == PQ_OK; i++)
        status = write_field(&writer, type->fields[i], err);
    pq_thrift_encoder_free(writer.encoder);
    return status;
}

/* Finding leaves */

size_t pq_child_towards(const pq_node *node, size_t leaf)
{
    size_t low = 0, high = node->field->type->field_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (node->children[middle].first_leaf <= leaf)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Whether `name` is the leaf's path through the type tree, less lists' and maps' own levels. */
static bool is_short_name(const pq_schema *schema, size_t leaf, const char *name, bool any_case)
{
    GString *path = g_string_new("");
    const pq_node *node = &schema->root;
    while (node->children) {
        bool is_struct = node->field->type->id == PQ_TYPE_STRUCT;
        const pq_node *child = &node->children[pq_child_towards(node, leaf)];
        if (is_struct && node != &schema->root) g_string_append_c(path, '.');
        if (is_struct) g_string_append(path, child->field->name);
        node = child;
    }
    bool matches = any_case ? pq_names_match(path->str, name) : strcmp(path->str, name) == 0;
    g_string_free(path, TRUE);
    return matches;
}

static size_t count_named(const pq_schema *schema, const char *name, bool any_case, bool is_short,
                          size_t *last)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const pq_leaf *leaf = &schema->leaves[i];
        bool matches = is_short   ? leaf->max_repetition && is_short_name(schema, i, name, any_case)
                       : any_case ? pq_names_match(leaf->name, name)
                                  : strcmp(leaf->name, name) == 0;
        if (matches) *last = i;
        count += matches;
    }
    return count;
}

/* A rewrite is told names as its input spells them, and writers call a list's levels many things.
 */
static size_t count_respelled(const pq_schema *schema, const char *name, size_t *last)
{
    g_autoptr(GRegex) inner = g_regex_new(
        "\\.(list\\.(item|element)|bag\\.array(_element)?|array|element|key_value|map)(?=\\.|$)",
        G_REGEX_RAW, 0, NULL);
    g_autofree char *shortened = g_regex_replace_literal(inner, name, -1, 0, "", 0, NULL);
    return count_named(schema, shortened, true, true, last);
}

pq_status pq_schema_find_leaf(const pq_schema *schema, const char *name, size_t *leaf,
                              pq_error *err)
{
    size_t count = 0;
    for (int attempt = 0; attempt < 4 && count == 0; attempt++)
        count = count_named(schema, name, attempt >= 2, attempt % 2, leaf);
    if (count == 0) count = count_respelled(schema, name, leaf);
    if (count == 1) return PQ_OK;
    if (count > 1) return PQ_FAIL(err, PQ_USAGE, "the name '%s' fits %zu columns", name, count);

    pq_suggestion suggestion = {.unknown = name};
    size_t length = strlen(name);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const char *known = schema->leaves[i].name;
        if (strncmp(known, name, length) == 0 && known[length] == '.')
            return PQ_FAIL(err, PQ_USAGE, "'%s' is nested; name a column inside it, such as '%s'",
                           name, known);
        pq_suggestion_offer(&suggestion, known);
    }
    pq_error_set(err, PQ_USAGE, "there is no column '%s'", name);
    pq_suggestion_append(&suggestion, err);
    return PQ_USAGE;
}
