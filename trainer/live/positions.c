#include "trainer/live/positions.h"

#include "env/bars/csv/number.h"
#include "trainer/live/journal/sheet.h"

#include <stdlib.h>

enum { SYMBOL, UNITS, COLUMNS };
static const char *const NAMES[COLUMNS] = {"symbol ticker", "position units quantity qty shares"};

// Where commas part the cells, the decimal mark is a point. Elsewhere 1.100 and 1,100 may each be either number.
static int read_units(Span cell, char separator, double *units, Error *error) {
    double by_comma = 0;
    bool counts = !memchr(cell.at, '%', (size_t)span_length(cell)) && !memchr(cell.at, '$', (size_t)span_length(cell));
    bool point = counts && number_parse(cell, '.', units), comma = counts && number_parse(cell, ',', &by_comma);
    if (point && comma && *units != by_comma && separator != ',')
        return REFUSE(error,
                      "the position '%s' may be %s or %s: write it with no mark between the thousands, or save "
                      "the file with commas between its cells",
                      shown(cell).text, number_text(*units).text, number_text(by_comma).text);
    if (!point) *units = by_comma;
    *units += 0.0; // -0 is 0
    if ((point || comma) && fabs(*units) <= 1e15) return STATUS_OK;
    return REFUSE(error, "the position must be a number of units, such as -1250, and not '%s'", shown(cell).text);
}

static int read_row(const Sheet *sheet, int cells, const int *columns, BrokerReport *report, Error *error) {
    *report = NOTHING_TOLD;
    if (cells != sheet->columns) return REFUSE(error, "the row has %d cells, and the header %d", cells, sheet->columns);
    if (!*sheet_text(sheet, columns[SYMBOL], report->symbol, sizeof report->symbol))
        return REFUSE(error, "the symbol is missing");
    return read_units(sheet->cells[columns[UNITS]], sheet->separator, &report->position, error);
}

static int by_symbol(const void *first, const void *second) {
    return strcmp(((const BrokerReport *)first)->symbol, ((const BrokerReport *)second)->symbol);
}

static int read_rows(Sheet *sheet, BrokerReport *positions, int *count, Error *error) {
    int columns[COLUMNS];
    // A broker's export may begin with a title or the account's name.
    while (sheet_column(sheet, NAMES[SYMBOL]) < 0 && !span_empty(sheet->rest)) sheet_take_header(sheet);
    TRY(sheet_columns(sheet, NAMES, COLUMNS, columns, error));
    if (sheet_column(sheet, "side direction") >= 0)
        return REFUSE(error,
                      "%s has a column for the side: leave it out, and give a short position as a negative number",
                      sheet->path);
    for (int cells = 0; (cells = sheet_next(sheet));) {
        int status = *count < MOST_INSTRUMENTS ? read_row(sheet, cells, columns, &positions[(*count)++], error)
                                               : REFUSE(error, "a basket has at most %d symbols", MOST_INSTRUMENTS);
        if (status) error_prefix(error, "%s:%d", sheet->path, sheet->line);
        TRY(status);
    }
    qsort(positions, (size_t)*count, sizeof *positions, by_symbol);
    for (int i = 1; i < *count; i++)
        if (!by_symbol(&positions[i - 1], &positions[i]))
            return REFUSE(error, "%s lists %s twice", sheet->path, shown(span_of(positions[i].symbol)).text);
    return STATUS_OK;
}

int positions_read(const char *path, BrokerReport *positions, int *count, Error *error) {
    Sheet sheet;
    *count = 0;
    int status = sheet_open(&sheet, path, error);
    if (!status) status = read_rows(&sheet, positions, count, error);
    sheet_close(&sheet);
    return status;
}
