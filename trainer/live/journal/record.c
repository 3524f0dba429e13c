#include "trainer/live/journal/record.h"

#include "env/bars/bars.h"
#include "env/market/features.h"
#include "trainer/live/journal/journal.h"
#include "trainer/live/journal/sheet.h"

#include <stdlib.h>

enum { TIME, SYMBOL, FORCED, OUTSIDE, WEIGHT, HELD_WEIGHT, VALUE, EQUITY, CAPITAL, PAPER_EQUITY, COLUMNS };
static const char *const NAMES[COLUMNS] = {"time",        "symbol", "forced", "outside", "weight",
                                           "held_weight", "value",  "equity", "capital", "paper_equity"};

// A row of the journal. Its spans lie in the sheet.
typedef struct {
    int64_t time;
    int line;
    Span symbol, forced, outside;
    double figures[COLUMNS];
} Entry;

static size_t most_rows(const Sheet *sheet) {
    size_t rows = 1;
    for (const char *at = sheet->rest.at; at < sheet->rest.end; at++) rows += *at == '\n' || *at == '\r';
    return rows;
}

static int read_entry(const Sheet *sheet, const int *columns, Entry *entry, Error *error) {
    const Span *cells = sheet->cells;
    char time[TIME_TEXT];
    *entry = (Entry){0, sheet->line, cells[columns[SYMBOL]], cells[columns[FORCED]], cells[columns[OUTSIDE]], {0}};
    for (int i = WEIGHT; i < COLUMNS; i++) {
        entry->figures[i] = NAN;
        bool optional = i == VALUE || span_among(entry->forced, TAKEN_BACK);
        if (!optional || !span_empty(cells[columns[i]]))
            TRY(read_figure(NAMES[i], cells[columns[i]], false, &entry->figures[i], error));
    }
    return time_parse(sheet_text(sheet, columns[TIME], time, sizeof time), NULL, &entry->time, error);
}

// A row that is short was cut off by a kill, or is being written.
static int read_entries(Sheet *sheet, Entry *entries, int64_t *count, Error *error) {
    int columns[COLUMNS];
    TRY(sheet_columns(sheet, NAMES, COLUMNS, columns, error));
    for (int cells = 0; (cells = sheet_next(sheet));) {
        Entry entry;
        if (cells < sheet->columns) continue;
        int status = read_entry(sheet, columns, &entry, error);
        if (status) error_prefix(error, "%s:%d", sheet->path, sheet->line);
        TRY(status);
        bool taken_back = span_among(entry.forced, TAKEN_BACK);
        while (taken_back && *count && entries[*count - 1].time > entry.time) --*count;
        if (!taken_back) entries[(*count)++] = entry;
    }
    return *count ? STATUS_OK : REFUSE(error, "%s holds no decision yet", sheet->path);
}

static int compare_symbols(const Entry *a, const Entry *b) {
    int longer = span_length(a->symbol) - span_length(b->symbol);
    return longer ? longer : memcmp(a->symbol.at, b->symbol.at, (size_t)span_length(a->symbol));
}

static int by_time(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->line - b->line;
}

static int by_symbol(const void *first, const void *second) {
    int order = compare_symbols(first, second);
    return order ? order : by_time(first, second);
}

static void count_outside(Record *record, Span names) {
    for (Span name = {names.at, names.at}; name.at < names.end; name.at = ++name.end) {
        while (name.end < names.end && *name.end != ';') name.end++;
        OutsideInput *input = record->outside;
        while (input < record->outside + record->outside_count && !span_same(span_of(input->name), name)) input++;
        if (input == record->outside + COUNT_OF(record->outside)) continue;
        if (!input->count++) record->outside_count++;
        snprintf(input->name, sizeof input->name, "%.*s", span_length(name), name.at);
    }
}

static void take_alarms(Record *record, const Entry *entry) {
    if (span_among(entry->forced, "ruin max_drawdown"))
        snprintf(record->halt, sizeof record->halt, "%.*s", span_length(entry->forced), entry->forced.at);
    if (span_among(entry->forced, "split"))
        text_printf(&record->frozen, "%s%s", record->frozen.length ? ", " : "",
                    span_empty(entry->symbol) ? "the instrument" : shown(entry->symbol).text);
}

// An instrument's weight stands until its next row, and of its rows for one time the last counts.
static void add_up(Record *record, Entry *entries, int64_t count, int64_t *times) {
    qsort(entries, (size_t)count, sizeof *entries, by_time);
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        const double *figures = entry->figures;
        if (!record->count || times[record->count - 1] != entry->time) times[record->count++] = entry->time;
        record->moments[record->count - 1] =
            (Moment){entry->time, figures[EQUITY] / figures[CAPITAL], .drift = figures[EQUITY] / figures[PAPER_EQUITY]};
        record->equity = figures[EQUITY];
    }
    qsort(entries, (size_t)count, sizeof *entries, by_symbol);
    double standing = 0;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        bool goes_on = entry + 1 < entries + count && !compare_symbols(entry, entry + 1);
        if (goes_on && entry[1].time == entry->time) continue;
        int64_t place = time_place(times, record->count, entry->time);
        record->moments[place].exposure += fabs(entry->figures[WEIGHT]) - standing;
        record->moments[place].turnover += fabs(entry->figures[WEIGHT] - entry->figures[HELD_WEIGHT]);
        standing = goes_on ? fabs(entry->figures[WEIGHT]) : 0;
        if (place == record->count - 1) take_alarms(record, entry);
        if (place < record->count - RECENT_TIMES || isnan(entry->figures[VALUE])) continue;
        record->recent_decisions++;
        count_outside(record, entry->outside);
    }
    for (int64_t i = 1; i < record->count; i++) record->moments[i].exposure += record->moments[i - 1].exposure;
}

int record_of_journal(Record *record, const char *path, Error *error) {
    Sheet sheet;
    int64_t count = 0;
    int status = sheet_open(&sheet, path, error);
    size_t rows = most_rows(&sheet);
    Entry *entries = calloc(rows, sizeof *entries);
    int64_t *times = calloc(rows, sizeof *times);
    record->moments = calloc(rows, sizeof *record->moments);
    if (!status)
        status = entries && times && record->moments ? read_entries(&sheet, entries, &count, error)
                                                     : FAIL(error, "out of memory for %s", path);
    if (!status) add_up(record, entries, count, times);
    free(entries);
    free(times);
    sheet_close(&sheet);
    return status;
}

enum {
    BOOK_EQUITY,
    BOOK_COST,
    BOOK_TRADED,
    BOOK_EXPOSURE,
    BOOK_UNITS = BOOK_EXPOSURE,
    BOOK_FILL,
    BOOK_CLOSE,
    BOOK_COLUMNS
};

// One instrument's ledger has no exposure, but its first trade shows what a unit is worth.
static int read_books(Record *record, Sheet *sheet, bool basket, Error *error) {
    const char *names[BOOK_COLUMNS] = {"equity",     "cost", "traded", basket ? "gross_exposure" : "units",
                                       "fill_price", "close"};
    int columns[BOOK_COLUMNS], count = basket ? BOOK_EXPOSURE + 1 : BOOK_COLUMNS;
    double multiplier = 0, row[BOOK_COLUMNS] = {0};
    TRY(sheet_columns(sheet, names, count, columns, error));
    record->moments = calloc(most_rows(sheet), sizeof *record->moments);
    if (!record->moments) return FAIL(error, "out of memory for %s", sheet->path);
    for (int cells = 0; (cells = sheet_next(sheet));) {
        int status = cells < sheet->columns ? REFUSE(error, "the row is cut short") : STATUS_OK;
        for (int i = 0; !status && i < count; i++)
            status = read_figure(names[i], sheet->cells[columns[i]], false, &row[i], error);
        if (status) error_prefix(error, "%s:%d", sheet->path, sheet->line);
        TRY(status);
        double equity = row[BOOK_EQUITY];
        if (equity <= 0) break;
        if (!basket && multiplier == 0 && row[BOOK_UNITS] != 0)
            multiplier = row[BOOK_TRADED] / fabs(row[BOOK_UNITS] * row[BOOK_FILL]);
        double exposure = basket ? row[BOOK_EXPOSURE] : fabs(row[BOOK_UNITS]) * row[BOOK_CLOSE] * multiplier / equity;
        record->moments[record->count++] =
            (Moment){0, equity, exposure, row[BOOK_TRADED] / equity, row[BOOK_COST] / equity, 1};
    }
    return record->count > RECENT_TIMES ? STATUS_OK : REFUSE(error, "%s has too few bars to compare with", sheet->path);
}

int record_of_backtest(Record *record, const char *folder, Error *error) {
    static const char *const FILES[] = {"portfolio.csv", "ensemble/portfolio.csv", "test_ledger.csv",
                                        "ensemble/test_ledger.csv"};
    for (int i = 0; i < COUNT_OF(FILES); i++) {
        char path[PATH_BYTES];
        TRY(system_join(path, folder, FILES[i], error));
        if (system_path_kind(path) != PATH_FILE) continue;
        Sheet sheet;
        int status = sheet_open(&sheet, path, error);
        if (!status) status = read_books(record, &sheet, i < COUNT_OF(FILES) / 2, error);
        sheet_close(&sheet);
        return status;
    }
    return REFUSE(error, "%s holds no backtest: name the folder of a run, a sweep or `trainer eval`", folder);
}

void record_free(Record *record) {
    free(record->moments);
    text_free(&record->frozen);
}
