/* What the fuzz targets share. Any status is fine: a fault is a crash, a hang or a leak. */
#ifndef PQ_TESTS_FUZZ_TARGET_H
#define PQ_TESTS_FUZZ_TARGET_H

#include "base/arena.h"
#include "pqfmt/stream.h"

/* Each target defines this. The arena is freed afterwards. */
pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err);

pq_status fuzz_discard(void *user, const void *text, size_t size, pq_error *err);

/* Prints a stream's first rows to nowhere, which touches every value, and closes it. */
pq_status fuzz_print(pq_stream *rows, pq_error *err);

/* libFuzzer's entry point. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
