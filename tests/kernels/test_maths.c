// Our own maths against libm's, which is taken in a wider type.
#include "kernels/fp32/ops.h"
#include "tests/support/rig.h"

#include <float.h>

enum { SAMPLES = 100000 };
static const long double TURN = 6.283185307179586476925286766559005768L;

// In units of the last of `digits` binary places.
static void assert_ulps(double x, double got, long double wanted, int digits, double most_ulps) {
    int exponent = 0;
    frexpl(wanted, &exponent);
    double ulps = (double)(fabsl(got - wanted) / ldexpl(1, exponent - digits));
    if (!(ulps <= most_ulps)) fail_msg("at %a: %a is %.2f ulps from %La", x, got, ulps, wanted);
}

// Every other sample is uniform up to `reach`, and the rest get ever closer to 0.
static double sample(int i, double reach) { return ldexp(reach * noise(0, i), i % 2 ? 0 : -(i / 2 % 40)); }

static void expf_is_within_2_ulps(void **state) {
    (void)state;
    for (int i = 0; i < SAMPLES; i++) {
        float x = (float)sample(i, 87.5);
        if (x >= -87) assert_ulps(x, exact_expf(x), expl(x), FLT_MANT_DIG, 2);
    }
    assert_ulps(88, exact_expf(88), exp(88), FLT_MANT_DIG, 2);
    assert_true(exact_expf(0) == 1 && isnan(exact_expf(NAN)));
    assert_true(exact_expf(-INFINITY) == exact_expf(-87) && exact_expf(INFINITY) == exact_expf(88));
}

static void exp_is_within_2_ulps(void **state) {
    (void)state;
    for (int i = 0; i < SAMPLES; i++) {
        double x = sample(i, 708);
        assert_ulps(x, exact_exp(x), expl(x), DBL_MANT_DIG, 2);
    }
    assert_ulps(709, exact_exp(709), expl(709), DBL_MANT_DIG, 2);
    assert_true(exact_exp(0) == 1 && isnan(exact_exp(NAN)));
    assert_true(exact_exp(-INFINITY) == exact_exp(-708) && exact_exp(INFINITY) == exact_exp(709));
}

static void log_is_within_2_ulps(void **state) {
    (void)state;
    for (int i = 0; i < SAMPLES; i++) {
        double near_one = 1 + sample(i, 1), anywhere = ldexp(1.5 + noise(1, i) / 2, i % 2097 - 1074);
        assert_ulps(near_one, exact_log(near_one), logl(near_one), DBL_MANT_DIG, 2);
        assert_ulps(anywhere, exact_log(anywhere), logl(anywhere), DBL_MANT_DIG, 2);
    }
    assert_true(exact_log(1) == 0 && exact_log(0) == -INFINITY && exact_log(INFINITY) == INFINITY);
    assert_true(isnan(exact_log(-1)) && isnan(exact_log(NAN)));
}

// The cosine's error is absolute, since it adds a quarter turn.
static void sine_is_within_3_ulps(void **state) {
    (void)state;
    for (int i = 0; i < SAMPLES; i++) {
        double turns = sample(i, 1000), halves = round(2 * turns);
        long double angle = TURN * (turns - halves / 2), sign = fmod(halves, 2) == 0 ? 1 : -1;
        assert_ulps(turns, exact_sin_turns(turns), sign * sinl(angle), DBL_MANT_DIG, 3);
        assert_near(exact_cos_turns(turns), (double)(sign * cosl(angle)), 2e-15);
    }
    assert_true(exact_sin_turns(0) == 0 && exact_sin_turns(-7.5) == 0 && isnan(exact_sin_turns(NAN)));
}

static void activations_follow_their_formulas(void **state) {
    (void)state;
    for (int i = 0; i < SAMPLES; i++) {
        float x = (float)sample(i, 80);
        assert_ulps(x, exact_sigmoid(x), 1 / (1 + expl(-x)), FLT_MANT_DIG, 4);
        assert_ulps(x, softplus(x), log1pl(expl(x)), FLT_MANT_DIG, 6);
        assert_near(exact_elu(x), x > 0 ? x : expm1((double)x), FLT_EPSILON);
    }
    assert_true(isnan(exact_sigmoid(NAN)) && isnan(softplus(NAN)) && isnan(exact_elu(NAN)) && isnan(huber(NAN)));
}

static void comparisons_keep_a_nan(void **state) {
    (void)state;
    assert_true(min_of(1, 2) == 1 && min_of(2, 1) == 1 && max_of(1, 2) == 2 && max_of(2, 1) == 2);
    assert_true(isnan(min_of(NAN, 1)) && isnan(min_of(1, NAN)) && isnan(max_of(NAN, 1)) && isnan(max_of(1, NAN)));
    assert_true(isnan(clamp(NAN, 0, 1)) && isnan(clampf(NAN, 0, 1)));
    assert_true(is_finite(-DBL_MAX) && !is_finite(-INFINITY) && !is_finite(NAN));
}

static float fp16_value(int bits) {
    int exponent = bits / 1024, fraction = bits % 1024;
    return exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
}

static void every_fp16_is_kept_and_ties_go_to_even(void **state) {
    (void)state;
    enum { LARGEST = 0x7bff, INFINITE, NEGATIVE = 0x8000 };
    for (int bits = 0; bits < LARGEST; bits++) {
        float x = fp16_value(bits), tie = (x + fp16_value(bits + 1)) / 2;
        assert_int_equal(fp16_bits(x), bits);
        assert_int_equal(fp16_bits(-x), NEGATIVE + bits);
        assert_int_equal(fp16_bits(nextafterf(tie, 0)), bits);
        assert_int_equal(fp16_bits(tie), bits + bits % 2);
        assert_int_equal(fp16_bits(nextafterf(tie, INFINITY)), bits + 1);
    }
    assert_true(fp16_bits(65519) == LARGEST && fp16_bits(65520) == INFINITE && fp16_bits(1e30F) == INFINITE);
    assert_true(fp16_bits(-INFINITY) == NEGATIVE + INFINITE && fp16_bits(NAN) % NEGATIVE > INFINITE);
}

static void moments_merge_without_cancellation(void **state) {
    (void)state;
    Moments parts[3] = {{0}}, none = {0};
    for (int i = 0; i < 1001; i++) parts[i % 7 % 3] = moments_add(parts[i % 7 % 3], 1e9 + i);
    Moments all = moments_merge(moments_merge(parts[0], none), moments_merge(parts[1], parts[2]));
    assert_int_equal(all.n, 1001);
    assert_near(all.mean, 1e9 + 500, 1e-5);
    assert_near(all.max, 1e9 + 1000, 0);
    assert_near(moments_deviation(all), sqrt((1001.0 * 1001 - 1) / 12), 1e-5);
}

// From Random123's kat_vectors: the counter, the key and the result.
static void philox_gives_the_published_answers(void **state) {
    (void)state;
    static const uint64_t VECTORS[][10] = {
        {0, 0, 0, 0, 0, 0, 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
        {~0U, ~0U, ~0U, ~0U, ~0U, ~0U, 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
        {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0xd16cfe09, 0x94fdcceb, 0x5001e420,
         0x24126ea1},
    };
    for (int i = 0; i < COUNT_OF(VECTORS); i++) {
        const uint64_t *v = VECTORS[i];
        Dice dice = roll_dice(v[5] << 32U | v[4], (int64_t)(v[1] << 32U | v[0]), (uint32_t)v[2], (Purpose)v[3]);
        assert_int_equal(dice.first, v[7] << 32U | v[6]);
        assert_int_equal(dice.second, v[9] << 32U | v[8]);
    }
}

static void an_index_is_the_high_half_of_a_product(void **state) {
    (void)state;
    __extension__ typedef unsigned __int128 Wide;
    for (uint32_t i = 0; i < SAMPLES; i++) {
        Dice dice = roll_dice(1, 0, i, FOR_CHECKS);
        int64_t n = most(1, (int64_t)(dice.second >> (1 + i % 63)));
        assert_int_equal(index_below(dice.first, n), (uint64_t)((Wide)dice.first * (Wide)n >> 64U));
        assert_int_equal(index_below(0, n), 0);
        assert_int_equal(index_below(UINT64_MAX, n), n - 1);
    }
    assert_true(unit_interval(0) == 0 && unit_interval(UINT64_MAX) == 1 - 0x1p-53);
}

static void normals_are_normal(void **state) {
    (void)state;
    int below[7] = {0}; // -3 to 3
    for (uint32_t i = 0; i < SAMPLES; i++) {
        double x = standard_normal(roll_dice(2, 0, i, FOR_CHECKS));
        for (int z = -3; z <= 3; z++) below[z + 3] += x < z;
    }
    for (int z = -3; z <= 3; z++) {
        double p = erfc(-z / sqrt(2)) / 2;
        assert_near(below[z + 3], SAMPLES * p, 4 * sqrt(SAMPLES * p * (1 - p)));
    }
    assert_true(is_finite(standard_normal((Dice){0, 1})) && is_finite(standard_normal((Dice){UINT64_MAX, 1})));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expf_is_within_2_ulps),
        cmocka_unit_test(exp_is_within_2_ulps),
        cmocka_unit_test(log_is_within_2_ulps),
        cmocka_unit_test(sine_is_within_3_ulps),
        cmocka_unit_test(activations_follow_their_formulas),
        cmocka_unit_test(comparisons_keep_a_nan),
        cmocka_unit_test(every_fp16_is_kept_and_ties_go_to_even),
        cmocka_unit_test(moments_merge_without_cancellation),
        cmocka_unit_test(philox_gives_the_published_answers),
        cmocka_unit_test(an_index_is_the_high_half_of_a_product),
        cmocka_unit_test(normals_are_normal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
