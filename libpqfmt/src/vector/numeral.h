/* Numbers written in decimal digits, and their exact conversion to and from binary reals. */
#ifndef PQ_VECTOR_NUMERAL_H
#define PQ_VECTOR_NUMERAL_H

#include "base/bytes.h"

static inline bool pq_is_digit(uint8_t byte)
{
    return (uint8_t)(byte - '0') < 10;
}

/* Takes `byte` off the front if it is there. */
static inline bool pq_bytes_take(pq_bytes *text, uint8_t byte)
{
    bool found = text->size && text->data[0] == byte;
    if (found) pq_bytes_skip(text, 1);
    return found;
}

/* Takes `word` off the front if it is there in any letter case. `word` is in lower case. */
bool pq_bytes_take_word(pq_bytes *text, const char *word);
bool pq_bytes_is_word(pq_bytes text, const char *word);

/* Takes up to `most` digits, at most 18, off the front and returns how many there were. */
size_t pq_bytes_take_number(pq_bytes *text, size_t most, int64_t *number);

/* Without the ASCII white space around it. */
pq_bytes pq_bytes_trim(pq_bytes text);

/* The parts of -12.50e3. */
typedef struct {
    bool negative, has_plus, has_mark, has_exponent;
    pq_bytes whole, fraction; /* Digits. One may be empty. */
    int64_t exponent;         /* Stops growing far past any type's range. */
} pq_numeral;

/* False unless all of `text` is one number, with `mark` as its decimal point. */
bool pq_numeral_scan(pq_bytes text, uint8_t mark, pq_numeral *numeral);

static inline size_t pq_numeral_length(const pq_numeral *numeral)
{
    return numeral->whole.size + numeral->fraction.size;
}

/* Counts through the whole part and on into the fraction. */
static inline unsigned pq_numeral_digit(const pq_numeral *numeral, size_t index)
{
    size_t whole = numeral->whole.size;
    return (index < whole ? numeral->whole.data[index] : numeral->fraction.data[index - whole]) -
           (unsigned)'0';
}

/* The nearest real. `faithful` tells whether no digit is lost: printing the result with as many
 * digits gives the same number. */
double pq_numeral_to_double(const pq_numeral *numeral, bool *faithful);
float pq_numeral_to_float(const pq_numeral *numeral);

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
} pq_scientific;

double pq_scientific_to_double(pq_scientific number, bool *faithful);

/* The fewest digits that read back as the magnitude of `value`, which is finite. */
pq_scientific pq_shortest_double(double value);
pq_scientific pq_shortest_float(float value);

#endif
