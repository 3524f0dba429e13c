// The settings that are lists of names.
#include "env/bars/bars.h"
#include "env/bars/csv/cells.h"

#include <stdio.h>

int names_count(const char *list) {
    if (!list || span_empty(span_trim(span_of(list)))) return 0;
    Span cells[MOST_CELLS];
    return cells_split(span_of(list), ',', cells);
}

char *names_at(const char *list, int index, char *name, size_t size) {
    Span cells[MOST_CELLS];
    Span cell = list && index < cells_split(span_of(list), ',', cells) ? cells[index] : span_of("");
    snprintf(name, size, "%.*s", span_length(cell), cell.at);
    return name;
}

int names_find(const char *list, const char *name) {
    Span cells[MOST_CELLS];
    for (int i = 0, count = names_count(list) ? cells_split(span_of(list), ',', cells) : 0; i < count; i++)
        if (span_same(cells[i], span_of(name))) return i;
    return -1;
}

bool column_is_carried(const ReadOptions *options, int column) {
    char name[256];
    return names_find(options->carry_forward, "all") >= 0 ||
           names_find(options->carry_forward, names_at(options->features, column, name, sizeof name)) >= 0;
}
