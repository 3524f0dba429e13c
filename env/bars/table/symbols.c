#include "env/bars/table/symbols.h"

#include <stdio.h>
#include <string.h>

static int slot_of(const Symbols *symbols, Span name) {
    uint32_t hash = span_hash(name);
    for (int slot = (int)(hash % COUNT_OF(symbols->slots));; slot = (slot + 1) % COUNT_OF(symbols->slots)) {
        int number = symbols->slots[slot];
        if (!number) return slot;
        if (symbols->hash[number] != hash) continue;
        Span known = span_of(symbols->name[number].text);
        if (span_same(known, name) || span_same(known, span_of(shown(name).text))) return slot;
    }
}

int symbols_find(const Symbols *symbols, Span name) { return symbols->slots[slot_of(symbols, name)]; }

int symbols_add(Symbols *symbols, Span name) {
    int slot = slot_of(symbols, name);
    // Of spellings that differ in case, the first in the order of bytes stands, wherever in the file it is.
    Shown *known = &symbols->name[symbols->slots[slot]];
    if (symbols->slots[slot] && memcmp(name.at, known->text, (size_t)least(span_length(name), sizeof known->text)) < 0)
        *known = shown(name);
    if (symbols->slots[slot] || symbols->count == MOST_SYMBOLS) return symbols->slots[slot];
    int number = ++symbols->count;
    symbols->slots[slot] = (uint16_t)number;
    symbols->hash[number] = span_hash(name);
    symbols->name[number] = shown(name);
    return number;
}

int symbols_add_after(Symbols *symbols, int before, Span name, uint32_t hash) {
    int number = symbols->successor[before];
    size_t length = (size_t)span_length(name);
    const char *known = symbols->name[number].text;
    bool guessed =
        symbols->hash[number] == hash && length < sizeof(Shown) && !known[length] && !memcmp(known, name.at, length);
    if (!guessed) symbols->successor[before] = (uint16_t)symbols_add(symbols, name);
    return symbols->successor[before];
}

int symbols_set_apart(Symbols *symbols, int number, uint16_t spelling) {
    if (symbols->count == MOST_SYMBOLS) return 0;
    symbols->name[++symbols->count] = symbols->name[number];
    respell(symbols->name[symbols->count].text, spelling);
    return symbols->count;
}

enum { SPELT_BYTES = 16 };

uint16_t spelling_of(Span name) {
    unsigned spelling = 0;
    for (unsigned i = 0; i < SPELT_BYTES && name.at + i < name.end; i++)
        spelling |= (unsigned)(name.at[i] >= 'a' && name.at[i] <= 'z') << i;
    return (uint16_t)spelling;
}

void respell(char *name, uint16_t spelling) {
    for (unsigned i = 0; i < SPELT_BYTES && name[i]; i++)
        if (is_letter(name[i])) name[i] = (char)(lower(name[i]) - ((unsigned)spelling >> i & 1U ? 0 : 'a' - 'A'));
}

const char *symbols_name_of_hash(const Symbols *symbols, uint32_t hash) {
    for (int number = 1; number <= symbols->count; number++)
        if (symbols->hash[number] == hash) return symbols->name[number].text;
    return "another symbol";
}

void symbols_list(const Symbols *symbols, int first, char *text, size_t size) {
    size_t at = 0;
    int next = first;
    for (*text = 0; next <= symbols->count && at + sizeof(Shown) + 32 < size; next++)
        at += (size_t)snprintf(text + at, size - at, "%s%s", at ? ", " : "", symbols->name[next].text);
    if (next <= symbols->count)
        snprintf(text + at, size - at, " and %s%d more", symbols->count == MOST_SYMBOLS ? "at least " : "",
                 symbols->count + 1 - next);
}
