// A file of closes alone, such as an index's levels. Its lines are written again as bars whose four prices are equal,
// so that dates and numbers are read as those of any other file.
#include "base/text/text.h"
#include "env/bars/bars.h"
#include "env/bars/csv/number.h"
#include "env/bars/csv/source.h"
#include "env/bars/detect/names.h"

#include <stdlib.h>

enum { MOST_TITLE_LINES = 32 };

typedef struct {
    char separator; // 0 until the header has been met
    int width, close;
    bool kept[MOST_CELLS]; // the columns that say when, and of what
    Span cells[MOST_CELLS];
    Text text;
} Closes;

// The adjusted close, the close, or the only column beside the time. Beside an open, a high or a low there is none:
// those are bars, and their fault is another.
static bool take_header(Closes *closes, Span line, char separator) {
    int width = cells_split(line, separator, closes->cells), times = 0, others = 0, best = 0;
    while (width && span_empty(closes->cells[width - 1])) width--;
    for (int i = 0; i < width; i++) {
        Role role = !i && span_empty(closes->cells[i]) ? ROLE_TIME : name_meaning(closes->cells[i]).role;
        if (role < ROLE_CLOSE) return false;
        times += role == ROLE_TIME;
        closes->kept[i] = role >= ROLE_SYMBOL && role <= ROLE_TIME;
        if (closes->kept[i] || span_empty(closes->cells[i])) continue;
        int claim = role == ROLE_ADJUSTED ? 3 : role == ROLE_CLOSE ? 2 : 1;
        others = claim > best ? 1 : others + (claim == best);
        if (claim > best) closes->close = i;
        best = (int)most(best, claim);
    }
    closes->width = width;
    return times && others == 1;
}

static void add_cell(Closes *closes, Span cell) {
    text_printf(&closes->text, "\"%.*s\"%c", span_length(cell), cell.at, closes->separator);
}

// `close` is NULL for the header.
static void add_line(Closes *closes, const Span *close) {
    for (int i = 0; i < closes->width; i++)
        if (closes->kept[i]) add_cell(closes, closes->cells[i]);
    for (int price = 0; price < PRICES; price++) add_cell(closes, close ? *close : span_of(PRICE_NAMES[price]));
}

static int take_line(Closes *closes, Span line, Error *error) {
    if (!closes->separator) {
        for (const char *tried = "\t;|,"; *tried && !closes->separator; tried++)
            if (take_header(closes, line, *tried)) closes->separator = *tried;
        if (closes->separator) add_line(closes, NULL);
        return STATUS_OK;
    }
    int count = cells_split(line, closes->separator, closes->cells);
    for (int i = count; i < closes->width; i++) closes->cells[i] = span_of("");
    for (int i = closes->width; i < count; i++)
        if (!span_empty(closes->cells[i])) return REFUSE(error, "the row has more cells than the header");
    Span close = closes->cells[closes->close];
    double value = 0;
    if (cell_is_missing(close) || span_same(close, span_of("."))) return STATUS_OK; // a holiday
    if ((number_parse(close, '.', &value) || number_parse(close, ',', &value)) && value < 0)
        return REFUSE(error, "'%s' is below zero: give prices or an index's levels, and not returns",
                      shown(close).text);
    add_line(closes, &close);
    return STATUS_OK;
}

// Each line keeps its number.
static int rewrite(Closes *closes, TextStream *source, const char *path, Error *error) {
    for (uint32_t written = 1;;) {
        Line line;
        int status = source_next(source, &line, error);
        if (!status && (!line.text.at || (!closes->separator && line.number > MOST_TITLE_LINES))) return STATUS_OK;
        for (; written < line.number; written++) text_add(&closes->text, "\n");
        if (!status) status = take_line(closes, line.text, error);
        if (status) error_prefix(error, "%s:%u", path, line.number);
        TRY(status);
        if (!line.unfinished && closes->separator) text_add(&closes->text, "\n");
        written += !line.unfinished && closes->separator;
    }
}

int bars_read_closes(const char *path, const ReadOptions *options, Bars *bars, Error *error) {
    int refusal = bars_read(&path, 1, options, bars, error);
    if (refusal != STATUS_BAD_INPUT) return refusal;
    Closes *closes = calloc(1, sizeof *closes);
    if (!closes) return FAIL(error, "out of memory for reading %s", path);
    TextStream *source = NULL;
    Error own;
    int status = source_open_path(path, &source, &own);
    if (!status) status = rewrite(closes, source, path, &own);
    source_close(source);
    if (!status) status = text_check(&closes->text, &own);
    if (!closes->separator) status = refusal;
    if (!status) status = bars_parse(path, closes->text.data, closes->text.length, options, bars, &own);
    if (status && closes->separator) *error = own;
    text_free(&closes->text);
    free(closes);
    return status;
}
