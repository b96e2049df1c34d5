/* Moving between UTC and a time zone's clock, by the system's zone files. */
#include <glib.h>

#include "plan/functions/kernel.h"
#include "plan/functions/time_units.h"
#include "vector/value_text.h"

enum { LONGEST_ZONE = 64 };

/* The zone that the last row named. */
typedef struct {
    GTimeZone *zone;
    char name[LONGEST_ZONE];
} known_zone;

static void free_zone(void *state)
{
    known_zone *known = state;
    if (known && known->zone) g_time_zone_unref(known->zone);
    g_free(known);
}

/* GLib would also take a path, and POSIX's UTC+1, which is an hour behind. */
static bool is_region_or_offset(const char *name)
{
    if (*name == '+' || *name == '-') return true;
    return g_ascii_isalpha(*name) && !strpbrk(name, strchr(name, '/') ? ".," : ".,+-0123456789");
}

static pq_status zone_of(pq_invocation *call, size_t row, GTimeZone **zone)
{
    pq_bytes name = pq_arg_bytes(call, 1, row);
    if (!*call->state) *call->state = g_new0(known_zone, 1);
    known_zone *known = *call->state;
    if (!pq_bytes_equal(name, pq_bytes_of(known->name))) {
        g_clear_pointer(&known->zone, g_time_zone_unref);
        *(char *)mempcpy(known->name, name.data, PQ_MIN(name.size, sizeof known->name - 1)) = '\0';
        if (is_region_or_offset(known->name)) known->zone = g_time_zone_new_identifier(known->name);
    }
    *zone = known->zone;
    return *zone ? PQ_OK
                 : PQ_FAIL(call->err, PQ_BAD_DATA,
                           "'%s' is not a time zone here; use one like Europe/Oslo or +01:00",
                           pq_excerpt_of(name).text);
}

static int64_t offset_at(GTimeZone *zone, int64_t seconds)
{
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds));
}

/* A clock time that a change skips or repeats has the offset from before the change. */
static int64_t offset_of_clock(GTimeZone *zone, int64_t seconds)
{
    int64_t before = offset_at(zone, seconds - PQ_SECONDS_PER_DAY);
    int64_t after = offset_at(zone, seconds + PQ_SECONDS_PER_DAY);
    bool has_changed =
        offset_at(zone, seconds - before) != before && offset_at(zone, seconds - after) == after;
    return has_changed ? after : before;
}

enum { FROM_UTC, TO_UTC };

static pq_status shift_row(pq_invocation *call, size_t row)
{
    GTimeZone *zone;
    PQ_TRY(zone_of(call, row, &zone));
    int64_t micros = PQ_ARG(int64_t, call, 0, row);
    int64_t seconds = pq_floor_div(micros, PQ_MICROS_PER_SECOND);
    int64_t offset = call->expr->function->variant == TO_UTC ? -offset_of_clock(zone, seconds)
                                                             : offset_at(zone, seconds);
    return pq_give_long(call, row, (pq_int128)micros + (pq_int128)offset * PQ_MICROS_PER_SECOND);
}
PQ_ROW_KERNEL(shift)

#define SHIFT(name, way)                                                                           \
    PQ_FUNCTION(name, "TS>=", shift, .variant = (way), .flags = PQ_FN_CAN_FAIL,                    \
                .free_state = free_zone)

const pq_function pq_zone_functions[] = {
    SHIFT("from_utc_timestamp", FROM_UTC),
    SHIFT("to_utc_timestamp", TO_UTC),
    {0},
};
