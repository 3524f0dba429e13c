#include "env/bars/csv/number.h"
#include "kernels/maths/maths.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DIGITS = 80, WORD_DIGITS = 19 };

static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// digits * 10^exponent where one rounding gives it. False where that cannot be made sure.
static inline bool scale(uint64_t digits, int exponent, double *value) {
    if (abs(exponent) >= COUNT_OF(POWERS)) return false;
    if (digits <= UINT64_C(1) << 53U) {
        double whole = (double)(int64_t)digits;
        *value = exponent < 0 ? whole / POWERS[-exponent] : whole * POWERS[exponent];
        return true;
    }
#if LDBL_MANT_DIG >= 64
    // Rounding twice goes wrong only where the first lands exactly halfway between two doubles.
    long double wide = exponent < 0 ? (long double)digits / POWERS[-exponent] : (long double)digits * POWERS[exponent];
    *value = (double)wide;
    long double mirrored = 2 * wide - *value;
    return wide == *value || (double)mirrored != mirrored;
#else
    return false;
#endif
}

// Appends the run of digits there to `*digits`, and returns where it ends.
static inline const char *add_digits(const char *at, const char *end, uint64_t *digits) {
    for (uint64_t digit; at < end && (digit = (uint64_t)(unsigned char)*at - '0') < 10; at++)
        *digits = 10 * *digits + digit;
    return at;
}

// Digits with at most a mark among them: nearly every cell of a large file.
static inline bool parse_plain(Span cell, char mark, double *value) {
    uint64_t digits = 0;
    const char *at = add_digits(cell.at, cell.end, &digits);
    int whole = (int)(at - cell.at), fraction = 0;
    if (at < cell.end && *at == mark) {
        const char *first = ++at;
        at = add_digits(at, cell.end, &digits);
        fraction = (int)(at - first);
    }
    int count = whole + fraction - (whole == 1 && *cell.at == '0');
    return at == cell.end && whole && count <= WORD_DIGITS && scale(digits, -fraction, value);
}

typedef struct {
    char digits[MOST_DIGITS + 16]; // without leading zeros, and with room for an exponent
    int count, exponent;
} WrittenNumber;

// Returns how many it took.
static int take_digits(Span *cell, bool fraction, WrittenNumber *decimal) {
    const char *first = cell->at;
    for (; cell->at < cell->end && is_digit(*cell->at); cell->at++) {
        bool kept = decimal->count < MOST_DIGITS;
        if (kept && (decimal->count || *cell->at != '0')) decimal->digits[decimal->count++] = *cell->at;
        decimal->exponent += !kept - fraction;
    }
    return (int)(cell->at - first);
}

static bool take_group_mark(Span *cell, char mark) {
    Span rest = *cell;
    bool found = span_take(&rest, mark == '.' ? "," : ".") || span_take(&rest, "'") || span_take(&rest, "’") ||
                 span_take(&rest, "_") || span_take_space(&rest);
    if (!found || span_empty(rest) || !is_digit(*rest.at)) return false;
    *cell = rest;
    return true;
}

// The last group has three digits. Those before it have three, or in India two.
static bool take_mantissa(Span *cell, char mark, WrittenNumber *decimal) {
    bool zero = !span_empty(*cell) && *cell->at == '0';
    int first = take_digits(cell, false, decimal), group = 0, fraction = 0;
    while (first && take_group_mark(cell, mark)) {
        group = take_digits(cell, false, decimal);
        if (first > 3 || zero || group < 2 || group > 3) return false;
    }
    if (!span_empty(*cell) && *cell->at == mark) {
        cell->at++;
        fraction = take_digits(cell, true, decimal);
    }
    return group != 2 && first + fraction;
}

static void take_exponent(Span *cell, WrittenNumber *decimal) {
    Span rest = *cell;
    if (!span_take(&rest, "e") && !span_take(&rest, "E")) return;
    int sign = span_take(&rest, "-") ? -1 : 1, exponent = 0;
    if (sign > 0) span_take(&rest, "+");
    if (span_empty(rest) || !is_digit(*rest.at)) return;
    for (; rest.at < rest.end && is_digit(*rest.at) && exponent < 10000; rest.at++)
        exponent = 10 * exponent + (*rest.at - '0');
    decimal->exponent += sign * exponent;
    *cell = rest;
}

static void take_multiplier(Span *cell, WrittenNumber *decimal) {
    static const struct {
        const char *names;
        int exponent;
    } SUFFIXES[] = {{"%", -2},    {"k tsd.", 3},        {"万", 4}, {"m mn mm mio mio.", 6},
                    {"亿 億", 8}, {"b bn mrd mrd.", 9}, {"t", 12}};
    for (int i = 0; i < COUNT_OF(SUFFIXES) && !span_empty(*cell); i++)
        if (span_among(span_trim(*cell), SUFFIXES[i].names)) {
            decimal->exponent += SUFFIXES[i].exponent;
            cell->at = cell->end;
        }
}

static Span without_currency(Span cell) {
    static const char *const SIGNS[] = {"US$", "HK$", "CA$", "AU$", "NZ$", "R$",  "C$",  "A$",   "$",   "€",   "£",
                                        "¥",   "￥",  "₹",   "₩",   "₽", "₺",   "₿", "USDT", "USD", "EUR", "GBP",
                                        "CHF", "JPY", "CAD", "AUD", "INR", "Rs.", "kr",  "zł",   "円"};
    for (int i = 0; i < COUNT_OF(SIGNS) && !span_empty(cell) && !is_digit(*cell.at); i++)
        if (span_take(&cell, SIGNS[i])) return span_trim(cell);
    for (int i = 0; i < COUNT_OF(SIGNS) && !span_empty(cell) && !is_digit(cell.end[-1]); i++)
        if (span_take_last(&cell, SIGNS[i])) return span_trim(cell);
    return cell;
}

static bool take_minus(Span *cell) { return span_take(cell, "-") || span_take(cell, "−"); }

static double rounded(WrittenNumber *decimal) {
    while (decimal->count && decimal->digits[decimal->count - 1] == '0') {
        decimal->count--;
        decimal->exponent++;
    }
    if (!decimal->count) return 0;
    uint64_t digits = 0;
    for (int i = 0; i < decimal->count; i++) digits = 10 * digits + (uint64_t)(decimal->digits[i] - '0');
    double value = 0;
    if (decimal->count <= WORD_DIGITS && scale(digits, decimal->exponent, &value)) return value;
    // Written with no decimal mark, it reads the same in every locale.
    snprintf(decimal->digits + decimal->count, 16, "e%d", decimal->exponent);
    return strtod(decimal->digits, NULL);
}

static bool parse_dressed(Span cell, char mark, double *value) {
    bool negative = span_length(cell) > 2 && *cell.at == '(' && cell.end[-1] == ')';
    if (negative) {
        cell.at++;
        cell.end--;
    } else if (!(negative = take_minus(&cell)))
        span_take(&cell, "+");
    negative = negative || span_take_last(&cell, "-");
    cell = without_currency(cell);
    negative = negative || take_minus(&cell);
    WrittenNumber decimal;
    decimal.count = decimal.exponent = 0;
    if (!take_mantissa(&cell, mark, &decimal)) return false;
    take_exponent(&cell, &decimal);
    take_multiplier(&cell, &decimal);
    if (!span_empty(cell)) return false;
    double size = rounded(&decimal);
    *value = negative && size > 0 ? -size : size;
    return is_finite(size);
}

bool number_parse(Span cell, char mark, double *value) {
    return parse_plain(cell, mark, value) || parse_dressed(cell, mark, value);
}

static int skip_digits(Span *cell) {
    const char *first = cell->at;
    while (cell->at < cell->end && is_digit(*cell->at)) cell->at++;
    return (int)(cell->at - first);
}

bool cell_is_fraction(Span cell) {
    int whole = skip_digits(&cell);
    if (!whole || whole > 4 || span_empty(cell)) return false;
    if (span_among(span_trim(cell), "¼ ½ ¾ ⅛ ⅜ ⅝ ⅞")) return true;
    bool spaced = span_take(&cell, " ");
    if (!spaced && !span_take(&cell, "-") && !span_take(&cell, "'") && !span_take(&cell, "^")) return false;
    int part = skip_digits(&cell);
    if (!part || part > 3) return false;
    if (span_take(&cell, "/")) return span_among(cell, "2 4 8 16 32 64 128 256");
    return !spaced && (span_empty(cell) || span_among(span_trim(cell), "+ ¼ ½ ¾ 1/4 1/2 3/4 .25 .5 .75"));
}

bool ratio_parse(Span cell, char mark, double *value) {
    static const char *const BETWEEN[] = {":", "/", "-for-", " for "};
    if (number_parse(cell, mark, value)) return true;
    for (const char *at = cell.at; at < cell.end; at++)
        for (int i = 0; i < COUNT_OF(BETWEEN); i++) {
            Span rest = {at, cell.end};
            double divisor = 0;
            if (!span_take(&rest, BETWEEN[i])) continue;
            bool read = number_parse(span_trim((Span){cell.at, at}), mark, value) &&
                        number_parse(span_trim(rest), mark, &divisor) && divisor > 0;
            if (read) *value /= divisor;
            return read;
        }
    return false;
}

bool flag_parse(Span cell, double *value) {
    *value = span_among(cell, "1 1.0 1,0 1.00 1,00 true yes y t wahr vrai 是")     ? 1
             : span_among(cell, "0 0.0 0,0 0.00 0,00 false no n f falsch faux 否") ? 0
                                                                                   : NAN;
    return !isnan(*value) || cell_is_missing(cell);
}

bool status_parse(Span cell, double *value) {
    if (flag_parse(cell, value)) return true;
    *value = span_among(cell, "trading active normal 交易 正常") ? 1
             : span_among(cell, "suspended halted paused 停牌")  ? 0
                                                                 : NAN;
    return !isnan(*value);
}
