/* The names that a FROM clause or a select list brings into view. */
#ifndef PQ_SQL_SCOPE_H
#define PQ_SQL_SCOPE_H

#include "plan/expr.h"

typedef struct {
    const char *table; /* NULL if the name cannot be qualified. */
    const char *name;
    const pq_expr *value;
    bool hidden; /* USING has merged it, so only a qualified name finds it. */
    uint32_t hash;
} pq_scope_entry;

/* Starts as `{0}`. */
typedef struct {
    pq_scope_entry *entries;
    size_t count, capacity;
    /* Hash chains, of positions plus one, over the entries that lookups have met so far. */
    uint32_t *heads, *next;
    size_t indexed;
} pq_scope;

pq_status pq_scope_add(pq_arena *arena, pq_scope *scope, const char *table, const char *name,
                       const pq_expr *value, pq_error *err);
pq_status pq_scope_extend(pq_arena *arena, pq_scope *scope, const pq_scope *other, pq_error *err);

/* Finds the exact spelling, or else the only one that differs in case. `table` may be NULL. If
 * there is none, `*entry` is NULL; several are PQ_USAGE. */
pq_status pq_scope_find(pq_arena *arena, pq_scope *scope, const char *table, const char *name,
                        const pq_scope_entry **entry, pq_error *err);

static inline bool pq_scope_entry_is_of(const pq_scope_entry *entry, const char *table)
{
    return table ? entry->table && pq_names_match(entry->table, table) : !entry->hidden;
}

#endif
