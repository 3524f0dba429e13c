#include "env/bars/bars.h"
#include "env/time/hours.h"

#include <setjmp.h>
#include <stdarg.h>
#include <time.h>

#include <cmocka.h>

static Error error;
static Hours hours;

static int64_t at(const char *text) {
    int64_t time = 0;
    assert_int_equal(time_parse(text, &hours.zone, &time, &error), STATUS_OK);
    return time;
}

static void times_print_as_the_c_library_s_and_read_back(void **state) {
    (void)state;
    assert_int_equal(hours_load(NULL, NULL, &hours, &error), STATUS_OK);
    for (time_t time = -8500000000; time < 7250000000; time += 86413) {
        char ours[TIME_TEXT], theirs[TIME_TEXT];
        strftime(theirs, sizeof theirs, "%Y-%m-%dT%H:%M:%SZ", gmtime(&time));
        assert_string_equal(time_format(time, ours), theirs);
        assert_true(at(ours) == time);
    }
}

static void typed_times_are_read_in_the_zone_or_refused(void **state) {
    (void)state;
    assert_int_equal(hours_load("none", "Europe/Berlin", &hours, &error), STATUS_OK);
    assert_true(at("2024-07-01") == 1719784800 && at("30.06.2024 22:00Z") == 1719784800 &&
                at("1719784800") == 1719784800);
    const char *const wrong[] = {"",   "soon", "2023-02-29", "01/02/2024", "2024-01-02 25:00", "2024-01-02 x",
                                 "60", "0.6"};
    int64_t time = 0;
    for (int i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(time_parse(wrong[i], NULL, &time, &error), STATUS_BAD_INPUT);
}

static void zones_are_named_or_fixed(void **state) {
    (void)state;
    const struct {
        const char *name;
        int minutes;
    } right[] = {{"utc", 0},     {"UTC+2", 120},        {"GMT-03:30", -210},
                 {"+0545", 345}, {"Asia/Kolkata", 330}, {"Etc/GMT+5", -300}};
    for (int i = 0; i < COUNT_OF(right); i++) {
        assert_int_equal(zone_load(right[i].name, &hours.zone, &error), STATUS_OK);
        assert_true(zone_offset(&hours.zone, 1719784800) == 60 * right[i].minutes);
    }
    const char *const wrong[] = {"New York",        "America", "localtime",  "/etc/localtime",
                                 "../zoneinfo/UTC", "UTC+99",  "leapseconds"};
    for (int i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(zone_load(wrong[i], &hours.zone, &error), STATUS_BAD_INPUT);
}

static void a_day_session_follows_daylight_saving(void **state) {
    (void)state;
    assert_int_equal(hours_load("9:30 - 16:00", "America/New_York", &hours, &error), STATUS_OK);
    assert_true(hours_shut_next(&hours, at("2024-03-08T14:28Z"), 60));
    assert_false(hours_shut_next(&hours, at("2024-03-08T14:29Z"), 60));
    assert_false(hours_shut_next(&hours, at("2024-03-11T13:29Z"), 60));
    assert_false(hours_shut_next(&hours, at("2024-03-11 15:57"), 60));
    assert_true(hours_shut_next(&hours, at("2024-03-11 15:58"), 60));
    assert_true(hours_end_between(&hours, at("2024-07-03 13:14"), at("2024-07-03 18:00")));
    assert_false(hours_end_between(&hours, at("2024-07-03 10:00"), at("2024-07-03 15:59")));
}

static void a_session_may_run_overnight(void **state) {
    (void)state;
    assert_int_equal(hours_load("18:00-17:00", "America/Chicago", &hours, &error), STATUS_OK);
    assert_false(hours_shut_next(&hours, at("2024-01-02 23:55"), 300));
    assert_false(hours_shut_next(&hours, at("2024-01-03 16:45"), 300));
    assert_true(hours_shut_next(&hours, at("2024-01-03 16:50"), 300));
    assert_true(hours_shut_next(&hours, at("2024-01-03 17:50"), 300));
    assert_false(hours_shut_next(&hours, at("2024-01-03 17:55"), 300));
    const char *const wrong[] = {"09:30", "9-16", "09:30-16:60", "09:30-25:00", "09:30-16:00 ET"};
    for (int i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(hours_load(wrong[i], NULL, &hours, &error), STATUS_BAD_INPUT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_print_as_the_c_library_s_and_read_back),
        cmocka_unit_test(typed_times_are_read_in_the_zone_or_refused),
        cmocka_unit_test(zones_are_named_or_fixed),
        cmocka_unit_test(a_day_session_follows_daylight_saving),
        cmocka_unit_test(a_session_may_run_overnight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
