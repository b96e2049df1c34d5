#include "format/quirks.h"

#include <stdlib.h>

#include "base/memory.h"

#define VERSION(major, minor, patch) (((major)*1000UL + (minor)) * 1000UL + (patch))
#define NOT_YET VERSION(1000, 0, 0)

static const struct {
    const char *writer; /* The first word of created_by. */
    unsigned long mended_in;
    unsigned quirks;
} faulty_writers[] = {
    /* tests/interop/test_inspect_peers.py reproduces these. Polars gives no version. */
    {"Polars", NOT_YET,
     PQ_QUIRK_PHYSICAL_MERGE | PQ_QUIRK_NAN_PAGES | PQ_QUIRK_HIGH_NULL_COUNTS |
         PQ_QUIRK_SIGNED_BINARY},
    {"parquet-mr", VERSION(1, 2, 9), PQ_QUIRK_SHORT_CHUNK_SIZE}, /* PARQUET-816 */
    {"parquet-mr", VERSION(1, 8, 0), PQ_QUIRK_BYTE_BOUNDS},      /* PARQUET-251 */
    /* PARQUET-1655. Since the mend, this writer calls itself parquet-cpp-arrow. */
    {"parquet-cpp", NOT_YET, PQ_QUIRK_BYTE_DECIMAL_BOUNDS},
};

/* A writer that gives no version counts as the oldest. */
static unsigned long parse_version(const char *created_by)
{
    const char *label = " version ";
    char *at = strstr(created_by, label);
    if (!at) return 0;
    at += strlen(label);
    unsigned long version = 0;
    for (int part = 0; part < 3; part++) {
        unsigned long number = strtoul(at, &at, 10);
        version = version * 1000 + PQ_MIN(number, 999);
        if (*at == '.') at++;
    }
    return version;
}

unsigned pq_quirks_of(pq_bytes created_by)
{
    char text[128] = {0};
    if (created_by.size) memcpy(text, created_by.data, PQ_MIN(created_by.size, sizeof text - 1));
    pq_bytes writer = {(const uint8_t *)text, strcspn(text, " ")};
    unsigned quirks = 0;
    for (size_t i = 0; i < PQ_COUNT_OF(faulty_writers); i++)
        if (pq_bytes_equal(writer, pq_bytes_of(faulty_writers[i].writer)) &&
            parse_version(text) < faulty_writers[i].mended_in)
            quirks |= faulty_writers[i].quirks;
    return quirks;
}
