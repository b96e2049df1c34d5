/* Thrift's compact protocol, for the structs of format/metadata.h. */
#ifndef PQ_FORMAT_THRIFT_H
#define PQ_FORMAT_THRIFT_H

#include "base/arena.h"
#include "base/buffer.h"
#include "format/metadata.h"

/* Overwrites `object` with the struct at the front of `*bytes`, and takes that off. Strings point
 * into the bytes, which need no padding. Lists come from `arena`, which may be NULL for page and
 * Bloom filter headers.
 *
 * Failure leaves `*bytes` alone. If `cut_short` is not NULL, it then says whether the bytes merely
 * ran out, so that a caller that guessed a length can fetch more. */
pq_status pq_thrift_decode(const pq_thrift_struct *type, pq_bytes *bytes, pq_arena *arena,
                           void *object, bool *cut_short, pq_error *err);

/* One thread at a time may use an encoder. Keep it: it costs more to make than to use. */
typedef struct pq_thrift_encoder pq_thrift_encoder;

pq_status pq_thrift_encoder_new(pq_context *context, pq_thrift_encoder **encoder, pq_error *err);
void pq_thrift_encoder_free(pq_thrift_encoder *encoder); /* NULL is fine. */

/* Appends `object` to `out`. */
pq_status pq_thrift_encode(pq_thrift_encoder *encoder, const pq_thrift_struct *type,
                           const void *object, pq_buffer *out, pq_error *err);

#endif
