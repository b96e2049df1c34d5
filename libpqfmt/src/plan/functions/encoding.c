/* Digests, and bytes as text. */
#include <glib.h>

#include "plan/functions/kernel.h"

static pq_status digest_row(pq_invocation *call, size_t row)
{
    pq_bytes data = pq_arg_bytes(call, 0, row);
    GChecksumType kind = (GChecksumType)call->expr->function->variant;
    int64_t bits = pq_arg_long_or(call, 1, row, 0);
    if (bits == 384 || bits == 512) kind = bits == 384 ? G_CHECKSUM_SHA384 : G_CHECKSUM_SHA512;
    if (!*call->state) *call->state = g_checksum_new(kind);
    g_checksum_reset(*call->state);
    g_checksum_update(*call->state, data.data, (gssize)data.size);
    return pq_give_copy(call, row, pq_bytes_of(g_checksum_get_string(*call->state)));
}
PQ_ROW_KERNEL(digest)

static void free_checksum(void *checksum)
{
    g_checksum_free(checksum);
}

static pq_status resolve_sha2(pq_binding *b)
{
    PQ_TRY(pq_bind_literal(b, 1));
    pq_int128 bits = b->args[1]->value.integer;
    if (bits == 0 || bits == 256 || bits == 384 || bits == 512) return PQ_OK;
    return PQ_FAIL(b->build.err, PQ_USAGE, "sha2 takes 256, 384 or 512 bits");
}

static pq_status hex_row(pq_invocation *call, size_t row)
{
    if (call->args[0].type->id == PQ_TYPE_INT64) {
        char text[17];
        (void)g_snprintf(text, sizeof text, "%" G_GINT64_MODIFIER "X",
                         PQ_ARG(uint64_t, call, 0, row));
        return pq_give_copy(call, row, pq_bytes_of(text));
    }
    pq_bytes data = pq_arg_bytes(call, 0, row);
    uint8_t *room;
    PQ_TRY(pq_string_room(call, 2 * (pq_uint128)data.size, &room));
    for (size_t i = 0; i < 2 * data.size; i++)
        room[i] = (uint8_t) "0123456789ABCDEF"[data.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return pq_give_view(call, row, (pq_bytes){room, 2 * data.size});
}
PQ_ROW_KERNEL(hex)

static pq_status resolve_hex(pq_binding *b)
{
    return pq_bind_letter(b, 0, pq_type_is_numeric(b->args[0]->type) ? 'L' : 'S');
}

const pq_function pq_encoding_functions[] = {
    PQ_FUNCTION("md5", "S>S", digest, .free_state = free_checksum, .variant = G_CHECKSUM_MD5),
    PQ_FUNCTION("sha1 sha", "S>S", digest, .free_state = free_checksum, .variant = G_CHECKSUM_SHA1),
    PQ_FUNCTION("sha2", "SL>S", digest, .free_state = free_checksum, .variant = G_CHECKSUM_SHA256,
                .resolve = resolve_sha2),
    PQ_FUNCTION("hex", "X>S", hex, .resolve = resolve_hex),
    {0},
};
