/* Reads one field of a file as vectors: a leaf through its cursor, or a nested field assembled from
 * the levels of just the leaves that are wanted. */
#ifndef PQ_READ_FIELD_H
#define PQ_READ_FIELD_H

#include "read/cursor.h"

typedef struct pq_field_reader pq_field_reader;

/* `node` is a column of the file, or a field within its structs. `type` is what to yield: the
 * node's own, or one that differs as the files of a dataset may. Struct fields are matched by name,
 * those that the file lacks are NULL, and leaves are cast. All arguments must outlive the reader.
 */
pq_status pq_field_reader_new(const pq_file *file, const pq_node *node, const pq_type *type,
                              pq_read_workspace *workspace, pq_field_reader **reader,
                              pq_error *err);
void pq_field_reader_free(pq_field_reader *reader); /* NULL is fine. */

/* Moves to the start of a row group. Its metadata is decoded only when it is needed. */
void pq_field_reader_open(pq_field_reader *reader, size_t row_group);

/* The cursor on the current row group if the field is a leaf; otherwise NULL. */
pq_status pq_field_reader_cursor(pq_field_reader *reader, pq_cursor **cursor, pq_error *err);

/* Calls `visit` with the cursor on the current row group of each leaf that is read. */
typedef pq_status pq_cursor_visitor(void *user, pq_cursor *cursor, pq_error *err);
pq_status pq_field_reader_visit(pq_field_reader *reader, pq_cursor_visitor *visit, void *user,
                                pq_error *err);

/* As pq_cursor_read. */
pq_status pq_field_read(pq_field_reader *reader, uint64_t first_row, pq_selection rows,
                        pq_arena *arena, pq_vector *vector, pq_error *err);

#endif
