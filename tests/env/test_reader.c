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
    Bar bar;
    double column;
} Feed;

static void open_feed(Feed *feed, const ReadOptions *options) {
    assert_int_equal(pipe(feed->ends), 0);
    snprintf(feed->path, sizeof feed->path, "/dev/fd/%d", feed->ends[0]);
    assert_int_equal(bar_stream_open(feed->path, options, (StreamOptions){0}, &feed->stream, &error), STATUS_OK);
}

// The pipe stays open, so a reader that wanted one byte more would hang until the alarm.
static int send_text(Feed *feed, const char *text) {
    assert_int_equal(write(feed->ends[1], text, strlen(text)), strlen(text));
    bool ended = false;
    alarm(60);
    Arrival arrival;
    int status = bar_stream_next(feed->stream, &arrival, &feed->column, &error);
    feed->bar = arrival.bar;
    ended = arrival.kind == ARRIVED_END;
    alarm(0);
    assert_false(ended);
    return status;
}

static void close_feed(Feed *feed) {
    bar_stream_close(feed->stream);
    close(feed->ends[0]);
    close(feed->ends[1]);
}

static void a_stream_answers_each_line_at_once(void **state) {
    (void)state;
    Feed feed;
    open_feed(&feed, &(ReadOptions){.features = "x", .timezone = "America/New_York"});
    assert_int_equal(send_text(&feed, "Title\rtime,open,high,low,close,symbol,x\r2024-11-03 01:00,1,2,1,2,H4,\r"),
                     STATUS_OK);
    assert_true(feed.bar.time == 1730610000 && feed.bar.close == 2 && isnan(feed.column));
    assert_int_equal(send_text(&feed, "\n2024-11-03 01:00,1,2,1,2,H4,\n2024-11-03 01:00,2,3,2,3,M4,7\n"), STATUS_OK);
    assert_true(feed.bar.time == 1730613600 && feed.bar.roll && feed.column == 7);
    Notes notes;
    bar_stream_notes(feed.stream, &notes);
    assert_int_equal(notes.count, 2); // the duplicate and the roll
    assert_int_equal(send_text(&feed, "2024-11-03 00:30,2,3,2,3,M4,7\n"), STATUS_BAD_INPUT);
    assert_non_null(strstr(error.text, ":6: the bar of 2024-11-03T04:30:00Z comes after"));
    close_feed(&feed);
}

static void a_stream_refuses_what_only_later_lines_could_settle(void **state) {
    (void)state;
    Feed feed;
    open_feed(&feed, &(ReadOptions){0});
    assert_int_equal(send_text(&feed, "01/02/2024,1,2,1,2\n"), STATUS_BAD_INPUT);
    assert_non_null(strstr(error.text, "data.date_order"));
    close_feed(&feed);

    open_feed(&feed, &(ReadOptions){0});
    assert_int_equal(send_text(&feed, "31/01/2024,1,2,1,2\n"), STATUS_OK);
    assert_int_equal(send_text(&feed, "01/02/2024,1,2,1,2\n"), STATUS_OK);
    assert_true(feed.bar.time == 1706745600);
    close_feed(&feed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_rounded_as_strtod_rounds_them),
        cmocka_unit_test(numbers_may_be_dressed_but_not_garbled),
        cmocka_unit_test(a_stream_answers_each_line_at_once),
        cmocka_unit_test(a_stream_refuses_what_only_later_lines_could_settle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
