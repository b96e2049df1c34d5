/* Type inference. Each value rules some readings of its column out, and the column gets the best
 * that is left. Evidence merges in any order, so chunks are surveyed in parallel. */
#ifndef PQ_TEXT_EVIDENCE_H
#define PQ_TEXT_EVIDENCE_H

#include "text/cells.h"
#include "text/spelling.h"

/* Numbers are judged twice: with a decimal point, and with a decimal comma. */
typedef enum { PQ_POINT, PQ_COMMA, PQ_MARKS } pq_mark;
enum { PQ_ANY_MARK = (1 << PQ_MARKS) - 1 };

static inline uint8_t pq_mark_byte(pq_mark mark)
{
    return mark == PQ_POINT ? '.' : ',';
}

/* What the options and a file's dialect say about its values. */
typedef struct {
    unsigned marks; /* A bit for each that may be the decimal mark. */
    bool semicolons;
    const char *date_format;
} pq_conventions;

typedef struct {
    unsigned flags;
    int64_t whole, scale; /* The most digits before and after the mark. */
} pq_number_evidence;

/* Starts zeroed. */
typedef struct {
    unsigned flags;
    unsigned refuted_marks, refuted_orders;
    unsigned stand_ins; /* A bit for each word, such as n/a, that has stood for a missing value. */
    pq_number_evidence numbers[PQ_MARKS];
    char doubtful[40]; /* The least of the values that can be read in two ways. */
} pq_evidence;

/* ESCAPED cells must have been resolved. */
void pq_evidence_observe(pq_evidence *evidence, const pq_conventions *conventions,
                         const pq_cell *cells, size_t count);
void pq_evidence_merge(pq_evidence *evidence, const pq_evidence *other);

bool pq_evidence_is_empty(const pq_evidence *evidence);

/* Whether no further value can change the reading: the column is a string. */
bool pq_evidence_is_final(const pq_evidence *evidence);

/* The marks and date orders that some column proves, which settle the doubts of other columns. */
typedef struct {
    unsigned marks, orders;
} pq_precedent;

void pq_precedent_add(pq_precedent *precedent, const pq_evidence *evidence);

typedef enum {
    PQ_SURE,
    PQ_LEANING, /* Values can be read in two ways, and a precedent or a custom chose. */
    PQ_DOUBTS_MARK,
    PQ_DOUBTS_ORDER
} pq_certainty;

/* How a column is read. */
typedef struct {
    pq_type type;           /* A LIST or STRUCT has no fields yet. */
    unsigned marks, orders; /* Those that are left. */
    pq_certainty certainty;
    bool short_years, fits_format;
    const char *stand_in; /* Such a word, if only they make the column a STRING. */
} pq_reading;

pq_reading pq_evidence_decide(const pq_evidence *evidence, pq_precedent precedent);

#endif
