/* Numbers and dates in the many ways that people and spreadsheets spell them. plain_values.h has
 * the fast way to read the usual ones. */
#ifndef PQ_TEXT_SPELLING_H
#define PQ_TEXT_SPELLING_H

#include "vector/time_text.h"

typedef struct {
    uint8_t text[96];
} pq_number_room;

/* Rewrites a number such as 1.234,5, whose decimal mark is `mark`, as 1234.5. Text that needs no
 * change stays where it is. False if it is no such number. */
bool pq_respell_number(pq_bytes text, uint8_t mark, pq_number_room *room, pq_bytes *plain);

typedef enum { PQ_DAY_FIRST, PQ_MONTH_FIRST, PQ_YEAR_FIRST, PQ_DATE_ORDERS } pq_date_order;
enum { PQ_ANY_DATE_ORDER = (1 << PQ_DATE_ORDERS) - 1 };

typedef struct {
    pq_moment moment; /* But for its days. */
    unsigned orders;  /* A bit for each order in which the date is valid. */
    int64_t days[PQ_DATE_ORDERS];
    bool short_year, fits_format;
} pq_spelled_date;

/* Reads a date and any time after it. A year of four digits in front, a month's name, or dots, as
 * in 01.02.2024, leave no doubt: the date is then the same in every order. With `format`, for
 * strptime, no other spelling than that and ISO's is taken. */
bool pq_read_spelled_date(pq_bytes text, const char *format, pq_spelled_date *date);

/* Whether the date is one and the same in those of `orders` in which it is valid. */
bool pq_spelled_date_settle(pq_spelled_date *date, unsigned orders);

bool pq_spells_number_or_date(pq_bytes text);

#endif
