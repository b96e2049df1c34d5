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
static inline bool pq_bytes_take_word(pq_bytes *text, const char *word)
{
    size_t size = 0;
    for (; word[size]; size++) {
        if (size == text->size) return false;
        uint8_t byte = text->data[size];
        if (((uint8_t)(byte - 'A') < 26 ? byte + 'a' - 'A' : byte) != (uint8_t)word[size])
            return false;
    }
    pq_bytes_skip(text, size);
    return true;
}

static inline bool pq_bytes_is_word(pq_bytes text, const char *word)
{
    return pq_bytes_take_word(&text, word) && !text.size;
}

/* Takes up to `most` digits, at most 18, off the front and returns how many there were. */
static inline size_t pq_bytes_take_number(pq_bytes *text, size_t most, int64_t *number)
{
    size_t count = 0;
    int64_t sum = 0;
    for (; count < most && count < text->size && pq_is_digit(text->data[count]); count++)
        sum = sum * 10 + (text->data[count] - '0');
    pq_bytes_skip(text, count);
    *number = sum;
    return count;
}

static inline bool pq_is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Without the ASCII white space around it. */
static inline pq_bytes pq_bytes_trim(pq_bytes text)
{
    while (text.size && pq_is_space(text.data[0])) pq_bytes_skip(&text, 1);
    while (text.size && pq_is_space(text.data[text.size - 1])) text.size--;
    return text;
}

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
