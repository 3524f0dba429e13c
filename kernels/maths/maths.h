// Maths whose bits are the same on every machine: only + - * /, square root, floor and fma, all exactly rounded.
#pragma once
#include "base/portable.h"

#include <math.h>
#include <string.h>

// Comparisons that keep a NaN in either argument, where fmin and fmax would hide it.
RULE double min_of(double a, double b) { return a < b || a != a ? a : b; }
RULE double max_of(double a, double b) { return a > b || a != a ? a : b; }
RULE double clamp(double x, double low, double high) { return x < low ? low : x > high ? high : x; }
RULE float clampf(float x, float low, float high) { return x < low ? low : x > high ? high : x; }
RULE int sign_of(double x) { return (x > 0) - (x < 0); }

// a / b, to the bit, where `a` is often zero. A GPU divides zero on a slow path.
RULE double over(double a, double b) { return a == 0 && b > 0 ? a : a / b; }
RULE bool is_finite(double x) { return fabs(x) <= 1.7976931348623157e308; }

RULE uint32_t float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
RULE float float_from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
// The nearest fp16 to a number, ties to even.
RULE uint16_t fp16_bits(float x) {
    uint32_t sign = float_bits(x) >> 16U & 0x8000U, size = float_bits(fabsf(x));
    if (!(fabsf(x) < 0x1p16F)) return (uint16_t)(sign | (x != x ? 0x7e00U : 0x7c00U)); // NaN, or infinity
    if (fabsf(x) < 0x1p-14F) // subnormal: its last place is that of a float next to 0.5
        return (uint16_t)(sign | (float_bits(fabsf(x) + 0.5F) - float_bits(0.5F)));
    return (uint16_t)(sign | (size - float_bits(0x1p-15F) + 0xfffU + (size >> 13U & 1U)) >> 13U);
}
RULE uint64_t double_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
RULE double double_from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// ln 2 in two parts; the first ends in 21 zero bits, so that its product with an exponent is exact.
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33
#define TWO_PI 6.283185307179586

// e^x within 2 units in the last place, for x in [-87, 88]; beyond, the nearer end's value. It has no branch, so
// that loops over it vectorise.
RULE float exact_expf(float x) {
    const float shifter = 12582912.0F; // 1.5 * 2^23: adding it leaves the nearest integer in the low bits
    x = clampf(x, -87.0F, 88.0F);
    float shifted = fmaf(x, 1.44269504F, shifter), k = shifted - shifter;
    float r = fmaf(k, -1.42860682e-6F, fmaf(k, -0.693145752F, x));
    float p = fmaf(r, 1.0F / 5040, 1.0F / 720);
    p = fmaf(r, p, 1.0F / 120);
    p = fmaf(r, p, 1.0F / 24);
    p = fmaf(r, p, 1.0F / 6);
    p = fmaf(r, p, 0.5F);
    p = fmaf(r, p, 1.0F);
    p = fmaf(r, p, 1.0F);
    return p * float_from_bits((float_bits(shifted) + 127U) << 23U);
}

// e^x for x in [-708, 709]; beyond, the nearer end's value.
RULE double exact_exp(double x) {
    if (x != x) return x;
    x = clamp(x, -708, 709);
    double k = floor(x * 1.4426950408889634 + 0.5), r = (x - k * LN2_HIGH) - k * LN2_LOW, sum = 1;
    for (int term = 14; term > 0; term--) sum = 1 + sum * r * (1.0 / term);
    return sum * double_from_bits((uint64_t)((int64_t)k + 1023) << 52U);
}

// The natural logarithm, by the series of 2 artanh((m - 1) / (m + 1)) for a mantissa m near 1.
RULE double exact_log(double x) {
    if (!(x > 0)) return x == 0 ? -(double)INFINITY : (double)NAN;
    if (!is_finite(x)) return x;
    int scaled = x < 0x1p-1022 ? 54 : 0;
    uint64_t bits = double_bits(scaled ? x * 0x1p54 : x);
    double k = (int)(bits >> 52U) - 1023 - scaled;
    double m = double_from_bits((bits & 0xfffffffffffffULL) | 0x3ff0000000000000ULL);
    if (m > 1.4142135623730951) {
        m *= 0.5;
        k += 1;
    }
    double s = over(m - 1, m + 1), z = s * s, w = z * z;
    double odd = 1.0 / 3 + w * (1.0 / 7 + w * (1.0 / 11 + w * (1.0 / 15 + w * (1.0 / 19))));
    double even = 1.0 / 5 + w * (1.0 / 9 + w * (1.0 / 13 + w * (1.0 / 17 + w * (1.0 / 21))));
    return k * LN2_HIGH + (2 * s + (2 * s * (z * odd + w * even) + k * LN2_LOW));
}

// sin(2 pi turns). Taking whole turns off is exact, which radians would not be.
RULE double exact_sin_turns(double turns) {
    double t = turns - floor(turns + 0.5);
    if (fabs(t) > 0.25) t = (t > 0 ? 0.5 : -0.5) - t;
    double x = TWO_PI * t, sum = 1;
    for (int n = 22; n > 0; n -= 2) sum = 1 - sum * (x * x * (1.0 / (n * (n + 1))));
    return x * sum;
}
RULE double exact_cos_turns(double turns) { return exact_sin_turns(turns - floor(turns) + 0.25); }
