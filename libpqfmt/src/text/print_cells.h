/* The usual values of a printed row, without the checks and calls that any value needs. Each
 * function takes room for PQ_PUT_ROOM bytes, and a string's own, and returns the text's end. */
#ifndef PQ_TEXT_PRINT_CELLS_H
#define PQ_TEXT_PRINT_CELLS_H

#include "base/byte_masks.h"
#include "vector/value_text.h"

/* A table has few dates, so each is worked out once. Starts zeroed. */
typedef struct {
    struct {
        char text[10];
        bool is_known;
        int32_t days;
    } slots[1024];
} pq_date_memo;

PQ_INLINE char *pq_put_known_date(char *to, int64_t days, pq_date_memo *memo)
{
    __typeof__(*memo->slots) *slot = &memo->slots[(uint64_t)days % PQ_COUNT_OF(memo->slots)];
    if (slot->is_known && slot->days == days) return mempcpy(to, slot->text, sizeof slot->text);
    char *end = pq_put_date(to, days);
    slot->is_known = end - to == sizeof slot->text;
    slot->days = (int32_t)days;
    memcpy(slot->text, to, sizeof slot->text);
    return end;
}

PQ_INLINE char *pq_put_known_timestamp(char *to, int64_t units, pq_time_unit unit,
                                       pq_date_memo *memo)
{
    int64_t per_day = PQ_SECONDS_PER_DAY * pq_units_per_second(unit);
    to = pq_put_known_date(to, pq_floor_div(units, per_day), memo);
    *to = ' ';
    return pq_put_time(to + 1, pq_floor_mod(units, per_day), unit);
}

PQ_INLINE unsigned pq_special_bytes(pq_lanes text, bool is_json)
{
    if (is_json)
        return pq_lanes_mask((pq_lanes)((text < ' ') | (text == '"') | (text == '\\')) | text);
    return pq_lanes_mask((pq_lanes)((text < ' ') | (text == '"') | (text == ',')));
}

/* NULL unless the string is sure to need no quotes in CSV, or no escapes in JSON. */
PQ_INLINE char *pq_put_harmless_string(char *to, const pq_string *string, bool is_json)
{
    size_t size = string->size;
    unsigned special = !size && !is_json;
    if (size <= PQ_STRING_INLINE)
        memcpy(to, string->raw + 4, PQ_STRING_INLINE);
    else if (size < sizeof(pq_lanes))
        pq_copy_long_string((uint8_t *)to, string->data, size);
    if (size < sizeof(pq_lanes)) {
        pq_lanes text = pq_lanes_load(size <= PQ_STRING_INLINE ? (const uint8_t *)string + 4
                                                               : (const uint8_t *)to);
        special |= pq_special_bytes(text, is_json) & ((1U << size) - 1);
        return special ? NULL : to + size;
    }
    /* The last lanes overlap those before them, so nothing past the end is read. */
    for (size_t done = 0; done < size; done += sizeof(pq_lanes)) {
        size_t at = PQ_MIN(done, size - sizeof(pq_lanes));
        pq_lanes text = pq_lanes_load(string->data + at);
        memcpy(to + at, &text, sizeof text);
        special |= pq_special_bytes(text, is_json);
    }
    return special ? NULL : to + size;
}

#endif
