// trainer bars: the bars as read, as a CSV file that reads back to the same bars.
#include "base/text/text.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/fold/fold.h"
#include "trainer/run/run.h"

#include <stdlib.h>

static int write_header(const char *features, int user, Error *error) {
    Text text = {0};
    text_add(&text, "time,open,high,low,close,volume,roll");
    for (int i = 0; i < user; i++) {
        char name[sizeof(SettingTEXT)];
        text_add(&text, ",");
        text_csv_cell(&text, names_at(features, i, name, sizeof name));
    }
    int status = text_check(&text, error);
    if (!status) puts(text.data);
    text_free(&text);
    return status;
}

static void write_bar(const Bars *bars, int64_t index) {
    const Bar *bar = &bars->items[index];
    const double values[] = {bar->open, bar->high, bar->low, bar->close, bar->volume, bar->roll};
    char line[TIME_TEXT + (COUNT_OF(values) + MOST_USER_FEATURES) * (NUMBER_SIZE + 1)];
    char *at = line + strlen(time_format(bar->time, line));
    for (int i = 0; i < COUNT_OF(values) + bars->user; i++) {
        double value = i < COUNT_OF(values) ? values[i] : bars->columns[index * bars->user + i - COUNT_OF(values)];
        *at++ = ',';
        if (!isnan(value)) at += number_print(at, value);
    }
    *at++ = '\n';
    fwrite(line, 1, (size_t)(at - line), stdout);
}

static int print_bars(const Arguments *arguments, Settings *settings, Error *error) {
    TRY(settings_load(settings, arguments->config, arguments->sets.items, arguments->sets.count, error));
    ReadOptions options = settings_read_options(settings);
    Bars bars;
    TRY(bars_read(arguments->operands.items, arguments->operands.count, &options, &bars, error));
    tell_notes(console_listener(), TOLD_NOTE, &bars.notes);
    int status = write_header(options.features, bars.user, error);
    for (int64_t i = 0; i < bars.count && !status && !ferror(stdout); i++) write_bar(&bars, i);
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
