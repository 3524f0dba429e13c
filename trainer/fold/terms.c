#include "trainer/fold/terms.h"

#include "env/bars/csv/number.h"
#include "env/bars/csv/source.h"
#include "env/bars/mends.h"
#include "trainer/settings/keys.h"
#include "trainer/settings/spelling.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_COLUMNS = 64, MOST_TITLE_LINES = 100 };

static const char SYMBOL_NAMES[] = "symbol ticker tic instrument";
static const char LABEL_MARK[] = "label:";

// Headers that leave no doubt of their meaning and unit, as `folded` spells them.
static const struct {
    int key;
    const char *names;
} ALIASES[] = {
    {KEY_market_multiplier, "pointvalue pointvalue$ pointvalueusd bigpointvalue valueperpoint contractmultiplier"},
    {KEY_market_commission, "commission$ commissionusd commissionperside commissionperside$"},
    {KEY_market_slippage, "slippagepts slippagepoints"},
    {KEY_market_cost_bps, "costbp costsbps costbpsperside"},
};

// Words in a header that tell of a cost or a size, and the way out where it is no key.
static const struct {
    const char *word, *advice;
} HINTS[] = {
    {"spread", "Give half of it as slippage, in price points, or as cost_bps"},
    {"slip", "Name it slippage if it is price points a side, or cost_bps if basis points a side"},
    {"commis", "Name it commission if it is money a unit a side, or cost_bps if basis points a side"},
    {"fee", "Name it commission if it is money a unit a side, or cost_bps if basis points a side"},
    {"cost", "Name it commission if it is money a unit a side, or cost_bps if basis points a side"},
    {"borrow", "Name it funding_short if it is percent a year"},
    {"funding", "Name it funding_long or funding_short if it is percent a year"},
    {"mult", "Name it multiplier if it is the money that one unit earns on one price point"},
    {"size", "Name it multiplier if it is the money that one unit earns on one price point, or lot if units are "
             "multiples of it"},
    {"value", "Name it multiplier if it is the money that one unit earns on one price point"},
};

// In lower case, without spaces, brackets and the like.
static Shown folded(const char *name) {
    Shown out = {""};
    size_t length = 0;
    for (; *name && length + 1 < sizeof out.text; name++)
        if (!strchr(" _-()[],", *name)) out.text[length++] = lower(*name);
    return out;
}

static bool take_label_mark(Span *name) {
    int length = (int)strlen(LABEL_MARK);
    if (span_length(*name) < length || !span_same((Span){name->at, name->at + length}, span_of(LABEL_MARK)))
        return false;
    *name = span_trim((Span){name->at + length, name->end});
    return true;
}

// A column named benchmark says which index each instrument belongs with, and is a label.
static bool may_be_a_term(int key) {
    return !strcmp(SETTING_KEYS[key].section, "market") && key != KEY_market_benchmark;
}

// -1 for a label.
static int key_of(Span name) {
    char spelt[128];
    int key = 0;
    Error unused;
    snprintf(spelt, sizeof spelt, "%s%s", memchr(name.at, '.', (size_t)span_length(name)) ? "" : "market.",
             shown(name).text);
    return settings_key_find(spelt, &key, &unused) || key == KEY_market_benchmark ? -1 : key;
}

// Of a header in a file. What is stored has the key's own name, so that new aliases never change a stored table.
static int key_meant(Span name) {
    Shown plain = folded(shown(name).text);
    for (int i = 0; i < COUNT_OF(ALIASES); i++)
        if (span_among(span_of(plain.text), ALIASES[i].names)) return ALIASES[i].key;
    for (int key = 0; key < KEY_COUNT; key++)
        if (may_be_a_term(key) && !strcmp(plain.text, folded(SETTING_KEYS[key].key).text)) return key;
    return key_of(name);
}

// A misspelt cost would pass for a label, and the instrument would trade without it.
static int check_name(Span name, int key, Error *error) {
    bool shared = key == KEY_market_capital || key == KEY_market_cash_rate || key == KEY_market_cash_rate_column ||
                  key == KEY_market_funding_interval || key == KEY_market_instruments ||
                  key == KEY_market_spread_column || key == KEY_market_funding_column || key == KEY_market_cost_stated;
    if (key >= 0 && (shared || strcmp(SETTING_KEYS[key].section, "market") != 0))
        return REFUSE(error, "%s is the same for all instruments: set it in the config, and remove this column",
                      SETTING_KEYS[key].name);
    for (int near = 0; key < 0 && near < KEY_COUNT; near++)
        if (may_be_a_term(near) && span_length(name) > 4 &&
            spelling_distance(shown(name).text, SETTING_KEYS[near].key) < 2)
            return REFUSE(error, "did you mean %s for the column '%s'? If it is a label, name it label:%s",
                          SETTING_KEYS[near].key, shown(name).text, shown(name).text);
    return STATUS_OK;
}

typedef struct {
    Shown name;
    int key;
    bool may_hold_numbers;       // though it is no key
    int filled, numbers, digits; // its cells: in all, that are numbers, and that have a digit
} TermsColumn;

typedef struct {
    char separator; // 0 before the header
    int columns, symbol_at, rows;
    bool points, commas;                  // whether some number can only have that decimal mark
    uint32_t lines[1 + MOST_INSTRUMENTS]; // of the header and the rows
    TermsColumn column[MOST_COLUMNS];     // the symbol's comes first
    Span cells[MOST_CELLS];
    Text typed; // the rows, as Terms.text has them, with their numbers as they were typed
    Settings scratch;
} TableReader;

// Of the line that was last split into `count` cells.
static Span cell_of(const TableReader *reader, int column, int count) {
    int at = !column ? reader->symbol_at : column - (column <= reader->symbol_at);
    return at < count ? reader->cells[at] : span_of("");
}

static void add_cell(Span cell, bool last, Text *text) {
    for (const char *at = cell.at; at < cell.end; at++) text_append(text, (unsigned char)*at < ' ' ? " " : at, 1);
    text_add(text, last ? "\n" : "\t");
}

static bool takes_numbers(int key) { return key >= 0 && SETTING_KEYS[key].kind == KIND_NUMBER; }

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
        Span name = cell_of(reader, i, reader->columns), label = name;
        bool marked = take_label_mark(&label), index = i == 1 && reader->symbol_at && span_empty(name); // pandas'
        int key = marked ? -1 : key_meant(name);
        if (!marked) TRY(check_name(name, key, error));
        reader->column[i] = (TermsColumn){shown(name), key, .may_hold_numbers = !i || marked || index};
        for (int other = 0; other < i; other++)
            if (key >= 0 && key == reader->column[other].key)
                return REFUSE(error, "two columns give %s: '%s' and '%s'", SETTING_KEYS[key].name,
                              reader->column[other].name.text, shown(name).text);
        add_cell(key == key_of(name) || marked ? name : span_of(SETTING_KEYS[key].key), i + 1 == reader->columns, text);
    }
    return STATUS_OK;
}

static void note_cell(TableReader *reader, TermsColumn *column, Span cell) {
    double value = 0;
    bool by_point = number_parse(cell, '.', &value), by_comma = number_parse(cell, ',', &value);
    column->filled += !cell_is_missing(cell);
    column->numbers += by_point || by_comma;
    column->digits += span_has_digit(cell);
    reader->points |= takes_numbers(column->key) && by_point && !by_comma;
    reader->commas |= takes_numbers(column->key) && by_comma && !by_point;
}

static int take_row(TableReader *reader, Span line, Error *error) {
    int count = cells_split(line, reader->separator, reader->cells);
    while (count && span_empty(reader->cells[count - 1])) count--;
    if (!count) return STATUS_OK;
    if (count > reader->columns)
        return REFUSE(error, "the row has %d cells, and the header names %d", count, reader->columns);
    if (count <= reader->symbol_at || span_empty(reader->cells[reader->symbol_at]))
        return REFUSE(error, "the row has no symbol");
    if (++reader->rows > MOST_INSTRUMENTS) return REFUSE(error, "more rows than the limit of %d", MOST_INSTRUMENTS);
    for (int i = 0; i < reader->columns; i++) {
        note_cell(reader, &reader->column[i], cell_of(reader, i, count));
        add_cell(cell_of(reader, i, count), i + 1 == reader->columns, &reader->typed);
    }
    return text_check(&reader->typed, error);
}

// A column of costs that passed for a label would leave its instruments to trade without them.
static int check_label(const TermsColumn *column, Error *error) {
    if (column->key >= 0 || column->may_hold_numbers) return STATUS_OK;
    const char *advice = NULL;
    for (int i = 0; i < COUNT_OF(HINTS) && !advice; i++)
        if (strstr(folded(column->name.text).text, HINTS[i].word)) advice = HINTS[i].advice;
    if (advice ? !column->digits : !column->numbers || 2 * column->numbers < column->filled) return STATUS_OK;
    return REFUSE(error,
                  "the column '%s' holds numbers, and is no key of [market]. %s. If it is only a label, name it "
                  "label:%s",
                  column->name.text,
                  advice ? advice : "Name it as a key, such as multiplier, lot, cost_bps, commission or slippage",
                  column->name.text);
}

// 1.000 and 1,000 go by the decimal mark of the table's other numbers. Where none tells, a table with commas between
// its cells has points.
static int settle_number(const TableReader *reader, const TermsColumn *column, Shown *cell, Error *error) {
    Span figure = span_of(cell->text);
    bool money = column->key == KEY_market_multiplier || column->key == KEY_market_commission;
    if (money && span_take(&figure, "$")) *cell = shown(span_trim(figure));
    figure = span_of(cell->text);
    double by_point = 0, by_comma = 0;
    if (!number_parse(figure, '.', &by_point) || !number_parse(figure, ',', &by_comma) || by_point == by_comma)
        return STATUS_OK;
    char *mark = strpbrk(cell->text, ".,");
    if (!mark || (*mark == '.' && !reader->commas && (reader->points || reader->separator == ','))) return STATUS_OK;
    if (reader->points == reader->commas)
        return REFUSE(error,
                      "%s: '%s' may be %s or %s, and the table's other numbers do not tell which. Write it "
                      "without a mark for thousands, or with a fourth decimal",
                      column->name.text, cell->text, number_text(fmin(by_point, by_comma)).text,
                      number_text(fmax(by_point, by_comma)).text);
    if (*mark == (reader->commas ? ',' : '.'))
        *mark = '.';
    else
        memmove(mark, mark + 1, strlen(mark));
    return STATUS_OK;
}

// Moves `*at` over one row of `typed`.
static int settle_row(TableReader *reader, const char **at, Text *text, Error *error) {
    for (int i = 0; i < reader->columns; i++) {
        const TermsColumn *column = &reader->column[i];
        Span cell = {*at, *at + strcspn(*at, "\t\n")};
        Shown value = shown(cell);
        *at = cell.end + 1;
        if (takes_numbers(column->key)) {
            TRY(settle_number(reader, column, &value, error));
            cell = span_of(value.text);
        }
        if (column->key >= 0 && !span_empty(cell))
            TRY(value_store(&reader->scratch, &SETTING_KEYS[column->key], value.text, (ValueOrigin){0}, error));
        add_cell(cell, i + 1 == reader->columns, text);
    }
    return STATUS_OK;
}

// What only all the rows together can tell.
static int settle(TableReader *reader, const char *path, Text *text, Error *error) {
    int status = STATUS_OK, row = 0;
    for (int i = 0; i < reader->columns && !status; i++) status = check_label(&reader->column[i], error);
    for (const char *at = reader->typed.data; !status && row < reader->rows; row++)
        status = settle_row(reader, &at, text, error);
    return status ? error_at((Place){path, reader->lines[row]}, status, error) : text_check(text, error);
}

static int read_lines(TableReader *reader, TextStream *source, const char *path, Text *text, Error *error) {
    for (;;) {
        Line line = {0};
        int status = source_next(source, &line, error);
        if (!status && (!line.text.at || (!reader->separator && line.number > MOST_TITLE_LINES))) break;
        int rows = reader->separator ? reader->rows : -1;
        if (!status)
            status = rows < 0 ? take_header(reader, line.text, text, error) : take_row(reader, line.text, error);
        if (!status && reader->rows > rows) reader->lines[reader->rows] = line.number;
        if (status) return error_at((Place){path, line.number}, status, error);
    }
    if (reader->separator) return settle(reader, path, text, error);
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
    if (reader) text_free(&reader->typed);
    free(reader);
    return status;
}

static int compare_symbols(const char *a, const char *b) {
    for (; *a && lower(*a) == lower(*b); a++) b++;
    return (unsigned char)lower(*a) - (unsigned char)lower(*b);
}

static int compare_rows(const void *a, const void *b) { return compare_symbols(*(char *const *)a, *(char *const *)b); }

// Symbols that differ only in their case may be two instruments.
static int compare_rows_exactly(const void *a, const void *b) {
    int order = compare_rows(a, b);
    return order ? order : strcmp(*(char *const *)a, *(char *const *)b);
}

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
        if (i >= terms->columns) continue;
        Span name = span_of(terms->cells[i]);
        terms->keys[i] = take_label_mark(&name) ? -1 : key_of(name);
        terms->cells[i] += name.at - terms->cells[i];
    }
    qsort((void *)(terms->cells + terms->columns), (size_t)terms->rows, (size_t)terms->columns * sizeof(char *),
          compare_rows_exactly);
    for (int row = 1; row < terms->rows; row++)
        if (!strcmp(terms_cell(terms, row - 1, 0), terms_cell(terms, row, 0)))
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
    size_t rows = (size_t)terms->rows, size = (size_t)terms->columns * sizeof(char *);
    char *const *found =
        (char *const *)bsearch((const void *)&symbol, (const void *)first, rows, size, compare_rows_exactly);
    if (!found) found = (char *const *)bsearch((const void *)&symbol, (const void *)first, rows, size, compare_rows);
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

static uint64_t column_hash(const Terms *terms, int column) {
    uint64_t hash = 0;
    for (int row = 0; row < terms->rows; row++)
        hash += (uint64_t)span_hash(span_of(terms_cell(terms, row, 0))) *
                (span_hash(span_of(terms_cell(terms, row, column))) ^
                 span_hash(span_of(SETTING_KEYS[terms->keys[column]].key)));
    return hash;
}

uint64_t terms_hash(const Terms *terms) {
    uint64_t hash = 0;
    for (int column = 1; column < terms->columns; column++)
        if (terms->keys[column] >= 0) hash += column_hash(terms, column);
    return hash;
}

bool terms_had_hash(const Terms *terms, uint64_t hash) {
    uint64_t parts[20];
    int count = 0;
    for (int column = 1; column < terms->columns && count < COUNT_OF(parts); column++)
        if (terms->keys[column] >= 0) parts[count++] = column_hash(terms, column);
    for (uint32_t chosen = 0; chosen < 1U << (unsigned)count; chosen++) {
        uint64_t sum = 0;
        for (int i = 0; i < count; i++) sum += (chosen >> (unsigned)i & 1U) * parts[i];
        if (sum == hash) return true;
    }
    return false;
}
