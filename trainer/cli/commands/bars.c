// trainer bars: the bars as read, as a CSV file that reads back to the same bars.
#include "base/text/text.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/fold/fold.h"
#include "trainer/run/run.h"

#include <stdlib.h>

// The columns that follow the user's.
enum { SPREAD, FUNDING, FUNDING_WITHIN, CASH_RATE, MEMBER, UNTRADABLE, ENDING, OPTIONAL_COLUMNS };

// NULL for one that says nothing, or is among the features too.
typedef struct {
    const char *name[OPTIONAL_COLUMNS];
} OptionalColumns;

static const char *unless_feature(const char *name, const ReadOptions *options) {
    return *name && names_find(options->features, name) < 0 ? name : NULL;
}

static OptionalColumns optional_columns(const Bars *bars, const ReadOptions *options) {
    bool excluded = false, untradable = false, ends = false;
    for (const Bar *bar = bars->items; bar < bars->items + bars->count; bar++) {
        excluded |= bar->excluded;
        untradable |= bar->untradable;
        ends |= bar->ends;
    }
    bool told = *options->universe_column && names_find("auto, none", options->universe_column) < 0;
    OptionalColumns columns = {{
        [SPREAD] = unless_feature(options->spread_column, options),
        [FUNDING] = unless_feature(options->funding_column, options),
        [CASH_RATE] = unless_feature(options->cash_rate_column, options),
        [MEMBER] = unless_feature(told       ? options->universe_column
                                  : excluded ? "member"
                                             : "",
                                  options),
        [UNTRADABLE] = untradable ? "untradable" : NULL,
        [ENDING] = ends ? "delisting_return" : NULL,
    }};
    // This column also tells the reader that the funding is settled already.
    bool settled = strcmp(options->interval, "none") != 0 || strcmp(options->funding_interval, "none") != 0;
    for (int64_t i = 0; i < bars->count && !settled; i++) settled = bars->items[i].funding_within != 0;
    if (columns.name[FUNDING] && settled) columns.name[FUNDING_WITHIN] = "funding_within";
    return columns;
}

static void add_name(Text *text, const char *name) {
    text_add(text, ",");
    text_csv_cell(text, name);
}

static int write_header(const Bars *bars, const char *features, const OptionalColumns *optional, Error *error) {
    Text text = {0};
    text_printf(&text, "time,%sopen,high,low,close,volume,roll", bars->basket ? "symbol," : "");
    for (int i = 0; i < bars->user; i++) {
        char name[sizeof(SettingTEXT)];
        add_name(&text, names_at(features, i, name, sizeof name));
    }
    for (int i = 0; i < OPTIONAL_COLUMNS; i++)
        if (optional->name[i]) add_name(&text, optional->name[i]);
    int status = text_check(&text, error);
    if (!status) puts(text.data);
    text_free(&text);
    return status;
}

// The fewest digits that read back as it, and none for NaN.
static char *put_float(char *at, float value) {
    *at = ',';
    if (isnan(value)) return at + 1;
    int length = 0;
    for (int digits = 6; digits <= 9 && (!length || (float)strtod(at + 1, NULL) != value); digits++)
        length = snprintf(at, NUMBER_SIZE, ",%.*g", digits, (double)value);
    return at + length;
}

// `symbol` is a cell with its comma, or empty.
static void write_bar(const Bars *bars, int64_t index, const Text *symbol, const OptionalColumns *optional) {
    const Bar *bar = &bars->items[index];
    const double values[] = {bar->open, bar->high, bar->low, bar->close, bar->volume, bar->roll};
    char line[TIME_TEXT + 3 * SYMBOL_BYTES +
              (COUNT_OF(values) + MOST_USER_FEATURES + OPTIONAL_COLUMNS) * (NUMBER_SIZE + 1)];
    char *at = line + strlen(time_format(bar->time, line));
    if (symbol->length) memcpy(at, symbol->data, symbol->length);
    at += symbol->length;
    for (int i = 0; i < COUNT_OF(values) + bars->user; i++) {
        double value = i < COUNT_OF(values) ? values[i] : bars->columns[index * bars->user + i - COUNT_OF(values)];
        *at++ = ',';
        if (!isnan(value)) at += number_print(at, value);
    }
    const float more[] = {[SPREAD] = bar->spread,
                          [FUNDING] = bar->funding,
                          [FUNDING_WITHIN] = bar->funding_within,
                          [CASH_RATE] = bar->cash_rate,
                          [MEMBER] = (float)!bar->excluded,
                          [UNTRADABLE] = (float)bar->untradable,
                          [ENDING] = bar->ends ? bar->ending : NAN};
    for (int i = 0; i < OPTIONAL_COLUMNS; i++)
        if (optional->name[i]) at = put_float(at, more[i]);
    *at++ = '\n';
    fwrite(line, 1, (size_t)(at - line), stdout);
}

// A basket's bars go out by time and then by symbol, as a feed would bring them. The instruments that have bars left
// are a heap, with the next to go at its top.
typedef struct {
    Range bars;
    Text symbol;
} Cursor;

static bool goes_first(const Bars *bars, const Cursor *a, const Cursor *b) {
    int64_t first = bars->items[a->bars.begin].time, second = bars->items[b->bars.begin].time;
    return first != second ? first < second : a->bars.begin < b->bars.begin;
}

static void sink(const Bars *bars, Cursor *heap, int count, int at) {
    Cursor moving = heap[at];
    for (int child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && goes_first(bars, &heap[child + 1], &heap[child]);
        if (!goes_first(bars, &heap[child], &moving)) break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static int write_bars(const Bars *bars, const OptionalColumns *optional, Error *error) {
    int count = bars->instrument_count, status = STATUS_OK;
    Cursor *heap = calloc((size_t)count, sizeof *heap);
    if (!heap) return FAIL(error, "out of memory for %d instruments", count);
    for (int i = count - 1; i >= 0; i--) {
        heap[i].bars = bars->instruments[i].bars;
        if (bars->basket) add_name(&heap[i].symbol, bars->instruments[i].symbol);
        if (!status) status = text_check(&heap[i].symbol, error);
        sink(bars, heap, count, i);
    }
    while (count && !status && !ferror(stdout)) {
        write_bar(bars, heap->bars.begin++, &heap->symbol, optional);
        if (!range_length(heap->bars)) {
            text_free(&heap->symbol);
            heap[0] = heap[--count];
        }
        sink(bars, heap, count, 0);
    }
    while (count) text_free(&heap[--count].symbol);
    free(heap);
    return status;
}

static int print_bars(const Arguments *arguments, Settings *settings, Error *error) {
    TRY(settings_load(settings, arguments->config, arguments->sets.items, arguments->sets.count, error));
    ReadOptions options = settings_read_options(settings);
    Bars bars;
    TRY(bars_read(arguments->operands.items, arguments->operands.count, &options, &bars, error));
    tell_notes(console_listener(), TOLD_NOTE, &bars.notes);
    OptionalColumns optional = optional_columns(&bars, &options);
    int status = write_header(&bars, options.features, &optional, error);
    if (!status) status = write_bars(&bars, &optional, error);
    bars_free(&bars);
    return status;
}

int command_bars(const Arguments *arguments, Error *error) {
    Settings *settings = malloc(sizeof *settings);
    if (!settings) return FAIL(error, "out of memory for the settings");
    int status = print_bars(arguments, settings, error);
    free(settings);
    return status;
}
