/* Rows of an Arrow array as a vector, which borrows the array's buffers where the layouts agree. */
#ifndef PQ_ARROW_IMPORT_ARRAY_H
#define PQ_ARROW_IMPORT_ARRAY_H

#include "arrow/schema.h"

typedef struct pq_known_dictionary pq_known_dictionary;

/* One thread's. Starts zeroed but for the arenas' contexts. */
typedef struct {
    pq_arena scratch; /* For vectors. The caller resets it. */
    pq_arena dictionary_memory;
    pq_known_dictionary *dictionaries;
} pq_array_importer;

/* Dictionaries are converted once, and known again by their address. So call this before an array
 * that was imported is released. */
void pq_array_importer_forget(pq_array_importer *importer);

/* `first` counts from the array's offset. */
pq_status pq_array_import(pq_array_importer *importer, const pq_arrow_layout *layout,
                          const struct ArrowArray *array, size_t first, size_t count,
                          pq_vector *vector, pq_error *err);

#endif
