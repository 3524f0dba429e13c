#include "env/bars/detect/sides.h"

#include <stdlib.h>

enum { SHARED = -1 };

struct Sides {
    int count, width, used; // sides; named columns; places of a layout that hold a column
    Span symbol[MOST_CELLS + 1];
    int open[MOST_CELLS + 1];    // each side's column of opens
    int side_of[MOST_CELLS + 1]; // each column's
    Span field[MOST_CELLS + 1];  // its name without the symbol
    int *columns;                // [count][used]
};

static void find_opens(const Header *header, Sides *sides) {
    int best = RANKS;
    for (int i = 0; i < header->count; i++) {
        if (header->meanings[i].role != ROLE_OPEN || header->meanings[i].rank > best) continue;
        if (header->meanings[i].rank < best) sides->count = 0;
        best = header->meanings[i].rank;
        sides->open[sides->count++] = i;
    }
}

static bool same_bytes(Span a, Span b) {
    return span_length(a) == span_length(b) && !memcmp(a.at, b.at, (size_t)span_length(a));
}

static bool symbols_differ(const Sides *sides) {
    for (int side = 0; side < sides->count; side++) {
        if (span_empty(sides->symbol[side])) return false;
        for (int other = 0; other < side; other++)
            if (same_bytes(sides->symbol[side], sides->symbol[other])) return false;
    }
    return true;
}

// Another row of the header has each column's symbol.
static bool label_by_row(const Sample *sample, int line, Header *header, Sides *sides) {
    Span *cells = header->scratch;
    int count = cells_split(sample->lines[line].text, sample->separator, cells);
    if (count <= sides->open[sides->count - 1] || sample->lines[line].text.at == header->text.at) return false;
    for (int side = 0; side < sides->count; side++) sides->symbol[side] = cells[sides->open[side]];
    if (!symbols_differ(sides)) return false;
    for (int i = 0; i < header->count && i < count; i++)
        for (int side = 0; side < sides->count && sides->side_of[i] == SHARED; side++)
            if (same_bytes(cells[i], sides->symbol[side])) sides->side_of[i] = side;
    return true;
}

static bool is_joint(char c) { return c && strchr(" ._-:|/", c); }

// What is left of the name without that part at its start or end; empty where it has none.
static Span without(Span name, Span part, bool (*same)(Span, Span)) {
    int length = span_length(part);
    if (span_length(name) > length + 1) {
        if (is_joint(name.at[length]) && same((Span){name.at, name.at + length}, part))
            return span_trim((Span){name.at + length + 1, name.end});
        if (is_joint(name.end[-length - 1]) && same((Span){name.end - length, name.end}, part))
            return span_trim((Span){name.at, name.end - length - 1});
    }
    return (Span){name.at, name.at};
}

// The names have them, as AAPL.Open and open_AAPL do. BRK.B.Open is not BRK's.
static bool label_by_name(const Header *header, Sides *sides) {
    for (int side = 0; side < sides->count; side++)
        sides->symbol[side] = without(header->names[sides->open[side]], span_of("open"), span_same);
    if (!symbols_differ(sides)) return false;
    for (int i = 0; i < header->count; i++)
        for (int side = 0; side < sides->count; side++) {
            Span field = without(header->names[i], sides->symbol[side], same_bytes);
            if (span_empty(field) || span_length(field) >= span_length(sides->field[i])) continue;
            sides->field[i] = field;
            sides->side_of[i] = side;
        }
    return true;
}

int sides_find(const Sample *sample, Header *header, Sides **found, Error *error) {
    enum { MOST_HEADER_ROWS = 4 };
    Sides *sides = calloc(1, sizeof *sides);
    if (!sides) return FAIL(error, "out of memory for reading bars");
    find_opens(header, sides);
    sides->width = header->count;
    for (int i = 0; i < header->count; i++) {
        sides->side_of[i] = SHARED;
        sides->field[i] = header->names[i];
    }
    bool labelled = false, symbols = false;
    for (int i = 0; i < header->count; i++) symbols |= header->meanings[i].role == ROLE_SYMBOL;
    for (int line = (int)most(sample->first - MOST_HEADER_ROWS, 0);
         sides->count > 1 && !labelled && line < sample->first; line++)
        labelled = label_by_row(sample, line, header, sides);
    // Beside a column of symbols, such names are those of other series.
    if (!labelled && (sides->count < 2 || symbols || !label_by_name(header, sides))) {
        free(sides);
        return STATUS_OK;
    }
    int lead = 0; // one that has bars in the sample
    while (lead + 1 < sides->count && isnan(sample_number(sample, 0, sides->open[lead]))) lead++;
    for (int i = 0; i < header->count; i++) {
        bool shared = sides->side_of[i] == SHARED;
        header->names[i] = shared || sides->side_of[i] == lead ? sides->field[i] : span_of("");
        header->meanings[i] = name_meaning(header->names[i]);
        if (shared && (header->meanings[i].role < PRICES || header->meanings[i].role == ROLE_SYMBOL))
            header->meanings[i] = (Meaning){ROLE_NONE, RANKS};
    }
    *found = sides;
    return STATUS_OK;
}

static int *column_at(ColumnLayout *layout, int place) {
    return place < NUMBER_ROLES ? &layout->column[place] : &layout->user_column[place - NUMBER_ROLES];
}

int sides_match(Sides *sides, ColumnLayout *layout, Error *error) {
    sides->used = NUMBER_ROLES + layout->user + layout->extra;
    sides->columns = malloc((size_t)sides->count * (size_t)sides->used * sizeof *sides->columns);
    if (!sides->columns) return FAIL(error, "out of memory for reading bars");
    for (int place = 0; place < sides->used; place++) {
        int own = *column_at(layout, place), *columns = sides->columns + place;
        bool shared = own == NO_COLUMN || own >= sides->width || sides->side_of[own] == SHARED;
        for (int side = 0; side < sides->count; side++) columns[side * sides->used] = shared ? own : NO_COLUMN;
        for (int i = 0; i < sides->width && !shared; i++)
            if (sides->side_of[i] != SHARED && span_same(sides->field[i], sides->field[own]))
                columns[sides->side_of[i] * sides->used] = i;
        for (int side = 0; side < sides->count && place < PRICES; side++)
            if (shared || columns[side * sides->used] == NO_COLUMN)
                return REFUSE(error, "symbols stand side by side, and '%s' has no column for its %s",
                              shown(sides->symbol[side]).text, PRICE_NAMES[place]);
    }
    layout->needed = (int)most(layout->needed, sides->width);
    return STATUS_OK;
}

int sides_count(const Sides *sides) { return sides->count; }

Span sides_turn(const Sides *sides, int side, ColumnLayout *layout) {
    for (int place = 0; place < sides->used; place++)
        *column_at(layout, place) = sides->columns[side * sides->used + place];
    return sides->symbol[side];
}

void sides_free(Sides *sides) {
    if (sides) free(sides->columns);
    free(sides);
}
