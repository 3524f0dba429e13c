#include "base/text/text.h"
#include "kernels/maths/random.h"
#include "tests/support/near.h"

#include <stdio.h>
#include <stdlib.h>

static void numbers_are_spelt_shortest(void **state) {
    (void)state;
    const struct {
        double value;
        const char *text;
    } cases[] = {
        {0, "0"},
        {-0.0, "-0"},
        {100000, "100000"},
        {0.1, "0.1"},
        {0.1 + 0.2, "0.30000000000000004"},
        {-21034.25, "-21034.25"},
        {0.0001, "0.0001"},
        {0.00001, "1e-05"},
        {-2.5e-7, "-2.5e-07"},
        {0x1p53, "9007199254740992"},
        {1e16, "1e+16"},
        {1e23, "1e+23"},
        {0x1p-44, "5.684341886080802e-14"},
        {0x1p-25, "2.9802322387695312e-08"},
        {0x1p-1074, "5e-324"},
        {-0x1p-1022, "-2.2250738585072014e-308"},
        {0x1.fffffffffffffp1023, "1.7976931348623157e+308"},
        {INFINITY, "inf"},
        {-INFINITY, "-inf"},
        {-NAN, "nan"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        NumberText number = number_text(cases[i].value);
        assert_string_equal(number.text, cases[i].text);
    }
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (const char *at = text + strspn(text, "-0."); *at && *at != 'e'; at++)
        if (*at != '.') {
            count++;
            zeros = *at == '0' ? zeros + 1 : 0;
        }
    return count - zeros;
}

static void assert_shortest(double value) {
    char text[NUMBER_SIZE], shorter[400];
    int length = number_print(text, value), digits = significant_digits(text);
    assert_int_equal(length, strlen(text));
    assert_true(strtod(text, NULL) == value);
    if (digits == 1) return;
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    assert_false(strtod(shorter, NULL) == value);
}

static void numbers_read_back_and_none_shorter_would(void **state) {
    (void)state;
    for (int exponent = -1073; exponent < 1024; exponent++) {
        double power = ldexp(1, exponent);
        assert_shortest(power);
        assert_shortest(nextafter(power, 0));
    }
    for (uint32_t i = 0; i < 20000; i++) {
        Dice dice = roll_dice(1, 0, i, FOR_CHECKS);
        assert_shortest(ldexp(unit_interval(dice.first), (int)index_below(dice.second, 100) - 40));
        assert_shortest((double)(index_below(dice.first, 10000000) + 1) / 100);
        if (is_finite(double_from_bits(dice.second))) assert_shortest(double_from_bits(dice.second));
    }
}

static void assert_written(void (*write)(Text *, const char *), const char *input, const char *expected) {
    Text text = {0};
    write(&text, input);
    assert_string_equal(text.data, expected);
    text_free(&text);
}

static void csv_cells_stay_text(void **state) {
    (void)state;
    assert_written(text_csv_cell, "", "");
    assert_written(text_csv_cell, "seed-1", "seed-1");
    assert_written(text_csv_cell, "-1e-3", "-1e-3");
    assert_written(text_csv_cell, "a,\"b\"\n", "\"a,\"\"b\"\"\n\"");
    assert_written(text_csv_cell, " padded", "\" padded\"");
    assert_written(text_csv_cell, "=SUM(A1,A2)", "\"'=SUM(A1,A2)\"");
    assert_written(text_csv_cell, "-A1", "'-A1");
    assert_written(text_csv_cell, "-2.5%", "-2.5%");
    assert_written(text_csv_cell, "-2+3", "'-2+3");
    assert_written(text_csv_cell, "+1-1", "'+1-1");
    assert_written(text_csv_cell, "-e1", "'-e1");
    assert_written(text_csv_cell, "-inf", "'-inf");
    assert_written(text_csv_cell, "\t1", "\"'\t1\"");
}

static void a_long_context_leaves_the_cause_whole(void **state) {
    (void)state;
    Error error;
    error_set(&error, "the cause");
    error_prefix(&error, "start%03000dend", 0);
    assert_memory_equal(error.text, "start000", 8);
    assert_non_null(strstr(error.text, "0...0"));
    assert_string_equal(error.text + strlen(error.text) - strlen("0end: the cause"), "0end: the cause");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_spelt_shortest),
        cmocka_unit_test(numbers_read_back_and_none_shorter_would),
        cmocka_unit_test(csv_cells_stay_text),
        cmocka_unit_test(a_long_context_leaves_the_cause_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
