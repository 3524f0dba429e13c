#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

enum { LEAST_CONTEXT = 40 };

static bool is_inside_character(char byte) { return ((unsigned char)byte & 0xC0U) == 0x80; }

void error_prefix(Error *error, const char *format, ...) {
    Error cause = *error;
    char context[4 * sizeof cause.text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    int64_t length = (int64_t)strlen(context);
    int64_t room = most((int64_t)(sizeof cause.text - sizeof ": " - strlen(cause.text)), LEAST_CONTEXT);
    if (length <= room) {
        error_set(error, "%s: %s", context, cause.text);
        return;
    }
    int64_t kept = (room - (int64_t)strlen("...")) / 2, head = kept, tail = length - kept;
    while (head && is_inside_character(context[head])) head--;
    while (is_inside_character(context[tail])) tail++;
    error_set(error, "%.*s...%s: %s", (int)head, context, context + tail, cause.text);
}
