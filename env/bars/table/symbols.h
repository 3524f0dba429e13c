// The symbols met in one reading, numbered from 1. Letter case makes no difference, until one is set apart.
#pragma once
#include "env/bars/csv/cells.h"

enum { MOST_SYMBOLS = 32767 };

// Starts as {0}. It is large, and touched only as far as it is filled.
typedef struct {
    int count;
    uint16_t slots[2 * (MOST_SYMBOLS + 1)]; // by hash: a number, or 0
    uint32_t hash[MOST_SYMBOLS + 1];
    uint16_t successor[MOST_SYMBOLS + 1]; // the one that came after it last time
    Shown name[MOST_SYMBOLS + 1];
} Symbols;

// 0 for one that has not been met.
int symbols_find(const Symbols *symbols, Span name);
// Adds it where it is new. 0 where there is no room.
int symbols_add(Symbols *symbols, Span name);
// The same with its span_hash, and quicker where it has come after number `before` before, as in a panel it will have.
int symbols_add_after(Symbols *symbols, int before, Span name, uint32_t hash);
// A further number for a known symbol, which symbols_find never gives. 0 where there is no room.
int symbols_set_apart(Symbols *symbols, int number, uint16_t spelling);
// A bit for each of the first 16 bytes that is a small letter.
uint16_t spelling_of(Span name);
void respell(char *name, uint16_t spelling);
const char *symbols_name_of_hash(const Symbols *symbols, uint32_t hash);
// Those from number `first` on, as "ESH4, ESM4 and 16 more".
void symbols_list(const Symbols *symbols, int first, char *text, size_t size);
