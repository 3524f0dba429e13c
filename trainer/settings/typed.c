// Text as people type it and as their editors save it: encodings, spaces, quotes, comments and numbers.
#include "trainer/settings/keys.h"

#include "kernels/maths/maths.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static size_t starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) ? 0 : strlen(start);
}

size_t typed_space(const char *text) {
    static const char *const SPACES[] = {" ", "\t", "\u00A0", "\u2009", "\u200B", "\u202F", "\u3000", "\uFEFF"};
    for (int i = 0; i < COUNT_OF(SPACES); i++)
        if (*text == *SPACES[i] && starts_with(text, SPACES[i])) return strlen(SPACES[i]);
    return 0;
}

const char *typed_skip(const char *text) {
    while (typed_space(text)) text += typed_space(text);
    return text;
}

void typed_trim(char *text) {
    char *end = text;
    while (*text) {
        size_t space = typed_space(text);
        text += space ? space : 1;
        if (!space) end = text;
    }
    *end = 0;
}

// The quote that closes the one at `*cursor`, which is then passed; NULL where there is none.
static const char *open_quote(const char **cursor) {
    static const char *const QUOTES[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201C", "\u201D"}, {"\u2018", "\u2019"}, {"\u201E", "\u201C"}};
    for (int i = 0; i < COUNT_OF(QUOTES); i++) {
        if (!starts_with(*cursor, QUOTES[i][0])) continue;
        *cursor += strlen(QUOTES[i][0]);
        return QUOTES[i][1];
    }
    return NULL;
}

static bool is_comment_mark(char c) { return c == '#' || c == ';'; }

static bool ends_item(const char *at, ItemSyntax syntax, bool after_space) {
    if (!*at || (syntax.list && *at == ',')) return true;
    return syntax.comments && is_comment_mark(*at) && (after_space || !syntax.prose);
}

// Within quotes, a doubled quote stands for itself. Backslashes are plain, since Windows' paths are full of them.
static int quoted_item(const char **at, const char *closing, char *item, size_t size, Error *error) {
    size_t length = 0;
    for (;; item[length++] = *(*at)++) {
        if (!**at) return REFUSE(error, "the quote is never closed");
        if (starts_with(*at, closing)) {
            *at += strlen(closing);
            if (!starts_with(*at, closing)) break;
        }
        if (length + 1 >= size) return REFUSE(error, "the value is longer than %zu bytes", size - 1);
    }
    item[length] = 0;
    *at = typed_skip(*at);
    return STATUS_OK;
}

int typed_item(const char **cursor, ItemSyntax syntax, char *item, size_t size, bool *more, Error *error) {
    const char *at = typed_skip(*cursor), *closing = open_quote(&at);
    if (closing) {
        TRY(quoted_item(&at, closing, item, size, error));
        if (!ends_item(at, syntax, true)) return REFUSE(error, "'%.60s' follows the closing quote", at);
    } else {
        const char *start = at, *end = at;
        for (bool after_space = at > *cursor; !ends_item(at, syntax, after_space);) {
            after_space = typed_space(at);
            at += after_space ? typed_space(at) : 1;
            if (!after_space) end = at;
        }
        if ((size_t)(end - start) >= size) return REFUSE(error, "the value is longer than %zu bytes", size - 1);
        snprintf(item, size, "%.*s", (int)(end - start), start);
    }
    *more = *at == ',';
    *cursor = at + *more;
    return STATUS_OK;
}

void typed_quote(const char *item, size_t length, bool list, Text *text) {
    const char *start = item;
    bool quoted = length && (open_quote(&start) || typed_space(item));
    for (size_t at = 0; at < length; at++)
        quoted |= is_comment_mark(item[at]) || (list && item[at] == ',') || at + typed_space(item + at) == length;
    if (quoted) text_add(text, "\"");
    for (size_t at = 0; at < length; at++) {
        if (quoted && item[at] == '"') text_add(text, "\"");
        text_append(text, item + at, 1);
    }
    if (quoted) text_add(text, "\"");
}

#define DIGITS "0123456789"

// The bytes of a thousands mark other than a comma or a point.
static size_t group_mark(const char *at) { return *at == '\'' ? 1 : starts_with(at, "\u2019") + typed_space(at); }

// Which of the comma and the point is the decimal mark; 0 where the figure has none, and -1 where it could be either.
static int decimal_mark(const char *figure, bool whole) {
    const char *comma = strrchr(figure, ','), *point = strrchr(figure, '.'), *mark = comma ? comma : point;
    if (comma && point) return comma > point ? ',' : '.';
    if (!mark || strchr(figure, *mark) != mark) return 0;
    size_t before = strspn(figure, DIGITS);
    bool like_thousands = figure + before == mark && before >= 1 && before <= 3 && *figure != '0' &&
                          strspn(mark + 1, DIGITS) == 3 && tolower((unsigned char)mark[4]) != 'e';
    if (!like_thousands) return *mark;
    if (comma) return whole ? 0 : -1;
    return whole ? -1 : '.';
}

// Copies the digits and the decimal mark, as a point. Returns where they end.
static const char *copy_figure(const char *at, int decimal, char *out) {
    bool fraction = false, grouped = false;
    for (const char *start = at;;) {
        size_t digits = strspn(at, DIGITS);
        memcpy(out, at, digits);
        out += digits;
        at += digits;
        size_t mark = (*at == ',' || *at == '.') && *at != decimal ? 1 : group_mark(at);
        bool group = mark && !fraction && digits && strspn(at + mark, DIGITS) == 3;
        if (group && (grouped || (digits <= 3 && *start != '0'))) {
            at += mark;
            grouped = true;
        } else if (*at == '_' && digits && isdigit((unsigned char)at[1]))
            at++;
        else if (decimal && *at == decimal && !fraction) {
            *out++ = '.';
            at++;
            fraction = true;
        } else
            break;
    }
    *out = 0;
    return at;
}

int typed_number(const char *typed, bool whole, bool hundredths, double *value, bool *percent, Error *error) {
    char figure[128], plain[160];
    if (strlen(typed) >= sizeof figure) return REFUSE(error, "'%.20s...' is too long for a number", typed);
    bool negative = *typed == '-';
    const char *at = typed + (negative || *typed == '+');
    int decimal = decimal_mark(at, whole);
    if (decimal < 0)
        return REFUSE(error, "in '%s' the mark may part thousands or decimals; write 1_500 or 1.5, for instance",
                      typed);
    at = copy_figure(at, decimal, figure);

    long exponent = 0;
    if ((*at == 'e' || *at == 'E') && isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')])) {
        char *end = NULL;
        exponent = (long)most(least(strtol(at + 1, &end, 10), 9999), -9999);
        at = end;
    }
    at = typed_skip(at);
    *percent = *at == '%';
    if (!strpbrk(figure, DIGITS) || at[*percent]) return REFUSE(error, "'%s' is not a number", typed);
    // Moving the exponent, where dividing would round twice, makes 7% the very number that 0.07 is.
    snprintf(plain, sizeof plain, "%se%ld", figure, exponent - (*percent && hundredths ? 2 : 0));
    *value = strtod(plain, NULL);
    if (negative && *value != 0) *value = -*value;
    return is_finite(*value) ? STATUS_OK : REFUSE(error, "'%s' is too large", typed);
}
