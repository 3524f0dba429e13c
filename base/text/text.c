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
    // A signed number stays one, with a percent sign too. -2+3 is a formula, and -inf is read as a name.
    char *end = NULL;
    strtod(cell, &end);
    bool spelt_in_digits = cell + strspn(cell, "+-.0123456789eE") == end;
    return !(spelt_in_digits && (!*end || !strcmp(end, "%")));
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
