// What the command line cannot show of the bar reader: the bits of its numbers, and its patience on a pipe.
#include "env/bars/csv/number.h"
#include "env/bars/stream.h"
#include "kernels/maths/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static Error error;

static void assert_as_strtod(const char *text) {
    double value = 0;
    if (!number_parse(span_of(text), '.', &value) || value != strtod(text, NULL))
        fail_msg("%s read as %.17g", text, value);
}

static void numbers_are_rounded_as_strtod_rounds_them(void **state) {
    (void)state;
    for (int i = 0; i < 100000; i++) {
        Dice dice = roll_dice(1, i, 0, FOR_CHECKS);
        double value = unit_interval(dice.first) * pow(10, (double)index_below(dice.second, 16) - 6);
        char text[64];
        snprintf(text, sizeof text, i % 3 ? "%.*f" : "%.*e", i % 23, value);
        assert_as_strtod(text);
        // As near as 19 digits come to halfway between two doubles, where rounding twice would go wrong.
        snprintf(text, sizeof text, "%.19Lg", ((long double)value + nextafter(value, INFINITY)) / 2);
        assert_as_strtod(text);
    }
    assert_as_strtod("9007199254740993");
}

static void numbers_may_be_dressed_but_not_garbled(void **state) {
    (void)state;
    const struct {
        const char *text;
        double value;
    } right[] = {
        {"65.59K", 65590}, {"1.1 M", 1100000}, {"2B", 2e9},       {"-$1,234.5", -1234.5}, {"12,34,567.25", 1234567.25},
        {"−.5", -0.5},     {"(3)", -3},        {"4.96%", 0.0496}, {"1 234 EUR", 1234},    {"1.5万", 15000},
        {"+7.", 7}};
    double value = 0;
    for (int i = 0; i < COUNT_OF(right); i++)
        assert_true(number_parse(span_of(right[i].text), '.', &value) && value == right[i].value);
    const char *const wrong[] = {"",   ".",     "$",   "1,23", "1234,567",  "0,123", "1.2.3",
                                 "1e", "1e999", "--1", "0x10", "12 apples", "inf"};
    for (int i = 0; i < COUNT_OF(wrong); i++) assert_false(number_parse(span_of(wrong[i]), '.', &value));
}

typedef struct {
    int ends[2];
    char path[32];
    BarStream *stream;
    Arrival got;
    double column;
} Feed;

static void open_feed(Feed *feed, const ReadOptions *options, StreamOptions more) {
    assert_int_equal(pipe(feed->ends), 0);
    snprintf(feed->path, sizeof feed->path, "/dev/fd/%d", feed->ends[0]);
    assert_int_equal(bar_stream_open(feed->path, options, more, &feed->stream, &error), STATUS_OK);
}

enum { BROKEN = -1 };

// The ArrivalKind. The pipe stays open, so a reader that wanted one byte more would hang until the alarm.
static int send_text(Feed *feed, const char *text) {
    assert_int_equal(write(feed->ends[1], text, strlen(text)), strlen(text));
    alarm(60);
    int status = bar_stream_next(feed->stream, &feed->got, &feed->column, &error);
    alarm(0);
    return status ? BROKEN : (int)feed->got.kind;
}

static void close_feed(Feed *feed) {
    bar_stream_close(feed->stream);
    close(feed->ends[0]);
    close(feed->ends[1]);
}

static void a_stream_answers_each_line_at_once(void **state) {
    (void)state;
    Feed feed;
    const Bar *bar = &feed.got.bar;
    open_feed(&feed, &(ReadOptions){.features = "x", .timezone = "America/New_York"}, (StreamOptions){0});
    assert_int_equal(send_text(&feed, "Title\rtime,open,high,low,close,symbol,x\r2024-11-03 01:00,1,2,1,2,H4,\r"),
                     ARRIVED_BAR);
    assert_true(bar->time == 1730610000 && bar->close == 2 && isnan(feed.column));
    assert_int_equal(send_text(&feed, "\n2024-11-03 01:00,1,2,1,2,H4,\n2024-11-03 01:00,2,3,2,3,M4,7\n"), ARRIVED_BAR);
    assert_true(bar->time == 1730613600 && bar->roll && feed.column == 7);
    Notes notes;
    bar_stream_notes(feed.stream, &notes);
    assert_int_equal(notes.count, 2); // the duplicate and the roll
    assert_int_equal(send_text(&feed, "2024-11-03 00:30,2,3,2,3,M4,\n"), ARRIVED_BAR);
    assert_true(bar->time == 1730608200 && isnan(feed.column));
    assert_int_equal(send_text(&feed, "2024-11-03 00:30,2,3,2,3,U4,\n"), ARRIVED_FAULT);
    assert_non_null(strstr(error.text, "several symbols"));
    close_feed(&feed);
}

static void a_bad_line_costs_a_stream_no_other(void **state) {
    (void)state;
    static const char *const FAULTS[][2] = {{"connection lost\n", "is no bar"},
                                            {"\"13/01/2024,1,2,1,2\n", "never closed"},
                                            {"13/01/2024,1,2\n", "lacks a price"},
                                            {"13/01/2024,1,2,0,2\n", "at or below zero"},
                                            {"13/01/2024,1,2,1,2x\n", "not a number"},
                                            {"13/01/2024,1,1,2,2\n", "below the low"},
                                            {"01/13/2024,1,2,1,2\n", "does not exist"},
                                            {"soon,1,2,1,2\n", "not a date"},
                                            {"13/01/2024,1,2,1,2,13/01/2024,1\n", "7 cells"},
                                            {"13/01/2024 10:00 No/Where,1,2,1,2\n", "not a time zone"},
                                            {"\xFF\x01\xE9\n", "is no bar"}};
    Feed feed;
    open_feed(&feed, &(ReadOptions){0}, (StreamOptions){0});
    assert_int_equal(send_text(&feed, "date,open,high,low,close\n31/01/2024,1,2,1,2\n"), ARRIVED_BAR);
    for (int i = 0; i < COUNT_OF(FAULTS); i++) {
        assert_int_equal(send_text(&feed, FAULTS[i][0]), ARRIVED_FAULT);
        if (!strstr(error.text, FAULTS[i][1])) fail_msg("%s", error.text);
        assert_int_equal(feed.got.line, 3 + 2 * i);
        char line[64];
        snprintf(line, sizeof line, "%02d/02/2024,1,%d,1,2\n", 1 + i, 3 + i);
        assert_int_equal(send_text(&feed, line), ARRIVED_BAR);
        assert_true(feed.got.bar.time == 1706745600 + i * SECONDS_A_DAY);
    }
    assert_int_equal(send_text(&feed, "date,close,high,low,open\n"), BROKEN);
    close_feed(&feed);
}

static void a_stream_refuses_what_only_later_lines_could_settle(void **state) {
    (void)state;
    Feed feed;
    open_feed(&feed, &(ReadOptions){0}, (StreamOptions){0});
    assert_int_equal(send_text(&feed, "01/02/2024,1,2,1,2\n"), BROKEN);
    assert_non_null(strstr(error.text, "data.date_order"));
    close_feed(&feed);

    open_feed(&feed, &(ReadOptions){0}, (StreamOptions){0});
    assert_int_equal(send_text(&feed, "2024-01-02,A,1,2,1,2\n2024-01-02,B,1,2,1,2\n"), ARRIVED_BAR);
    assert_int_equal(send_text(&feed, ""), BROKEN);
    close_feed(&feed);
}

static int take_remark(void *context, const char *line, size_t length, bool *taken, Error *unused) {
    (void)unused;
    *taken = *line == '!';
    if (*taken) strncat(context, line, length);
    return STATUS_OK;
}

static void a_caller_can_take_lines_for_itself(void **state) {
    (void)state;
    Feed feed;
    char remarks[16] = "";
    open_feed(&feed, &(ReadOptions){0}, (StreamOptions){0});
    bar_stream_when_line(feed.stream, take_remark, remarks);
    assert_int_equal(send_text(&feed, "!a\ndate,o,h,l,c\n!\"\n2024-01-02,1,2,1,2\n!c\n"), ARRIVED_BAR);
    assert_string_equal(remarks, "!a!\"");
    assert_int_equal(send_text(&feed, "2024-01-03,1,3,1,2\n"), ARRIVED_BAR);
    assert_string_equal(remarks, "!a!\"!c");
    close_feed(&feed);
}

static void a_basket_s_stream_follows_each_symbol_apart(void **state) {
    (void)state;
    Feed feed;
    const Arrival *got = &feed.got;
    open_feed(&feed, &(ReadOptions){.symbols = "A, B", .stamp = STAMP_END, .spread_column = "spread"},
              (StreamOptions){.extra = "absent, position", .bar_seconds = 60});
    send_text(&feed, "time,symbol,open,high,low,close,spread,position\n2024-01-01 00:01,A,1,2,1,2,0.5,-3\n");
    assert_true(got->bar.time == 1704067200 && isnan(got->extra[0]) && got->extra[1] == -3);
    assert_int_equal(send_text(&feed, "2024-01-01 00:01,C,1,2,1,2,1,\n2024-01-01 00:01,b,1,2,1,2,0.25,\n"),
                     ARRIVED_BAR);
    assert_string_equal(got->symbol, "B");
    assert_true(got->bar.time == 1704067200 && !got->bar.roll && isnan(got->extra[1]));
    assert_int_equal(send_text(&feed, "2024-01-01 00:02,A,1,2,1,2,,\n"), ARRIVED_BAR);
    assert_true(got->bar.time == 1704067260 && !got->bar.roll && got->bar.spread == 0.5F);
    close_feed(&feed);
}

static void a_file_marks_its_bars(void **state) {
    (void)state;
    static const char TEXT[] = "date,open,high,low,close,volume,member,dlret,bill,rate,x\n"
                               "2024-01-01,10,10.1,9.9,10,5,0,,4,0.001,1\n"
                               "2024-01-02,10,10.1,9.9,10,5,0,,5,0.001,2\n" // filled forward
                               "2024-01-03,11,11,11,11,1,1,,,0.002,\n"      // locked
                               "2024-01-04,11,11.2,10.9,11.1,6,1,,,0.002,3\n"
                               "2024-01-05,,,,,,1,-0.5,,,4\n";
    ReadOptions options = {.features = "x",
                           .carry_forward = "x",
                           .cash_rate_column = "bill",
                           .funding_column = "rate",
                           .funding_interval = "12h"};
    Bars file;
    assert_int_equal(bars_parse("bars", TEXT, strlen(TEXT), &options, &file, &error), STATUS_OK);
    const Bar *bars = file.items;
    assert_true(file.count == 4 && bars[0].excluded && bars[1].untradable && !bars[2].untradable);
    assert_true(bars[1].cash_rate == 5 && fabsf(bars[1].funding - 0.006F) < 1e-9F && file.columns[1] == 2);
    assert_true(bars[3].ends && bars[3].ending == -0.5F && bars[3].untradable && bars[3].close == 11.1);
    bars_free(&file);
}

static void a_stream_parts_symbols_that_differ_in_case_and_waits_for_a_closed_candle(void **state) {
    (void)state;
    Feed feed;
    open_feed(&feed, &(ReadOptions){.symbols = "all"}, (StreamOptions){0});
    send_text(&feed, "time,symbol,o,h,l,c,x\n2024-01-01,ABpC,1,1,1,1,false\n2024-01-01,ABpC,1,3,1,2,true\n");
    assert_true(feed.got.bar.close == 2);
    assert_int_equal(send_text(&feed, "2024-01-01,ABPC,7,9,7,8,true\n"), ARRIVED_BAR);
    assert_string_equal(feed.got.symbol, "ABPC");
    assert_int_equal(send_text(&feed, "2024-01-02,ABpC,2,3,1,2,true\n"), ARRIVED_BAR);
    assert_string_equal(feed.got.symbol, "ABpC");
    close_feed(&feed);
}

static void plain_bars_keep_the_hash_that_stored_runs_have(void **state) {
    (void)state;
    const Bar plain = {.time = 60, .open = 1, .high = 3, .low = 1, .close = 2, .volume = 5, .spread = 0.5F};
    Bar bars[] = {plain, plain, plain, plain, plain, plain};
    bars[1].excluded = bars[2].untradable = bars[3].ends = true;
    bars[4].cash_rate = bars[5].funding_within = 0.5F;
    for (int i = 0; i < COUNT_OF(bars); i++)
        assert_int_equal(bars_hash(&(Bars){.count = 1, .items = bars + i}) == UINT64_C(0x67823CE9D634324A), i == 0);
}

// A file's bars, each a character: x where it is doubted.
static void assert_doubts(const char *kinds, const char *wanted) {
    static char text[1 << 16];
    int length = sprintf(text, "time,open,high,low,close,volume\n"), count = (int)strlen(kinds);
    double price = 100, before = 100, level = 1;
    for (int i = 0; i < count; i++) {
        bool filled = kinds[i] == 'f';
        if (!filled) price *= 1 + 0.002 * (unit_interval(roll_dice(3, i, 0, FOR_CHECKS).first) - 0.5);
        if (kinds[i] == 'j') level *= 1.3;
        double close = price * level * (kinds[i] == 'p' ? 0.01 : kinds[i] == 's' ? 1.03 : 1);
        double open = before * (kinds[i] == 'o' ? 0.97 : 1);
        length += sprintf(text + length, "%d,%.9g,%.9g,%.9g,%.9g,%d\n", 1704067200 + 60 * i, open, fmax(open, close),
                          fmin(open, close), close, !filled);
        before = close;
    }
    Bars bars;
    assert_int_equal(bars_parse("bars", text, (size_t)length, &(ReadOptions){0}, &bars, &error), STATUS_OK);
    for (int i = 0; i < count; i++) text[i] = bars.items[i].doubted ? 'x' : '.';
    text[count] = 0;
    assert_string_equal(text, wanted);
    assert_false(bars.averaged);
    bars_free(&bars);
}

static void doubts_fall_on_the_very_bars(void **state) {
    (void)state;
    assert_doubts("..........s..........ssssss..........o..........j..........fff..........",
                  "..........xx.........xxxxxxx.........x..........x..........xxx..........");
    assert_doubts("ppp..............................pppppppp.............................pp",
                  "xxxx.............................xxxxxxxxx............................xx");
}

static void the_order_of_dates_is_kept(void **state) {
    (void)state;
    const char *const texts[] = {"2024-01-13,1,2,1,2\n", "13/01/2024,1,2,1,2\n", "01/13/2024,1,2,1,2\n"};
    for (int order = DATE_ORDER_AUTO; order <= DATE_ORDER_MDY; order++) {
        Bars bars;
        assert_int_equal(bars_parse("bars", texts[order], strlen(texts[order]), &(ReadOptions){0}, &bars, &error), 0);
        assert_int_equal(bars.date_order, order);
        bars_free(&bars);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_rounded_as_strtod_rounds_them),
        cmocka_unit_test(numbers_may_be_dressed_but_not_garbled),
        cmocka_unit_test(a_stream_answers_each_line_at_once),
        cmocka_unit_test(a_bad_line_costs_a_stream_no_other),
        cmocka_unit_test(a_stream_refuses_what_only_later_lines_could_settle),
        cmocka_unit_test(a_caller_can_take_lines_for_itself),
        cmocka_unit_test(a_basket_s_stream_follows_each_symbol_apart),
        cmocka_unit_test(a_file_marks_its_bars),
        cmocka_unit_test(a_stream_parts_symbols_that_differ_in_case_and_waits_for_a_closed_candle),
        cmocka_unit_test(plain_bars_keep_the_hash_that_stored_runs_have),
        cmocka_unit_test(doubts_fall_on_the_very_bars),
        cmocka_unit_test(the_order_of_dates_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
