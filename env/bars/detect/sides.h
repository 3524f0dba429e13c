// A table that has several symbols' bars side by side, as yfinance's has. Each symbol's columns are a side.
#pragma once
#include "env/bars/detect/columns.h"

typedef struct Sides Sides;

// Sets `*found`, which sides_free takes even after a failure, or leaves it NULL for another kind of table. The header
// is then left with the columns of one side, without their symbol, and with those that all share.
int sides_find(const Sample *sample, Header *header, Sides **found, Error *error);
// Given the layout of that side, finds the others' columns.
int sides_match(Sides *sides, ColumnLayout *layout, Error *error);
int sides_count(const Sides *sides);
// Points the layout at that side's columns, and returns its symbol, which lasts as long as the sample.
Span sides_turn(const Sides *sides, int side, ColumnLayout *layout);
void sides_free(Sides *sides);
