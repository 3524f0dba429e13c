// market.instruments: a table of each symbol's own [market] keys, and of labels such as its sector.
// A label that holds numbers must be marked in its header, as in label:sector.
#pragma once
#include "trainer/settings/settings.h"

// {0} is an empty table.
typedef struct {
    Text text;    // a line for the header and for each row, with tabs between the cells: what a policy stores
    char *store;  // the same, cut up
    char **cells; // [1 + rows][columns]. The symbol comes first, and the rows are in the order of that
    int *keys;    // [columns]: a column's setting, or -1 for a label
    int rows, columns;
} Terms;

// After a failure of either there is nothing to free.
int terms_read(Terms *terms, const char *path, Error *error);
int terms_parse(Terms *terms, const char *text, Error *error);
void terms_free(Terms *terms);

// As it is spelt, or else in any letter case; -1 where the symbol has none.
int terms_row(const Terms *terms, const char *symbol);
// Row -1 is the header.
RULE const char *terms_cell(const Terms *terms, int row, int column) {
    return terms->cells[(row + 1) * terms->columns + column];
}
// Gives `own`, which began as a copy of `base`, the [market] section of that symbol.
int terms_apply(const Terms *terms, const char *symbol, const Settings *base, Settings *own, Error *error);
// Of all but the labels; 0 for an empty table.
uint64_t terms_hash(const Terms *terms);
// Whether that is its hash with some columns taken for labels, as older releases took headers that they did not know.
bool terms_had_hash(const Terms *terms, uint64_t hash);
