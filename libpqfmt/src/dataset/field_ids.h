/* Field ids for files that are to be matched by name, as pq_manifest's `stored_names` asks. */
#ifndef PQ_DATASET_FIELD_IDS_H
#define PQ_DATASET_FIELD_IDS_H

#include "vector/type.h"

/* Gives the fields of a file's `type`, in place, the ids that their names have in `names`. A name
 * that is not there gets an id that no column has. Ids that the file has stay, unless `replace`. */
void pq_assign_field_ids(const pq_type *type, const pq_type *names, bool replace);

/* Gives each struct field that still lacks an id one that no column has. False if that would be
 * every field of a struct: names alone cannot tell a column from one that has since taken its name.
 */
bool pq_complete_field_ids(const pq_type *type);

#endif
