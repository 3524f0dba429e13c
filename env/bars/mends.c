#include "env/bars/mends.h"
#include "env/bars/csv/stamp.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

_Static_assert((int)MEND_KINDS <= (int)MOST_NOTES, "every kind has room for its note");

void mends_describe(Mends *mends, Mend mend, BarPlace place, const char *format, ...) {
    if (!mends->kind[mend].count) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(mends->kind[mend].detail, sizeof mends->kind[mend].detail, format, arguments);
        va_end(arguments);
    }
    mends_add(mends, mend, place, 1);
}

void mends_merge(Mends *mends, const Mends *later) {
    for (int i = 0; i < MEND_KINDS; i++)
        if (mends->kind[i].count)
            mends->kind[i].count += later->kind[i].count;
        else
            mends->kind[i] = later->kind[i];
}

// The end of a path, where all of it would leave no room for the cause.
static const char *tail(const char *path, size_t room) {
    return strlen(path) > room ? path + strlen(path) - room : path;
}

typedef struct {
    char text[sizeof(Shown) + TIME_TEXT + 8];
} BarName;

// As "AAA, 2024-01-02 14:30", or with what there is of that.
static BarName bar_name(BarPlace place) {
    BarName name;
    char date[TIME_TEXT + 4] = "";
    if (place.dated && place.orders) {
        int fields[3];
        stamp_fields(place.local, fields);
        snprintf(date, sizeof date, "%02d/%02d/%02d", fields[0], fields[1], fields[2]);
    } else if (place.dated) {
        char *clock = strchr(time_format(place.local, date), 'T');
        *clock = ' ';
        clock[place.local % SECONDS_A_DAY == 0 ? 0 : strlen(place.local % 60 ? " 14:30:59" : " 14:30")] = 0;
    }
    const char *symbol = place.symbol ? place.symbol : "";
    snprintf(name.text, sizeof name.text, "%s%s%s", symbol, *symbol && *date ? ", " : "", date);
    return name;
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
        BarPlace first = mends->kind[i].first;
        BarName bar = bar_name(first);
        bool more = *bar.text || *detail;
        notes_add(notes, "%s: %lld %s%s at line %u of %s%s%s%s%s%s", WORDS[i].what, count, WORDS[i].unit,
                  count > 1 ? "s, the first" : ",", first.line, tail(first.file, 280), more ? " (" : "", bar.text,
                  *bar.text && *detail ? ": " : "", detail, more ? ")" : "");
    }
}

int error_at(Place place, int status, Error *error) {
    if (place.line)
        error_prefix(error, "%s:%u", tail(place.file, 1000), place.line);
    else
        error_prefix(error, "%s", tail(place.file, 1000));
    return status;
}

int error_at_bar(BarPlace place, int status, Error *error) {
    BarName bar = bar_name(place);
    Error cause = *error;
    if (*bar.text) error_set(error, "%s (%s)", cause.text, bar.text);
    return error_at((Place){place.file, place.line}, status, error);
}
