#include "trainer/live/journal/sheet.h"

#include "base/system/system.h"

#include <math.h>
#include <stdlib.h>

static Span take_line(Sheet *sheet) {
    Span line = {sheet->rest.at, sheet->rest.at};
    while (line.end < sheet->rest.end && *line.end != '\n' && *line.end != '\r') line.end++;
    sheet->rest.at = line.end;
    span_take(&sheet->rest, "\r");
    span_take(&sheet->rest, "\n");
    sheet->line++;
    return line;
}

int sheet_next(Sheet *sheet) {
    while (!span_empty(sheet->rest)) {
        int count = cells_split(take_line(sheet), sheet->separator, sheet->cells);
        for (int i = 0; i < count; i++)
            if (!span_empty(sheet->cells[i])) return count;
    }
    return 0;
}

void sheet_take_header(Sheet *sheet) {
    sheet->separator = sheet->rest.at[strcspn(sheet->rest.at, ",;\t")];
    if (!sheet->separator) sheet->separator = ',';
    sheet->cells = sheet->names;
    sheet->columns = sheet_next(sheet);
    sheet->cells += MOST_CELLS;
}

int sheet_open(Sheet *sheet, const char *path, Error *error) {
    size_t size = 0;
    *sheet = (Sheet){.path = path, .names = calloc(2 * (size_t)MOST_CELLS, sizeof(Span))};
    if (!sheet->names) return FAIL(error, "out of memory for %s", path);
    TRY(system_read_file(path, system_free_memory() / 4, &sheet->bytes, &size, error));
    if (memchr(sheet->bytes, 0, size))
        return REFUSE(error, "%s is not text in UTF-8: save it as CSV in that encoding", path);
    sheet->rest = (Span){sheet->bytes, sheet->bytes + size};
    span_take(&sheet->rest, "\xEF\xBB\xBF");
    sheet_take_header(sheet);
    return sheet->columns ? STATUS_OK : REFUSE(error, "%s is empty, and needs at least its header", path);
}

void sheet_close(Sheet *sheet) {
    free(sheet->bytes);
    free(sheet->names);
    *sheet = (Sheet){0};
}

int sheet_column(const Sheet *sheet, const char *words) {
    for (int column = 0; column < sheet->columns; column++)
        if (span_among(sheet->names[column], words)) return column;
    return -1;
}

int sheet_columns(const Sheet *sheet, const char *const *words, int count, int *columns, Error *error) {
    for (int i = 0; i < count; i++)
        if ((columns[i] = sheet_column(sheet, words[i])) < 0)
            return REFUSE(error, "%s: its header has no column named %.*s", sheet->path, (int)strcspn(words[i], " "),
                          words[i]);
    return STATUS_OK;
}

char *sheet_text(const Sheet *sheet, int column, char *text, size_t size) {
    Span cell = sheet->cells[column];
    size_t length = 0;
    if (span_length(cell) > 1 && *cell.at == '\'' && strchr("=+-@", cell.at[1])) cell.at++;
    for (; cell.at < cell.end && length + 1 < size; cell.at++) {
        text[length++] = *cell.at;
        cell.at += *cell.at == '"' && cell.at + 1 < cell.end && cell.at[1] == '"';
    }
    text[length] = 0;
    return text;
}

int read_figure(const char *name, Span text, bool positive, double *value, Error *error) {
    char digits[64], *end = NULL;
    snprintf(digits, sizeof digits, "%.*s", span_length(text), text.at);
    *value = strtod(digits, &end);
    if (span_empty(text) || end - digits != span_length(text) || !(fabs(*value) <= 1e15))
        return REFUSE(error, "%s must be a plain number, such as 1250.5, and not '%s'", name, shown(text).text);
    if (positive && *value <= 0) return REFUSE(error, "%s must be above zero, and not %s", name, digits);
    *value += 0.0; // -0 is 0
    return STATUS_OK;
}
