#include "base/text/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Makes room for `more` bytes and a closing zero.
static bool reserve(Text *text, size_t more) {
    if (text->failed) return false;
    if (text->length + more < text->capacity) return true;
    size_t capacity = 2 * (text->length + more) + 64;
    char *data = realloc(text->data, capacity);
    text->failed = !data;
    if (data) {
        text->data = data;
        text->capacity = capacity;
    }
    return !text->failed;
}

void text_append(Text *text, const char *bytes, size_t length) {
    if (!reserve(text, length)) return;
    if (length) memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = 0;
}

void text_add(Text *text, const char *string) { text_append(text, string, strlen(string)); }

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0) text->failed = true;
    if (!reserve(text, (size_t)length)) return;
    va_start(arguments, format);
    vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

void text_number(Text *text, double value) {
    if (reserve(text, NUMBER_SIZE)) text->length += (size_t)number_print(text->data + text->length, value);
}

int text_check(const Text *text, Error *error) {
    return text->failed ? FAIL(error, "out of memory after %zu bytes of text", text->length) : STATUS_OK;
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}

static bool is_formula(const char *cell) {
    if (!*cell || !strchr("=+-@\t\r", *cell)) return false;
    bool signed_number = (*cell == '-' || *cell == '+') && !cell[strspn(cell, "+-.0123456789eE_%")];
    return !signed_number;
}

void text_csv_cell(Text *text, const char *cell) {
    size_t length = strlen(cell);
    bool quoted = strpbrk(cell, ",;\"\t\r\n") || (length && (cell[0] == ' ' || cell[length - 1] == ' '));
    text_add(text, quoted ? "\"" : "");
    if (is_formula(cell)) text_add(text, "'");
    for (const char *at = cell; *at; at++) {
        if (*at == '"') text_add(text, "\"");
        text_append(text, at, 1);
    }
    if (quoted) text_add(text, "\"");
}

void text_csv_number(Text *text, double value) {
    if (!isnan(value)) text_number(text, value);
}

// The bytes of the character at `at`, or 0 where they are not well-formed UTF-8.
static int character_length(const unsigned char *at) {
    static const uint32_t LEAST_CODE[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80) return 1;
    if (at[0] < 0xc0 || at[0] > 0xf4) return 0;
    int length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    uint32_t code = at[0] & (0x7fU >> (unsigned)length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0U) != 0x80) return 0;
        code = code << 6U | (at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < LEAST_CODE[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void text_json_string(Text *text, const char *string) {
    text_add(text, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        int length = character_length(at);
        if (!length)
            text_add(text, "\\ufffd");
        else if (*at == '"' || *at == '\\')
            text_printf(text, "\\%c", *at);
        else if (*at == '\n')
            text_add(text, "\\n");
        else if (*at < ' ')
            text_printf(text, "\\u%04x", *at);
        else
            text_append(text, (const char *)at, (size_t)length);
        at += length ? length : 1;
    }
    text_add(text, "\"");
}

static void begin_member(Json *json, const char *key) {
    if (json->depth) text_printf(json->text, "%s\n%*s", json->filled ? "," : "", 2 * json->depth, "");
    json->filled = true;
    if (!key) return;
    text_json_string(json->text, key);
    text_add(json->text, ": ");
}

static void put_word(Json *json, const char *key, const char *word) {
    begin_member(json, key);
    text_add(json->text, word);
}

static void open_container(Json *json, const char *key, bool array) {
    put_word(json, key, array ? "[" : "{");
    json->arrays = json->arrays << 1U | array;
    json->depth++;
    json->filled = false;
}

void json_object(Json *json, const char *key) { open_container(json, key, false); }
void json_array(Json *json, const char *key) { open_container(json, key, true); }

void json_end(Json *json) {
    json->depth--;
    if (json->filled) text_printf(json->text, "\n%*s", 2 * json->depth, "");
    text_add(json->text, json->arrays & 1U ? "]" : "}");
    if (!json->depth) text_add(json->text, "\n");
    json->arrays >>= 1U;
    json->filled = true;
}

void json_null(Json *json, const char *key) { put_word(json, key, "null"); }
void json_bool(Json *json, const char *key, bool value) { put_word(json, key, value ? "true" : "false"); }

void json_number(Json *json, const char *key, double value) {
    char number[NUMBER_SIZE] = "null";
    if (isfinite(value)) number_print(number, value);
    put_word(json, key, number);
}

void json_integer(Json *json, const char *key, int64_t value) {
    begin_member(json, key);
    text_printf(json->text, "%lld", (long long)value);
}

void json_hash(Json *json, const char *key, uint64_t hash) {
    begin_member(json, key);
    text_printf(json->text, "\"%016llx\"", (unsigned long long)hash);
}

void json_string(Json *json, const char *key, const char *value) {
    put_word(json, key, value ? "" : "null");
    if (value) text_json_string(json->text, value);
}
