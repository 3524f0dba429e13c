#include "env/bars/mends.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

_Static_assert((int)MEND_KINDS <= (int)MOST_NOTES, "every kind has room for its note");

void mends_describe(Mends *mends, Mend mend, Place place, const char *format, ...) {
    if (!mends->kind[mend].count) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(mends->kind[mend].detail, sizeof mends->kind[mend].detail, format, arguments);
        va_end(arguments);
    }
    mends_add(mends, mend, place, 1);
}

// The end of a path, where all of it would leave no room for the cause.
static const char *tail(const char *path, size_t room) {
    return strlen(path) > room ? path + strlen(path) - room : path;
}

void mends_write(const Mends *mends, Notes *notes) {
    static const struct {
        const char *what, *unit;
    } WORDS[] = {
#define X(name, what, unit) {what, unit},
        MENDS(X)
#undef X
    };
    notes->count = 0;
    for (int i = 0; i < MEND_KINDS; i++) {
        long long count = mends->kind[i].count;
        const char *detail = mends->kind[i].detail;
        if (!count) continue;
        snprintf(notes->text[notes->count++], NOTE_BYTES, "%s: %lld %s%s at line %u of %s%s%s%s", WORDS[i].what, count,
                 WORDS[i].unit, count > 1 ? "s, the first" : ",", mends->kind[i].first.line,
                 tail(mends->kind[i].first.file, 400), *detail ? " (" : "", detail, *detail ? ")" : "");
    }
}

int error_at(Place place, int status, Error *error) {
    if (place.line)
        error_prefix(error, "%s:%u", tail(place.file, 1000), place.line);
    else
        error_prefix(error, "%s", tail(place.file, 1000));
    return status;
}
