// Whole files into Bars.
#include "base/system/system.h"
#include "base/text/encoding.h"
#include "env/bars/series/rows.h"
#include "env/bars/table/table.h"

#include <stdlib.h>

enum { MOST_FILES = UINT16_MAX, MOST_REPEATS = 100000 };

static bool resize(Rows *rows, int64_t capacity) {
    size_t bytes = (size_t)capacity * sizeof(Bar);
    Bar *bars = realloc(rows->bars, bytes);
    if (bars) rows->bars = system_expect_filling(bars, bytes);
    bytes = (size_t)capacity * sizeof(Origin);
    Origin *origins = realloc(rows->origins, bytes);
    if (origins) rows->origins = system_expect_filling(origins, bytes);
    double *columns = realloc(rows->columns, (size_t)(capacity * rows->reading->user + 1) * sizeof *columns);
    if (columns) rows->columns = columns;
    rows->capacity = capacity;
    return bars && origins && columns;
}

// Room for one more than the limit, since only a row that has been read can be refused.
static int grow(Rows *rows, BarPlace place, Error *error) {
    int64_t capacity = least(rows->capacity + rows->capacity / 2 + 4096, MOST_BARS + 1);
    size_t row = sizeof(Bar) + sizeof(Origin) + (size_t)rows->reading->user * sizeof(double);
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
           origin->offset == origin[-1].offset && origin->contract == origin[-1].contract &&
           rows_agree(bar, row_columns(rows, rows->count), bar - 1, row_columns(rows, rows->count - 1),
                      rows->reading->user);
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
            TRY(dates_observe(&file->dates, &rows->reading->options, bar->time, origin->orders, table->place, error));
        // A file of many contracts has spreads that go below zero. There, the fault to name is the mixing.
        if (bar->close == 0)
            rows->any_zero = true;
        else if (!bar->symbol || table->wanted_symbol)
            TRY(row_check(bar, origin, table->layout.by_order, table->place, error));
        else if (!rows->faulty)
            rows->faulty = row_check(bar, origin, table->layout.by_order, table->place, &rows->fault);

        if (repeats_last(rows, file)) {
            mends_add(rows->mends, MEND_DUPLICATE, table->place, 1);
            if (++repeats > MOST_REPEATS)
                return REFUSE_AT(table->place, error, "one row is repeated more often than the limit of %d times",
                                 MOST_REPEATS);
            continue;
        }
        repeats = 0;
        if (++rows->count > MOST_BARS) return REFUSE_AT(table->place, error, "more bars than the limit of 50 million");
    }
}

static int add_file(void *context, const char *name, Error *error) {
    Rows *rows = context;
    if (rows->file_count == MOST_FILES) return REFUSE(error, "more files than the limit of %d", MOST_FILES);
    File *files = realloc(rows->files, (size_t)(rows->file_count + 1) * sizeof *files);
    if (files) rows->files = files;
    char *copy = files ? malloc(strlen(name) + 1) : NULL;
    if (!copy) return FAIL(error, "out of memory for reading bars");
    files[rows->file_count++] = (File){.name = memcpy(copy, name, strlen(name) + 1)};
    return STATUS_OK;
}

// ES of bars/ES.csv.gz, or with `folder` of ES/bars.csv and symbol=ES/bars.csv.
static Span stem_of(const char *path, bool folder) {
    Span stem = span_of(system_file_name(path));
    if (folder && stem.at > path) {
        stem.end = --stem.at;
        while (stem.at > path && !strchr("/\\=", stem.at[-1])) stem.at--;
        return stem;
    }
    for (int pass = 0; pass < 2; pass++) {
        const char *dot = stem.end;
        while (dot > stem.at && dot[-1] != '.') dot--;
        if (dot > stem.at + 1 && span_among((Span){dot, stem.end}, "gz csv tsv txt dat asc prn")) stem.end = dot - 1;
    }
    return stem;
}

static int name_stems(Rows *rows, Error *error) {
    bool alike = rows->file_count > 1;
    for (int i = 1; i < rows->file_count; i++)
        alike &= span_same(stem_of(rows->files[i].name, false), stem_of(rows->files[0].name, false));
    for (File *file = rows->files; file < rows->files + rows->file_count; file++) {
        Span stem = stem_of(file->name, alike);
        Text text = {0};
        text_add(&text, "");
        Decoder decoder = {.encoding = ENCODING_UTF8_OR_WESTERN};
        size_t taken = 0;
        int status = decoder_add(&decoder, &text, stem.at, (size_t)span_length(stem), false, &taken, error);
        decoder_close(&decoder);
        if (status) error_prefix(error, "the name of %s", file->name);
        if (!status) status = text_check(&text, error);
        if (!status) file->stem = shown(span_of(text.data));
        text_free(&text);
        TRY(status);
    }
    return STATUS_OK;
}

static int read_file(Rows *rows, File *file, ByteStream *bytes, Error *error) {
    TableInput input = {
        .name = file->name, .bytes = bytes, .stem = file->stem.text, .among_several = rows->file_count > 1};
    BarTable *table = NULL;
    file->begin = rows->count;
    int status = table_open(rows->reading, input, &table, error);
    if (!status) status = read_rows(rows, file, table, error);
    file->end = rows->count;
    if (!status) {
        file->by_order = table->layout.by_order;
        file->numbered = table->layout.numbered;
        file->ends = table->layout.ends;
        file->factors = table->layout.column[ROLE_FACTOR] != NO_COLUMN;
        rows->any_events |= file->factors || table->layout.column[ROLE_DIVIDEND] != NO_COLUMN ||
                            table->layout.column[ROLE_RETURN] != NO_COLUMN;
        file->payments = table->layout.column[ROLE_FUNDING_WITHIN] != NO_COLUMN;
        rows->any_ends |= file->ends;
    }
    if (!status && table->zoned) {
        if ((file->zone = malloc(sizeof(Zone))))
            *file->zone = table->zone;
        else
            status = FAIL(error, "out of memory for reading bars");
    }
    table_close(table);
    return status;
}

static int refuse_none(const Rows *rows, Error *error) {
    const BarReading *reading = rows->reading;
    BarPlace place = {.file = rows->file_count ? rows->files[0].name : "data.file"};
    if (!given(reading->options.symbol) || !reading->symbols.count) return REFUSE_AT(place, error, "there are no bars");
    char list[900];
    symbols_list(&reading->symbols, 1, list, sizeof list);
    return REFUSE_AT(place, error, "no bar has data.symbol = %s. The symbols are %s", reading->options.symbol, list);
}

static int hand_over(Rows *rows, Bars *bars, Error *error) {
    if (!rows->count && !(rows->reading->listed && rows->file_count)) return refuse_none(rows, error);
    TRY(rows_settle_dates(rows, error));
    TRY(rows_to_instruments(rows, bars, error));
    resize(rows, rows->count + 1); // where shrinking fails, the larger block serves as well
    bars->count = rows->count;
    bars->items = rows->bars;
    bars->user = rows->reading->user;
    bars->columns = rows->columns;
    bars->date_order = rows->date_order;
    rows->bars = NULL;
    rows->columns = NULL;
    mends_write(rows->mends, &bars->notes);
    return STATUS_OK;
}

static int begin(const ReadOptions *options, Rows **rows, Bars *bars, Error *error) {
    memset(bars, 0, sizeof *bars);
    if (!(*rows = calloc(1, sizeof **rows))) return FAIL(error, "out of memory for reading bars");
    BarReading *reading = (*rows)->reading = calloc(1, sizeof *reading);
    if (!reading) return FAIL(error, "out of memory for reading bars");
    (*rows)->mends = &reading->mends;
    return reading_begin(reading, options, error);
}

static int finish(Rows *rows, int status, Bars *bars, Error *error) {
    if (!rows) return status;
    if (!status) status = hand_over(rows, bars, error);
    if (status) bars_free(bars);
    for (int i = 0; i < rows->file_count; i++) {
        free(rows->files[i].name);
        free(rows->files[i].zone);
    }
    free(rows->files);
    free(rows->bars);
    free(rows->origins);
    free(rows->columns);
    free(rows->reading);
    free(rows);
    return status;
}

int bars_read(const char *const *files, int file_count, const ReadOptions *options, Bars *bars, Error *error) {
    Rows *rows = NULL;
    int status = begin(options, &rows, bars, error);
    for (int i = 0; i < file_count && !status; i++) status = system_glob(files[i], add_file, rows, error);
    if (!status) status = name_stems(rows, error);
    for (int i = 0; !status && i < rows->file_count; i++) {
        ByteStream *bytes = NULL;
        status = bytes_open_path(rows->files[i].name, &bytes, error);
        if (!status) status = read_file(rows, &rows->files[i], bytes, error);
        bytes_close(bytes);
    }
    return finish(rows, status, bars, error);
}

int bars_parse(const char *name, const void *bytes, size_t size, const ReadOptions *options, Bars *bars, Error *error) {
    Rows *rows = NULL;
    ByteStream *stream = NULL;
    int status = begin(options, &rows, bars, error);
    if (!status) status = add_file(rows, name, error);
    if (!status) status = name_stems(rows, error);
    if (!status) status = bytes_open_memory(bytes, size, &stream, error);
    if (!status) status = read_file(rows, rows->files, stream, error);
    bytes_close(stream);
    return finish(rows, status, bars, error);
}
