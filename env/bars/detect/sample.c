#include "env/bars/detect/sample.h"
#include "env/bars/bars.h"
#include "env/bars/csv/number.h"
#include "env/bars/csv/stamp.h"
#include "env/bars/detect/names.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SAMPLE_LINES = 4096, MOST_SAMPLE_BYTES = 1 << 20, MOST_SAMPLE_CELLS = 1 << 18, MOST_BLANK_LINES = 1000000 };

// In the order of trial. A comma comes after those that leave it free to be a decimal mark.
static const char SEPARATORS[] = "\t;|, ";

static bool is_serial(Span cell) {
    Stamp stamp;
    return stamp_parse(cell, NUMBERS_AS_SERIALS, &stamp);
}

// Under a header that names the prices, the time need not be one that can be read: that is for a clear refusal.
static bool looks_like_bar(const Span *cells, int count, bool named) {
    int numbers = 0, times = 0;
    for (int i = 0; i < count && (!times || numbers < PRICES); i++) {
        Stamp stamp;
        if (!times && (stamp_guess(cells[i], &stamp) || (!i && is_serial(cells[i]))))
            times++;
        else
            numbers += cell_is_number(cells[i]);
    }
    return (times || named) && numbers >= PRICES;
}

char line_bar_separator(Span line, Span *cells) {
    for (const char *separator = SEPARATORS; *separator; separator++)
        if (looks_like_bar(cells, cells_split(line, *separator, cells), false)) return *separator;
    return 0;
}

int cells_name_prices(const Span *cells, int count) {
    bool named[ROLES + 1] = {0};
    for (int i = 0; i < count; i++) named[name_meaning(cells[i]).role] = true;
    return named[ROLE_OPEN] + named[ROLE_HIGH] + named[ROLE_LOW] + named[ROLE_CLOSE];
}

// Looks at the newest line, while no bar has been met. `*named` counts the prices that the header names.
static void survey(Sample *sample, Span *cells, int *named) {
    int index = sample->count - 1;
    Span text = sample->lines[index].text;
    if (*named == PRICES && looks_like_bar(cells, cells_split(text, sample->separator, cells), true)) return;
    // Words and numbers with spaces between them are a title more often than a bar.
    char separator = line_bar_separator(text, cells);
    if (separator && !(separator == ' ' && is_letter(*text.at) && !is_digit(text.end[-1])) && *text.at != '#') {
        if (separator != sample->separator) sample->header = -1;
        sample->separator = separator;
        return;
    }
    sample->first = sample->count;
    int best = 0;
    for (const char *tried = SEPARATORS; *tried; tried++) {
        int prices = cells_name_prices(cells, cells_split(text, *tried, cells));
        if (prices <= best || prices < *named) continue;
        best = *named = prices;
        sample->header = index;
        sample->separator = *tried;
    }
}

// Under such a header no one cell of a bar need be a date.
static bool names_year(const Sample *sample, Span *cells) {
    int count = sample->header < 0 ? 0 : cells_split(sample->lines[sample->header].text, sample->separator, cells);
    for (int i = 0; i < count; i++)
        if (name_meaning(cells[i]).role == ROLE_YEAR) return true;
    return false;
}

static int gather_cells(Sample *sample, Span *cells, Error *error) {
    if (sample->first == sample->count) return STATUS_OK;
    bool named = names_year(sample, cells);
    for (int i = sample->first - (sample->first > 0); i < sample->count; i++)
        sample->width = (int)most(sample->width, cells_split(sample->lines[i].text, sample->separator, cells));
    int room = (int)least(sample->count - sample->first, MOST_SAMPLE_CELLS / sample->width);
    if (!(sample->cells = malloc((size_t)room * (size_t)sample->width * sizeof(Span))))
        return FAIL(error, "out of memory for reading bars");
    for (int i = sample->first; i < sample->count && sample->rows < room; i++) {
        int count = cells_split(sample->lines[i].text, sample->separator, cells);
        bool last = i == sample->count - 1 && sample->rows >= 2; // it may be a total, or cut short
        if (i > sample->first && (last || !looks_like_bar(cells, count, named))) continue;
        Span *row = sample->cells + sample->rows++ * sample->width;
        for (int column = 0; column < sample->width; column++)
            row[column] = column < count ? cells[column] : span_of("");
    }
    return STATUS_OK;
}

static int read_lines(Sample *sample, TextStream *source, bool patient, Span *cells, uint32_t *place, Error *error) {
    int named = 0, blanks = 0;
    while (sample->count < MOST_SAMPLE_LINES && sample->used < MOST_SAMPLE_BYTES &&
           (patient || sample->first == sample->count)) {
        Line line;
        int status = source_next(source, &line, error);
        *place = line.number;
        if (!line.skipped && (status || !line.text.at)) return status;
        if (line.skipped || span_empty(span_trim(line.text))) {
            if (++blanks > MOST_BLANK_LINES)
                return REFUSE(error, "more blank lines than the limit of %d", MOST_BLANK_LINES);
            continue;
        }
        size_t size = (size_t)span_length(line.text);
        char *copy = memcpy(sample->text + sample->used, line.text.at, size);
        line.text = (Span){copy, copy + size};
        sample->used += size;
        sample->lines[sample->count++] = line;
        if (sample->first == sample->count - 1) survey(sample, cells, &named);
    }
    return STATUS_OK;
}

int sample_take(Sample *sample, TextStream *source, bool patient, uint32_t *place, Error *error) {
    *sample = (Sample){.header = -1};
    sample->lines = calloc(MOST_SAMPLE_LINES, sizeof(Line));
    sample->text = malloc(MOST_SAMPLE_BYTES + MOST_LINE_BYTES);
    Span *cells = malloc(MOST_CELLS * sizeof(Span));
    int status = sample->lines && sample->text && cells ? read_lines(sample, source, patient, cells, place, error)
                                                        : FAIL(error, "out of memory for reading bars");
    if (!status) status = gather_cells(sample, cells, error);
    free(cells);
    return status;
}

double sample_number(const Sample *sample, int row, int column) {
    double value = 0;
    Span cell = sample_cell(sample, row, column);
    return number_parse(cell, '.', &value) || number_parse(cell, ',', &value) ? value : NAN;
}

void sample_free(Sample *sample) {
    free(sample->lines);
    free(sample->text);
    free(sample->cells);
    *sample = (Sample){0};
}
