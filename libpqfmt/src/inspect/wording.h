/* Metadata in words. */
#ifndef PQ_INSPECT_WORDING_H
#define PQ_INSPECT_WORDING_H

#include "format/file.h"
#include "format/physical.h"
#include "inspect/report.h"

/* A value that may be long, in which case people see only its start. */
pq_cell pq_brief_cell(const char *name, const pq_type *type, bool is_known, pq_value value);

/* The same from a bound's plain bytes, which may have NULL data or be no value of the leaf.
 * The cell may point to `room`, of PQ_PLAIN_ROOM bytes. */
pq_cell pq_plain_cell(const char *name, const pq_leaf *leaf, pq_bytes plain, uint8_t *room);

/* The names of the set bits' numbers, between commas; NULL if there are none. */
pq_status pq_join_names(uint32_t bits, const char *(*name_of)(int32_t), pq_arena *arena,
                        const char **text, pq_error *err);

/* Appends `item` to `*list`, which may be NULL, after a comma. */
pq_status pq_join(pq_arena *arena, const char **list, const char *item, pq_error *err);

/* "a, b DESC", or NULL if the row group claims no order. */
pq_status pq_describe_sorting(const pq_file *file, size_t row_group, pq_arena *arena,
                              const char **text, pq_error *err);

/* A type's label, which also names a logical type that we do not interpret. */
pq_label pq_stored_type_label(const pq_type *type);
pq_label pq_physical_label(const pq_leaf *leaf);

#endif
