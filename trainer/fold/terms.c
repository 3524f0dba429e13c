#include "trainer/fold/terms.h"

#include "env/bars/csv/source.h"
#include "env/bars/mends.h"
#include "trainer/settings/keys.h"
#include "trainer/settings/spelling.h"

#include <stdlib.h>

enum { MOST_COLUMNS = 64, MOST_TITLE_LINES = 100 };

static const char SYMBOL_NAMES[] = "symbol ticker tic instrument";

// -1 for a label.
static int key_of(Span name) {
    char spelt[128];
    int key = 0;
    Error unused;
    snprintf(spelt, sizeof spelt, "%s%s", memchr(name.at, '.', (size_t)span_length(name)) ? "" : "market.",
             shown(name).text);
    return settings_key_find(spelt, &key, &unused) ? -1 : key;
}

// A misspelt cost would pass for a label, and the instrument would trade without it.
static int check_name(Span name, Error *error) {
    int key = key_of(name);
    bool shared = key == KEY_market_capital || key == KEY_market_instruments || key == KEY_market_spread_column ||
                  key == KEY_market_funding_column || key == KEY_market_cost_stated;
    if (key >= 0 && (shared || strcmp(SETTING_KEYS[key].section, "market") != 0))
        return REFUSE(error, "%s is the same for all instruments: set it in the config, and remove this column",
                      SETTING_KEYS[key].name);
    for (int near = 0; key < 0 && near < KEY_COUNT; near++)
        if (!strcmp(SETTING_KEYS[near].section, "market") && span_length(name) > 4 &&
            spelling_distance(shown(name).text, SETTING_KEYS[near].key) < 2)
            return REFUSE(error, "did you mean %s for the column '%s'? As a label it needs a name less like that",
                          SETTING_KEYS[near].key, shown(name).text);
    return STATUS_OK;
}

typedef struct {
    char separator; // 0 before the header
    int columns, symbol_at, rows;
    int keys[MOST_COLUMNS];
    Span cells[MOST_CELLS];
    Settings scratch;
} TableReader;

static void add_row(const TableReader *reader, int count, Text *text) {
    for (int i = 0; i < reader->columns; i++) {
        int column = !i ? reader->symbol_at : i - (i <= reader->symbol_at);
        Span cell = column < count ? reader->cells[column] : span_of("");
        for (const char *at = cell.at; at < cell.end; at++) text_append(text, (unsigned char)*at < ' ' ? " " : at, 1);
        text_add(text, i + 1 < reader->columns ? "\t" : "\n");
    }
}

// Passes over a line that is not the header.
static int take_header(TableReader *reader, Span line, Text *text, Error *error) {
    for (const char *separator = ",;\t|"; *separator && !reader->separator; separator++) {
        reader->columns = cells_split(line, *separator, reader->cells);
        for (int i = reader->columns - 1; i >= 0 && reader->columns > 1; i--) {
            if (!span_among(reader->cells[i], SYMBOL_NAMES)) continue;
            reader->symbol_at = i;
            reader->separator = *separator;
        }
    }
    if (!reader->separator) return STATUS_OK;
    while (span_empty(reader->cells[reader->columns - 1])) reader->columns--;
    if (reader->columns > MOST_COLUMNS) return REFUSE(error, "more columns than the limit of %d", MOST_COLUMNS);
    for (int i = 0; i < reader->columns; i++) {
        TRY(check_name(reader->cells[i], error));
        reader->keys[i] = key_of(reader->cells[i]);
        for (int other = 0; other < i; other++)
            if (reader->keys[i] >= 0 && reader->keys[i] == reader->keys[other])
                return REFUSE(error, "two columns give %s", SETTING_KEYS[reader->keys[i]].name);
    }
    add_row(reader, reader->columns, text);
    return STATUS_OK;
}

static int take_row(TableReader *reader, Span line, Text *text, Error *error) {
    int count = cells_split(line, reader->separator, reader->cells);
    while (count && span_empty(reader->cells[count - 1])) count--;
    if (!count) return STATUS_OK;
    if (count > reader->columns)
        return REFUSE(error, "the row has %d cells, and the header names %d", count, reader->columns);
    if (count <= reader->symbol_at || span_empty(reader->cells[reader->symbol_at]))
        return REFUSE(error, "the row has no symbol");
    if (++reader->rows > MOST_INSTRUMENTS) return REFUSE(error, "more rows than the limit of %d", MOST_INSTRUMENTS);
    for (int i = 0; i < count; i++)
        if (reader->keys[i] >= 0 && !span_empty(reader->cells[i]))
            TRY(value_store(&reader->scratch, &SETTING_KEYS[reader->keys[i]], shown(reader->cells[i]).text,
                            (ValueOrigin){0}, error));
    add_row(reader, count, text);
    return STATUS_OK;
}

static int read_lines(TableReader *reader, TextStream *source, const char *path, Text *text, Error *error) {
    for (;;) {
        Line line = {0};
        int status = source_next(source, &line, error);
        if (!status && (!line.text.at || (!reader->separator && line.number > MOST_TITLE_LINES))) break;
        if (!status) status = (reader->separator ? take_row : take_header)(reader, line.text, text, error);
        if (status) return error_at((Place){path, line.number}, status, error);
    }
    if (reader->separator) return text_check(text, error);
    return REFUSE(error, "%s: no line is a header such as symbol,cost_bps,sector", path);
}

int terms_read(Terms *terms, const char *path, Error *error) {
    *terms = (Terms){0};
    TableReader *reader = calloc(1, sizeof *reader);
    TextStream *source = NULL;
    Text text = {0};
    int status = reader ? source_open_path(path, &source, error) : FAIL(error, "out of memory for %s", path);
    if (!status) status = read_lines(reader, source, path, &text, error);
    if (!status && (status = terms_parse(terms, text.data, error))) error_prefix(error, "%s", path);
    if (status) error_prefix(error, "market.instruments");
    source_close(source);
    text_free(&text);
    free(reader);
    return status;
}

static int compare_symbols(const char *a, const char *b) {
    for (; *a && lower(*a) == lower(*b); a++) b++;
    return (unsigned char)lower(*a) - (unsigned char)lower(*b);
}

static int compare_rows(const void *a, const void *b) { return compare_symbols(*(char *const *)a, *(char *const *)b); }

static int cut_up(Terms *terms, Error *error) {
    int count = 0;
    for (const char *at = terms->text.data; *at; at++) {
        count += *at == '\t' || *at == '\n';
        if (*at == '\n' && !terms->columns) terms->columns = count;
    }
    if (!count || !terms->columns || count % terms->columns)
        return REFUSE(error, "the table of instruments is damaged");
    terms->rows = count / terms->columns - 1;
    terms->store = malloc(terms->text.length + 1);
    terms->cells = (char **)calloc((size_t)count, sizeof *terms->cells);
    terms->keys = calloc((size_t)terms->columns, sizeof *terms->keys);
    if (!terms->store || !terms->cells || !terms->keys) return FAIL(error, "out of memory for the instruments");
    char *at = memcpy(terms->store, terms->text.data, terms->text.length + 1);
    for (int i = 0; i < count; i++) {
        terms->cells[i] = at;
        at += strcspn(at, "\t\n");
        *at++ = 0;
        if (i < terms->columns) terms->keys[i] = key_of(span_of(terms->cells[i]));
    }
    qsort((void *)(terms->cells + terms->columns), (size_t)terms->rows, (size_t)terms->columns * sizeof(char *),
          compare_rows);
    for (int row = 1; row < terms->rows; row++)
        if (!compare_symbols(terms_cell(terms, row - 1, 0), terms_cell(terms, row, 0)))
            return REFUSE(error, "the symbol %s has two rows", terms_cell(terms, row, 0));
    return STATUS_OK;
}

int terms_parse(Terms *terms, const char *text, Error *error) {
    *terms = (Terms){0};
    if (!text || !*text) return STATUS_OK;
    text_add(&terms->text, text);
    int status = text_check(&terms->text, error);
    if (!status) status = cut_up(terms, error);
    if (status) terms_free(terms);
    return status;
}

void terms_free(Terms *terms) {
    text_free(&terms->text);
    free(terms->store);
    free((void *)terms->cells);
    free(terms->keys);
    *terms = (Terms){0};
}

int terms_row(const Terms *terms, const char *symbol) {
    if (!terms->rows) return -1;
    char *const *first = terms->cells + terms->columns;
    char *const *found = (char *const *)bsearch((const void *)&symbol, (const void *)first, (size_t)terms->rows,
                                                (size_t)terms->columns * sizeof(char *), compare_rows);
    return found ? (int)((found - first) / terms->columns) : -1;
}

int terms_apply(const Terms *terms, const char *symbol, const Settings *base, Settings *own, Error *error) {
    int row = terms_row(terms, symbol);
    own->market = base->market;
    memcpy(own->named, base->named, sizeof own->named);
    // config.ini names cost_bps whoever chose it. One that nobody chose gives way to a row's other fees.
    own->named[KEY_market_cost_bps] = base->market.cost_stated;
    for (int column = 1; row >= 0 && column < terms->columns; column++)
        if (terms->keys[column] >= 0 && *terms_cell(terms, row, column))
            TRY(value_set(own, &SETTING_KEYS[terms->keys[column]], terms_cell(terms, row, column), (ValueOrigin){0},
                          error));
    return STATUS_OK;
}

uint64_t terms_hash(const Terms *terms) {
    uint64_t hash = 0;
    for (int row = 0; row < terms->rows; row++)
        for (int column = 1; column < terms->columns; column++)
            if (terms->keys[column] >= 0)
                hash += (uint64_t)span_hash(span_of(terms_cell(terms, row, 0))) *
                        (span_hash(span_of(terms_cell(terms, row, column))) ^
                         span_hash(span_of(SETTING_KEYS[terms->keys[column]].key)));
    return hash;
}
