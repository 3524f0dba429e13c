#include "base/text/encoding.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define BYTES(text) text, sizeof(text) - 1
#define UNKNOWN "\xEF\xBF\xBD"

static const struct {
    Encoding encoding;
    const char *bytes;
    size_t size;
    const char *wanted;
} CASES[] = {
    {ENCODING_UTF8, BYTES(""), ""},
    {ENCODING_UTF8, BYTES("é€😀"), "é€😀"},
    {ENCODING_UTF8, BYTES("a\xE9z\xC3"), "a" UNKNOWN "z" UNKNOWN},
    {ENCODING_UTF8, BYTES("\xC0\xAF"), UNKNOWN UNKNOWN},                         // too long for its code
    {ENCODING_UTF8, BYTES("\xED\xA0\x80"), UNKNOWN UNKNOWN UNKNOWN},             // a surrogate
    {ENCODING_UTF8, BYTES("\xF4\x90\x80\x80"), UNKNOWN UNKNOWN UNKNOWN UNKNOWN}, // past Unicode's end
    {ENCODING_UTF8_OR_WESTERN, BYTES("\x80 € \x81 caf\xE9"), "€ € " UNKNOWN " café"},
    {ENCODING_UTF16_LITTLE, BYTES("a\0\xAC\x20\x3D\xD8\x00\xDE"), "a€😀"},
    {ENCODING_UTF16_BIG, BYTES("\xD8\x3D\0a\0"), UNKNOWN "a" UNKNOWN},
};

static void bytes_give_the_same_text_however_they_are_cut(void **state) {
    (void)state;
    for (int i = 0; i < COUNT_OF(CASES); i++)
        for (size_t cut = 0; cut <= CASES[i].size; cut++) {
            Text text = {0};
            size_t taken = text_decode(&text, CASES[i].encoding, CASES[i].bytes, cut, true);
            taken += text_decode(&text, CASES[i].encoding, CASES[i].bytes + taken, CASES[i].size - taken, false);
            assert_int_equal(taken, CASES[i].size);
            assert_string_equal(text.data, CASES[i].wanted);
            text_free(&text);
        }
}

static void a_long_text_loses_no_character(void **state) {
    (void)state;
    Text euros = {0}, text = {0};
    for (int i = 0; i < 5000; i++) text_add(&euros, "€");
    text_decode(&text, ENCODING_UTF8_OR_WESTERN, euros.data, euros.length, false);
    assert_string_equal(text.data, euros.data);
    text_free(&euros);
    text_free(&text);
}

static void the_first_bytes_tell_the_encoding(void **state) {
    (void)state;
    assert_int_equal(encoding_of(BYTES("\xFF\xFE")), ENCODING_UTF16_LITTLE);
    assert_int_equal(encoding_of(BYTES("\0[")), ENCODING_UTF16_BIG);
    assert_int_equal(encoding_of(BYTES("[run]")), ENCODING_UTF8_OR_WESTERN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_give_the_same_text_however_they_are_cut),
        cmocka_unit_test(a_long_text_loses_no_character),
        cmocka_unit_test(the_first_bytes_tell_the_encoding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
