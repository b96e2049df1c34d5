/* Parquet's split-block Bloom filters: sizing, building, and probing those of a file.
 *
 * A value is given as the bytes of its physical type: four little-endian bytes for any INT32
 * column, a string without its length, and so on.
 *
 * Threads: any number of threads may probe a filter while none inserts. */
#ifndef PQFMT_BLOOM_H
#define PQFMT_BLOOM_H

#include "pqfmt/reader.h"

typedef struct pq_bloom_filter pq_bloom_filter;

/* The bytes that keep the false-positive rate at or below `fpp` with `distinct` values: a power of
 * two from 32 bytes to 128 MiB. */
PQ_API size_t pq_bloom_filter_size_for(uint64_t distinct, double fpp);

/* `size` is a multiple of 32, up to 128 MiB. `bits` is NULL for an empty filter, or else has that
 * many bytes to copy. */
PQ_API pq_status pq_bloom_filter_new(pq_context *context, const void *bits, size_t size,
                                     pq_bloom_filter **filter, pq_error *err);
/* NULL is fine. */
PQ_API void pq_bloom_filter_free(pq_bloom_filter *filter);

PQ_API void pq_bloom_filter_insert(pq_bloom_filter *filter, const void *value, size_t size);

/* False proves that these very bytes were never inserted. 0.0 and -0.0 differ here. */
PQ_API bool pq_bloom_filter_may_contain(const pq_bloom_filter *filter, const void *value,
                                        size_t size);

/* The filter as a file stores it, after its header. */
PQ_API pq_bytes pq_bloom_filter_bits(const pq_bloom_filter *filter);

/* The chance that an absent value passes, from the bits that are set. */
PQ_API double pq_bloom_filter_fpp(const pq_bloom_filter *filter);

/* Reads a chunk's whole filter. Sets NULL if it has none that can be used. */
PQ_API pq_status pq_reader_bloom_filter(const pq_reader *reader, size_t row_group, size_t column,
                                        pq_bloom_filter **filter, pq_error *err);

/* Sets `maybe` unless the chunk's filter proves that no value equals this one, where the two zeros
 * are equal, as are all NaNs. It reads only the filter's header and 32 bytes of it. */
PQ_API pq_status pq_reader_probe(const pq_reader *reader, size_t row_group, size_t column,
                                 const void *value, size_t size, bool *maybe, pq_error *err);

#endif
