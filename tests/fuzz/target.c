#include "target.h"

#include <stdlib.h>

#include "base/context.h"
#include "pqfmt/print.h"

pq_status fuzz_discard(void *user, const void *text, size_t size, pq_error *err)
{
    (void)user, (void)text, (void)size, (void)err;
    return PQ_OK;
}

pq_status fuzz_print(pq_stream *rows, pq_error *err)
{
    pq_print_options options = {.format = PQ_PRINT_JSONL, .has_limit = true, .limit = 10000};
    return pq_print(rows, &options, fuzz_discard, NULL, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pq_context_options options = {.threads = 1, .memory_limit = 64 << 20};
    pq_error err;
    pq_arena arena = {0};
    if (pq_context_new(&options, &arena.context, &err) != PQ_OK) abort();
    pq_context *context = arena.context;
    (void)fuzz_one((pq_bytes){data, size}, &arena, &err);
    pq_arena_free(&arena);
    if (context->memory_used) abort();
    pq_context_free(context);
    return 0;
}
