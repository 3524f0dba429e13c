// Shortest decimals. Prices, money and returns lie where 128-bit integers give the digits exactly, far faster than
// printf; the rest go through printf and strtod.
#include "base/text/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// digits * 10^exponent
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

typedef struct {
    uint64_t whole;
    bool exact;
} Quotient;

enum { MOST_FIVES = 27 }; // 5^27 is the last power that fits in 63 bits

// a * b / 2^shift, for a shift in [1, 63] and a quotient that fits.
static Quotient scale(uint64_t a, uint64_t b, unsigned shift) {
    uint64_t a1 = a >> 32U, a0 = a & 0xffffffffU, b1 = b >> 32U, b0 = b & 0xffffffffU;
    uint64_t middle = a1 * b0 + (a0 * b0 >> 32U);
    uint64_t high = a1 * b1 + (middle >> 32U) + ((a0 * b1 + (middle & 0xffffffffU)) >> 32U), low = a * b;
    return (Quotient){high << (64 - shift) | low >> shift, low << (64 - shift) == 0};
}

static uint64_t power_of_five(int exponent) {
    uint64_t power = 1, base = 5;
    for (; exponent > 0; exponent /= 2, base *= base)
        if (exponent % 2) power *= base;
    return power;
}

// False outside about [5e-10, 2e15].
static bool shortest_by_integers(double value, Decimal *decimal) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits & 0xfffffffffffffULL, mantissa = fraction | 1ULL << 52U;
    int halvings = 1075 - (int)(bits >> 52U);
    if (halvings < 2) return false;
    // Times 10^tens, neighbouring doubles lie 10 to 100 apart. 78913 / 2^18 is log10(2).
    int tens = halvings * 78913 / 262144 + 2;
    if (tens > MOST_FIVES) return false;
    uint64_t fives = power_of_five(tens);
    unsigned shift = (unsigned)(halvings + 2 - tens);

    // The integers that read back as `value` lie between the midpoints to its neighbours. A tie goes to the even one.
    Quotient below = scale(4 * mantissa - (fraction ? 2 : 1), fives, shift);
    Quotient above = scale(4 * mantissa + 2, fives, shift), twice = scale(8 * mantissa, fives, shift);
    bool even = mantissa % 2 == 0;
    uint64_t low = below.whole + !(below.exact && even), high = above.whole - (above.exact && !even), unit = 1;
    while ((low + 999) / 1000 <= high / 1000) {
        low = (low + 999) / 1000;
        high /= 1000;
        unit *= 1000;
        tens -= 3;
    }
    while ((low + 9) / 10 <= high / 10) {
        low = (low + 9) / 10;
        high /= 10;
        unit *= 10;
        tens--;
    }

    uint64_t nearest = twice.whole / (2 * unit), rest = twice.whole % (2 * unit);
    nearest += rest > unit || (rest == unit && (!twice.exact || nearest % 2));
    *decimal = (Decimal){nearest < low ? low : nearest > high ? high : nearest, -tens};
    return true;
}

static double read_back(Decimal decimal) {
    char text[48];
    snprintf(text, sizeof text, "%llue%d", (unsigned long long)decimal.digits, decimal.exponent);
    return strtod(text, NULL);
}

static Decimal shortest_by_trial(double value) {
    Decimal decimal = {0, 0};
    // Any 15 digits survive a normal double, so a shorter answer shows there as trailing zeros.
    for (int places = value < 0x1p-1022 ? 0 : 14; places < 17; places++) {
        char text[48];
        snprintf(text, sizeof text, "%.*e", places, value);
        const char *at = text;
        for (decimal.digits = 0; *at != 'e'; at++)
            if (*at >= '0' && *at <= '9') decimal.digits = 10 * decimal.digits + (uint64_t)(*at - '0');
        decimal.exponent = (int)strtol(at + 1, NULL, 10) - places;
        if (read_back(decimal) == value) break;
        decimal.digits++; // a power of two has twice as much room above it as below
        if (read_back(decimal) == value) break;
    }
    while (decimal.digits % 10 == 0) {
        decimal.digits /= 10;
        decimal.exponent++;
    }
    return decimal;
}

static char *copy(char *to, const char *from, int count) {
    memcpy(to, from, (size_t)count);
    return to + count;
}

// Plain from 0.0001 up to 1e16, as Python has it, and with an exponent beyond.
static char *lay_out(char *at, Decimal decimal) {
    static const char ZEROS[] = "0000000000000000";
    char buffer[20], *digits = buffer + sizeof buffer;
    int count = 0;
    for (uint64_t rest = decimal.digits; rest || !count; rest /= 10, count++) *--digits = (char)('0' + rest % 10);
    int point = count + decimal.exponent; // digits before the decimal point
    if (point > 16 || point < -3) {
        int power = abs(point - 1);
        *at++ = digits[0];
        if (count > 1) at = copy(copy(at, ".", 1), digits + 1, count - 1);
        at = copy(at, point > 0 ? "e+" : "e-", 2);
        if (power >= 100) *at++ = (char)('0' + power / 100);
        *at++ = (char)('0' + power / 10 % 10);
        *at++ = (char)('0' + power % 10);
        return at;
    }
    if (point <= 0) return copy(copy(copy(at, "0.", 2), ZEROS, -point), digits, count);
    if (point >= count) return copy(copy(at, digits, count), ZEROS, point - count);
    return copy(copy(copy(at, digits, point), ".", 1), digits + point, count - point);
}

int number_print(char text[NUMBER_SIZE], double value) {
    char *at = text;
    double size = fabs(value);
    if (signbit(value) && !isnan(value)) *at++ = '-';
    if (size == 0) {
        *at++ = '0';
    } else if (!isfinite(size)) {
        at = copy(at, isnan(size) ? "nan" : "inf", 3);
    } else {
        Decimal decimal;
        if (!shortest_by_integers(size, &decimal)) decimal = shortest_by_trial(size);
        at = lay_out(at, decimal);
    }
    *at = 0;
    return (int)(at - text);
}

NumberText number_text(double value) {
    NumberText number;
    number_print(number.text, value);
    return number;
}
