#include "sql/scope.h"

#include <glib.h>

enum { FIRST_CAPACITY = 16 };

/* Equal for any two names that pq_names_match. */
static uint32_t hash_name(const char *name)
{
    bool is_text = g_str_is_ascii(name) || g_utf8_validate(name, -1, NULL);
    uint32_t hash = 0;
    while (*name) {
        bool is_byte = (uint8_t)*name < 0x80 || !is_text;
        uint32_t letter =
            is_byte ? (uint8_t)g_ascii_tolower(*name) : g_unichar_tolower(g_utf8_get_char(name));
        hash = (hash ^ letter) * 0x01000193U;
        name = is_byte ? name + 1 : g_utf8_next_char(name);
    }
    return hash ^ hash >> 15;
}

static pq_status reserve(pq_arena *arena, pq_scope *scope, size_t extra, pq_error *err)
{
    if (scope->count + extra <= scope->capacity) return PQ_OK;
    pq_scope grown = {.count = scope->count, .capacity = FIRST_CAPACITY};
    while (grown.capacity < scope->count + extra) grown.capacity *= 2;
    PQ_ARENA_ARRAY(grown.entries, arena, grown.capacity, err);
    for (size_t i = 0; i < scope->count; i++) grown.entries[i] = scope->entries[i];
    *scope = grown;
    return PQ_OK;
}

pq_status pq_scope_add(pq_arena *arena, pq_scope *scope, const char *table, const char *name,
                       const pq_expr *value, pq_error *err)
{
    PQ_TRY(reserve(arena, scope, 1, err));
    scope->entries[scope->count++] = (pq_scope_entry){table, name, value, false, hash_name(name)};
    return PQ_OK;
}

pq_status pq_scope_extend(pq_arena *arena, pq_scope *scope, const pq_scope *other, pq_error *err)
{
    PQ_TRY(reserve(arena, scope, other->count, err));
    for (size_t i = 0; i < other->count; i++) scope->entries[scope->count++] = other->entries[i];
    return PQ_OK;
}

static pq_status update_index(pq_arena *arena, pq_scope *scope, pq_error *err)
{
    if (!scope->heads) {
        PQ_ARENA_ARRAY(scope->next, arena, scope->capacity, err);
        PQ_ARENA_NEW(scope->heads, arena, scope->capacity, err);
    }
    while (scope->indexed < scope->count) {
        uint32_t *head = &scope->heads[scope->entries[scope->indexed].hash & (scope->capacity - 1)];
        scope->next[scope->indexed] = *head;
        *head = (uint32_t)++scope->indexed;
    }
    return PQ_OK;
}

static pq_status fail_ambiguous(const char *name, const pq_scope_entry *a, const pq_scope_entry *b,
                                pq_error *err)
{
    if (a->table && b->table && !pq_names_match(a->table, b->table))
        return PQ_FAIL(err, PQ_USAGE, "the name '%s' is ambiguous: write %s.%s or %s.%s", name,
                       a->table, a->name, b->table, b->name);
    return PQ_FAIL(err, PQ_USAGE, "the name '%s' is ambiguous: several columns have it", name);
}

pq_status pq_scope_find(pq_arena *arena, pq_scope *scope, const char *table, const char *name,
                        const pq_scope_entry **entry, pq_error *err)
{
    *entry = NULL;
    if (!scope->count) return PQ_OK;
    PQ_TRY(update_index(arena, scope, err));
    uint32_t hash = hash_name(name);
    const pq_scope_entry *rival = NULL;
    bool is_exact = false;
    for (uint32_t at = scope->heads[hash & (scope->capacity - 1)]; at; at = scope->next[at - 1]) {
        const pq_scope_entry *found = &scope->entries[at - 1];
        if (found->hash != hash || !pq_names_match(found->name, name) ||
            !pq_scope_entry_is_of(found, table))
            continue;
        /* Spelling tells apart one table's columns, but not two tables'. */
        if (*entry && found->table != (*entry)->table &&
            !pq_expr_equal(found->value, (*entry)->value))
            return fail_ambiguous(name, found, *entry, err);
        bool found_exact = strcmp(found->name, name) == 0;
        if (!*entry || found_exact > is_exact) {
            *entry = found;
            is_exact = found_exact;
            rival = NULL;
        } else if (found_exact == is_exact && !pq_expr_equal(found->value, (*entry)->value)) {
            rival = found;
        }
    }
    return rival ? fail_ambiguous(name, rival, *entry, err) : PQ_OK;
}
