// Whole files into Bars.
#include "base/system/system.h"
#include "env/bars/rows.h"

#include <stdlib.h>

enum { MOST_FILES = UINT16_MAX, MOST_REPEATS = 100000 };

static bool resize(Rows *rows, int64_t capacity) {
    Bar *bars = realloc(rows->bars, (size_t)capacity * sizeof *bars);
    if (bars) rows->bars = bars;
    Origin *origins = realloc(rows->origins, (size_t)capacity * sizeof *origins);
    if (origins) rows->origins = origins;
    double *columns = realloc(rows->columns, (size_t)(capacity * rows->reading.user + 1) * sizeof *columns);
    if (columns) rows->columns = columns;
    rows->capacity = capacity;
    return bars && origins && columns;
}

// Room for one more than the limit, since only a row that has been read can be refused.
static int grow(Rows *rows, Place place, Error *error) {
    int64_t capacity = least(rows->capacity + rows->capacity / 2 + 4096, MOST_BARS + 1);
    size_t row = sizeof(Bar) + sizeof(Origin) + (size_t)rows->reading.user * sizeof(double);
    size_t more = (size_t)(capacity - rows->capacity) * row;
    if ((more < (64U << 20U) || more < system_free_memory()) && resize(rows, capacity)) return STATUS_OK;
    return REFUSE_AT(place, error,
                     "the %lld bars so far take %zu MB, and the limit of memory leaves no room for the next %zu MB",
                     (long long)rows->count, (size_t)rows->count * row >> 20U, more >> 20U);
}

static bool repeats_last(const Rows *rows, const File *file) {
    const Bar *bar = &rows->bars[rows->count];
    const Origin *origin = &rows->origins[rows->count];
    return rows->count > file->begin && bar->time == bar[-1].time && bar->roll == bar[-1].roll &&
           origin->offset == origin[-1].offset &&
           rows_agree(bar, row_columns(rows, rows->count), bar - 1, row_columns(rows, rows->count - 1),
                      rows->reading.user);
}

static int read_rows(Rows *rows, File *file, BarTable *table, Error *error) {
    for (int repeats = 0;;) {
        if (rows->count == rows->capacity) TRY(grow(rows, table->place, error));
        Bar *bar = &rows->bars[rows->count];
        Origin *origin = &rows->origins[rows->count];
        bool ended = false;
        TRY(table_next(table, bar, origin, row_columns(rows, rows->count), &ended, error));
        if (ended) return STATUS_OK;
        origin->file = (uint16_t)(file - rows->files);
        if (origin->orders)
            TRY(dates_observe(&file->dates, &rows->reading.options, bar->time, origin->orders, table->place, error));
        // A file of many contracts has spreads that go below zero. There, the fault to name is the mixing.
        if (!bar->symbol || table->wanted_symbol)
            TRY(row_check(table, bar, origin, error));
        else if (!rows->faulty)
            rows->faulty = row_check(table, bar, origin, &rows->fault);

        if (repeats_last(rows, file)) {
            mends_add(&rows->reading.mends, MEND_DUPLICATE, table->place, 1);
            if (++repeats > MOST_REPEATS)
                return REFUSE_AT(table->place, error, "one row is repeated more often than the limit of %d times",
                                 MOST_REPEATS);
            continue;
        }
        repeats = 0;
        if (++rows->count > MOST_BARS) return REFUSE_AT(table->place, error, "more bars than the limit of 50 million");
    }
}

static int add_file(Rows *rows, const char *name, Error *error) {
    if (rows->file_count == MOST_FILES) return REFUSE(error, "more files than the limit of %d", MOST_FILES);
    File *files = realloc(rows->files, (size_t)(rows->file_count + 1) * sizeof *files);
    if (files) rows->files = files;
    char *copy = files ? malloc(strlen(name) + 1) : NULL;
    if (!copy) return FAIL(error, "out of memory for reading bars");
    files[rows->file_count++] = (File){.name = memcpy(copy, name, strlen(name) + 1), .begin = rows->count};
    return STATUS_OK;
}

// Takes over the source.
static int read_source(Rows *rows, const char *name, TextStream *source, Error *error) {
    int status = add_file(rows, name, error);
    if (status) return source_close(source), status;
    File *file = &rows->files[rows->file_count - 1];
    BarTable *table = NULL;
    TRY(table_open(&rows->reading, file->name, source, true, &table, error));
    status = read_rows(rows, file, table, error);
    file->end = rows->count;
    file->by_order = table->layout.by_order;
    if (!status && *table->zone_name.text) {
        if ((file->zone = malloc(sizeof(Zone))))
            *file->zone = table->zone;
        else
            status = FAIL(error, "out of memory for reading bars");
    }
    table_close(table);
    return status;
}

static int read_path(void *context, const char *path, Error *error) {
    TextStream *source = NULL;
    int status = source_open_path(path, &source, error);
    if (status) return source_close(source), status;
    return read_source(context, path, source, error);
}

static int refuse_none(const Rows *rows, Error *error) {
    const char *symbol = rows->reading.options.symbol;
    Place place = {rows->file_count ? rows->files[0].name : "data.file", 0};
    if (!symbol || !*symbol || !rows->reading.symbols.count) return REFUSE_AT(place, error, "there are no bars");
    char list[900];
    reading_list_symbols(&rows->reading, list, sizeof list);
    return REFUSE_AT(place, error, "no bar has data.symbol = %s. The symbols are %s", symbol, list);
}

static int hand_over(Rows *rows, Bars *bars, Error *error) {
    if (!rows->count) return refuse_none(rows, error);
    TRY(rows_join(rows, error));
    int64_t first_complete = 0;
    for (int i = 0; i < rows->reading.user; i++) {
        while (first_complete < rows->count && isnan(row_columns(rows, first_complete)[i])) first_complete++;
        char name[128];
        if (first_complete == rows->count)
            return REFUSE_AT(row_place(rows, rows->count - 1), error,
                             "the column '%s' is empty in every row: take it out of data.features",
                             names_at(rows->reading.options.features, i, name, sizeof name));
    }
    resize(rows, rows->count); // where shrinking fails, the larger block serves as well
    *bars = (Bars){.count = rows->count, .items = rows->bars, .user = rows->reading.user, .columns = rows->columns};
    rows->bars = NULL;
    rows->columns = NULL;
    mends_write(&rows->reading.mends, &bars->notes);
    return bars_as_one(bars, first_complete, error);
}

static int begin(const ReadOptions *options, Rows **rows, Bars *bars, Error *error) {
    memset(bars, 0, sizeof *bars);
    if (!(*rows = calloc(1, sizeof **rows))) return FAIL(error, "out of memory for reading bars");
    return reading_begin(&(*rows)->reading, options, error);
}

static int finish(Rows *rows, int status, Bars *bars, Error *error) {
    if (!rows) return status;
    if (!status) status = hand_over(rows, bars, error);
    for (int i = 0; i < rows->file_count; i++) {
        free(rows->files[i].name);
        free(rows->files[i].zone);
    }
    free(rows->files);
    free(rows->bars);
    free(rows->origins);
    free(rows->columns);
    free(rows);
    return status;
}

int bars_read(const char *const *files, int file_count, const ReadOptions *options, Bars *bars, Error *error) {
    Rows *rows = NULL;
    int status = begin(options, &rows, bars, error);
    for (int i = 0; i < file_count && !status; i++) status = system_glob(files[i], read_path, rows, error);
    return finish(rows, status, bars, error);
}

int bars_parse(const char *name, const void *bytes, size_t size, const ReadOptions *options, Bars *bars, Error *error) {
    Rows *rows = NULL;
    TextStream *source = NULL;
    int status = begin(options, &rows, bars, error);
    if (!status) status = source_open_memory(bytes, size, &source, error);
    if (!status) status = read_source(rows, name, source, error);
    return finish(rows, status, bars, error);
}
