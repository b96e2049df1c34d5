#include "advise/proposal.h"

#include <glib.h>

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"

bool pq_name_set_has(pq_name_set set, const char *name)
{
    for (size_t i = 0; i < set.count; i++)
        if (strcmp(set.items[i], name) == 0) return true;
    return false;
}

pq_status pq_name_set_add(pq_name_set *set, const char *name, pq_arena *arena, pq_error *err)
{
    if (pq_name_set_has(*set, name)) return PQ_OK;
    bool is_full = (set->count & (set->count - 1)) == 0;
    if (is_full) {
        const char **items;
        PQ_ARENA_ARRAY(items, arena, 2 * set->count + 1, err);
        for (size_t i = 0; i < set->count; i++) items[i] = set->items[i];
        set->items = items;
    }
    set->items[set->count++] = name;
    return PQ_OK;
}

static bool is_made_of(const char *text, const char *characters)
{
    return text[0] && !text[strspn(text, characters)];
}

static void append_word(GString *command, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(command, "%s%s", command->len ? " " : "",
                           is_made_of(word, WORD_CHARACTERS "/,=+") ? word : quoted);
}

/* A path that starts with a dash would be taken for an option. */
static void append_path(GString *command, const char *path)
{
    g_autofree char *safe = g_strconcat(path[0] == '-' && path[1] ? "./" : "", path, NULL);
    append_word(command, safe);
}

/* Names are quoted twice: for pqwrite's lists, and then for the shell. */
static void append_list(GString *command, const char *option, const char *const *names,
                        size_t count)
{
    if (count == 0) return;
    g_autoptr(GString) list = g_string_new("");
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GString) name = g_string_new(names[i]);
        bool is_plain = is_made_of(names[i], WORD_CHARACTERS) && strcmp(names[i], "none") != 0 &&
                        names[i][0] != '-';
        g_string_replace(name, "\"", "\"\"", 0);
        g_string_append_printf(list, is_plain ? "%s%s" : "%s\"%s\"", i ? "," : "", name->str);
    }
    append_word(command, option);
    append_word(command, list->str);
}

static void append_options(GString *command, const pq_proposal *proposal)
{
    const pq_proposed_order *order = &proposal->order;
    if (proposal->remedy == PQ_REWRITE)
        append_list(command, "--partition-by", proposal->partitions.items,
                    proposal->partitions.count);
    append_list(command, order->is_zorder ? "--zorder" : "--sort", order->keys, order->key_count);
    append_list(command, "--bloom", proposal->blooms.items, proposal->blooms.count);
    if (proposal->drops_blooms && proposal->blooms.count == 0) {
        append_word(command, "--bloom");
        append_word(command, "none");
    }
}

pq_status pq_proposal_options(const pq_proposal *proposal, pq_arena *arena, const char **text,
                              pq_error *err)
{
    g_autoptr(GString) options = g_string_new("");
    append_options(options, proposal);
    return pq_arena_printf(arena, text, err, "%s", options->str);
}

/* A new name beside the input, or in the working directory for several inputs or a glob. */
static char *name_output(const pq_inspection *inspection, bool is_directory)
{
    const char *const *paths = inspection->options->paths;
    const char *extension = is_directory ? "/" : ".parquet";
    if (paths[1] || !g_file_test(paths[0], G_FILE_TEST_EXISTS))
        return g_strconcat("tuned", extension, NULL);
    g_autofree char *name = g_path_get_basename(paths[0]);
    g_autofree char *stem =
        name[0] == '.' ? g_canonicalize_filename(paths[0], NULL) : g_strdup(paths[0]);
    size_t length = strlen(stem);
    while (length > 1 && stem[length - 1] == '/') length--;
    if (g_str_has_suffix(stem, ".parquet")) length -= strlen(".parquet");
    return g_strdup_printf("%.*s-tuned%s", (int)length, stem, extension);
}

pq_status pq_proposal_command(const pq_proposal *proposal, pq_inspection *inspection,
                              const char **command, pq_error *err)
{
    *command = NULL;
    if (proposal->remedy == PQ_DO_NOTHING) return PQ_OK;
    const char *const *paths = inspection->options->paths;
    bool reads_directory = !paths[1] && g_file_test(paths[0], G_FILE_TEST_IS_DIR);
    bool reads_file = !paths[1] && g_file_test(paths[0], G_FILE_TEST_IS_REGULAR);
    pq_proposal fitted = *proposal;
    if (!reads_directory && !(reads_file && fitted.remedy == PQ_ADD_INDEXES))
        fitted.remedy = PQ_REWRITE;

    g_autoptr(GString) text = g_string_new("pqwrite");
    for (; *paths; paths++) append_path(text, *paths);
    if (fitted.remedy != PQ_COMPACT) {
        g_autofree char *output =
            name_output(inspection, reads_directory || fitted.partitions.count);
        append_word(text, "-o");
        append_path(text, output);
    }
    if (fitted.remedy != PQ_REWRITE)
        append_word(text, fitted.remedy == PQ_COMPACT ? "--compact" : "--index-only");
    append_options(text, &fitted);
    return pq_arena_printf(&inspection->arena, command, err, "%s", text->str);
}

pq_status pq_proposal_apply(const pq_proposal *proposal, pq_layout *layout, pq_error *err)
{
    const pq_proposed_order *order = &proposal->order;
    for (size_t i = 0; i < order->key_count; i++)
        PQ_TRY(order->is_zorder ? pq_layout_add_zorder_key(layout, order->keys[i], err)
                                : pq_layout_add_sort_key(layout, order->keys[i], false, err));
    for (size_t i = 0; i < proposal->blooms.count; i++)
        PQ_TRY(pq_layout_add_bloom(layout, proposal->blooms.items[i], 0, 0, err));
    for (size_t i = 0; i < proposal->partitions.count; i++)
        PQ_TRY(pq_layout_add_partition_key(layout, proposal->partitions.items[i], err));
    return PQ_OK;
}
