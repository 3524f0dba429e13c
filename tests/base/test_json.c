#include "base/text/json.h"
#include "tests/support/near.h"

static void assert_string_written(const char *input, const char *expected) {
    Text text = {0};
    Json json = {.text = &text, .one_line = true};
    json_begin_array(&json, NULL);
    json_string(&json, NULL, input);
    json_end(&json);
    assert_string_equal(text.data, expected);
    text_free(&text);
}

#define UNKNOWN "\xef\xbf\xbd"

static void strings_are_escaped_and_well_formed(void **state) {
    (void)state;
    assert_string_written("a\"b\\c/\n\x01", "[\"a\\\"b\\\\c/\\n\\u0001\"]\n");
    assert_string_written("\xc3\xa9\xe2\x82\xac\xf0\x9f\x93\x88", "[\"\xc3\xa9\xe2\x82\xac\xf0\x9f\x93\x88\"]\n");
    assert_string_written("\xe9t\xe9", "[\"" UNKNOWN "t" UNKNOWN "\"]\n");        // Latin-1
    assert_string_written("\xc0\xaf", "[\"" UNKNOWN UNKNOWN "\"]\n");             // overlong
    assert_string_written("\xed\xa0\x80", "[\"" UNKNOWN UNKNOWN UNKNOWN "\"]\n"); // a surrogate
}

static void what_is_written_reads_back(void **state) {
    (void)state;
    Text text = {0};
    Json json = {.text = &text};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "list");
    json_number(&json, NULL, 0.1);
    json_number(&json, NULL, NAN);
    json_number(&json, NULL, INFINITY);
    json_end(&json);
    json_integer(&json, "least", INT64_MIN);
    json_hash(&json, "hash", 255);
    json_flag(&json, "flag", true);
    json_string(&json, "none", NULL);
    json_end(&json);

    Error error;
    JsonValue *read = NULL;
    assert_int_equal(json_parse(text.data, text.length, &read, &error), STATUS_OK);
    assert_int_equal(json_count(read), 5);
    assert_string_equal(json_key(read, 0), "list");
    assert_string_equal(json_key(read, 4), "none");
    assert_null(json_key(read, 5));
    assert_null(json_key(read, -1));
    const JsonValue *list = json_member(read, "list");
    assert_null(json_key(list, 0));
    assert_int_equal(json_count(list), 3);
    assert_string_equal(json_as_text(json_element(list, 0)), "0.1");
    assert_true(json_as_number(json_element(list, 0)) == 0.1);
    assert_null(json_element(list, 1));
    assert_null(json_element(list, 2));
    assert_true(json_as_integer(json_member(read, "least")) == INT64_MIN);
    assert_string_equal(json_as_text(json_member(read, "hash")), "00000000000000ff");
    assert_string_equal(json_as_text(json_member(read, "flag")), "true");
    assert_string_equal(json_as_text(json_member(json_member(list, "absent"), "too")), "");
    json_release(read);
    text_free(&text);
}

static void text_past_ascii_is_read(void **state) {
    (void)state;
    const char text[] = "{\"Zürich\": \"日経 📈\"}";
    Error error;
    JsonValue *read = NULL;
    assert_int_equal(json_parse(text, strlen(text), &read, &error), STATUS_OK);
    assert_string_equal(json_as_text(json_member(read, "Zürich")), "日経 📈");
    json_release(read);
}

static void only_a_whole_object_is_read(void **state) {
    (void)state;
    const char *const texts[] = {"", "[1]", "{\"a\": 1", "{\"a\": 1} and more", "{\"a\": 1,}", "a,b\n", "{\"a\": ü}"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        Error error;
        JsonValue *read = NULL;
        assert_int_equal(json_parse(texts[i], strlen(texts[i]), &read, &error), STATUS_BAD_INPUT);
        assert_null(read);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_escaped_and_well_formed),
        cmocka_unit_test(what_is_written_reads_back),
        cmocka_unit_test(text_past_ascii_is_read),
        cmocka_unit_test(only_a_whole_object_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
