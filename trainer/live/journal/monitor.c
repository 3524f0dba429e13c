#include "trainer/live/journal/monitor.h"

#include "base/text/json.h"
#include "env/bars/csv/cells.h"
#include "trainer/live/journal/journal.h"
#include "trainer/live/journal/record.h"

#include <stdarg.h>

// A scheduler asks every day, so each limit lies well beyond what the backtest did.
static const double RETURN_SIGMAS = 3, TURNOVER_MARGIN = 1.5, EXPOSURE_MARGIN = 1.25;
static const double MOST_OUTSIDE = 0.25, LEAST_DRIFT = 0.01;
enum { MOST_CHECKS = 7, FEWEST_DECISIONS = 10 };

// NaN stands for no limit, and for a figure that cannot be had yet.
typedef struct {
    const char *name;
    double figure, usual, low, high; // `usual` is the backtest's
    bool alarm;
    char text[512];
} Check;

static void say(Check *check, const char *format, ...) PRINTF_LIKE(2, 3);
static void say(Check *check, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->text, sizeof check->text, format, arguments);
    va_end(arguments);
}

static Moment mean_of(const Moment *moments, int64_t count) {
    Moment mean = {0};
    for (const Moment *moment = moments; moment < moments + count; moment++) {
        mean.exposure += moment->exposure / (double)count;
        mean.turnover += moment->turnover / (double)count;
        mean.cost += moment->cost / (double)count;
    }
    return mean;
}

// The backtest's mean return is only an estimate, which widens the range as the account grows older.
static Check check_return(const Record *live, const Record *tested) {
    double steps = (double)(tested->count - 1), bars = (double)(live->count - 1), squares = 0;
    double mean = exact_log(tested->moments[tested->count - 1].wealth / tested->moments->wealth) / steps;
    for (const Moment *moment = tested->moments + 1; moment < tested->moments + tested->count; moment++) {
        double rest = exact_log(moment->wealth / moment[-1].wealth) - mean;
        squares += rest * rest;
    }
    double reach = RETURN_SIGMAS * sqrt(squares / (steps - 1) * bars * (1 + bars / steps));
    Check check = {"return", live->moments[live->count - 1].wealth / live->moments->wealth - 1,
                   exact_exp(mean * bars) - 1, exact_exp(mean * bars - reach) - 1,
                   .high = exact_exp(mean * bars + reach) - 1};
    check.alarm = check.figure < check.low;
    say(&check, "%+.2f%%, where the backtest gives %+.2f%% to %+.2f%% for so many bars", 100 * check.figure,
        100 * check.low, 100 * check.high);
    return check;
}

// The first time builds the portfolio, and is left out. Until there are enough, the missing times count as quiet.
static Check check_turnover(const Record *live, const Record *tested) {
    int64_t recent = least(live->count - 1, RECENT_TIMES);
    Check check = {"turnover", mean_of(live->moments + live->count - recent, recent).turnover,
                   mean_of(tested->moments, tested->count).turnover, NAN, .high = 0};
    for (int64_t i = 0; i + RECENT_TIMES <= tested->count; i++)
        check.high = max_of(check.high, TURNOVER_MARGIN * mean_of(tested->moments + i, RECENT_TIMES).turnover);
    check.high *= RECENT_TIMES / (double)most(recent, 1);
    check.alarm = check.figure > check.high;
    say(&check, "%.1f%% of the equity a bar lately, and %.1f%% in the backtest; the limit is %.1f%%",
        100 * check.figure, 100 * check.usual, 100 * check.high);
    return check;
}

static Check check_exposure(const Record *live, const Record *tested) {
    Check check = {"exposure", max_of(live->moments[live->count - 1].exposure, 0),
                   mean_of(tested->moments, tested->count).exposure, NAN, .high = 0};
    for (int64_t i = 0; i < tested->count; i++)
        check.high = max_of(check.high, EXPOSURE_MARGIN * tested->moments[i].exposure);
    check.alarm = check.figure > check.high;
    say(&check, "%.0f%% of the equity now, and %.0f%% in the backtest; the limit is %.0f%%", 100 * check.figure,
        100 * check.usual, 100 * check.high);
    return check;
}

static Check check_inputs(const Record *live) {
    Check check = {"inputs", 0, NAN, NAN, .high = MOST_OUTSIDE};
    Text names = {0};
    for (const OutsideInput *input = live->outside; input < live->outside + live->outside_count; input++) {
        double share = (double)input->count / (double)live->recent_decisions;
        check.figure = max_of(check.figure, share);
        check.alarm |= share > MOST_OUTSIDE && input->count >= FEWEST_DECISIONS;
        text_printf(&names, "%s%s (%.0f%%)", names.length ? ", " : "", shown(span_of(input->name)).text, 100 * share);
    }
    if (names.length) say(&check, "recent decisions met inputs outside their training range: %s", names.data);
    if (!names.length) say(&check, "all within their training range lately");
    text_free(&names);
    return check;
}

// The account may cost twice what the backtest did.
static Check check_broker(const Record *live, const Record *tested) {
    double reach = LEAST_DRIFT + (double)(live->count - 1) * mean_of(tested->moments, tested->count).cost;
    Check check = {"broker", live->moments[live->count - 1].drift / live->moments->drift - 1, 0, -reach, .high = reach};
    check.alarm = fabs(check.figure) > reach;
    say(&check, "its equity is %+.2f%% from paper's; the limit is %.2f%%", 100 * check.figure, 100 * reach);
    return check;
}

static int make_checks(const Record *live, const Record *tested, Check *checks) {
    int count = 0;
    checks[count++] = check_return(live, tested);
    checks[count++] = check_turnover(live, tested);
    checks[count++] = check_exposure(live, tested);
    checks[count++] = check_inputs(live);
    checks[count++] = check_broker(live, tested);
    if (*live->halt) {
        checks[count] = (Check){"halt", NAN, NAN, NAN, NAN, .alarm = true};
        say(&checks[count++], "the account is flat for good, by risk.%s", live->halt);
    }
    if (live->frozen.length) {
        checks[count] = (Check){"split", NAN, NAN, NAN, NAN, .alarm = true};
        say(&checks[count++], "frozen until told whether a jump was a split: %s", live->frozen.data);
    }
    return count;
}

static void write_json(Text *report, const Record *live, const Check *checks, int count, bool alarm) {
    char time[TIME_TEXT];
    Json json = {.text = report};
    json_begin_object(&json, NULL);
    json_flag(&json, "alarm", alarm);
    json_string(&json, "from", time_format(live->moments->time, time));
    json_string(&json, "to", time_format(live->moments[live->count - 1].time, time));
    json_integer(&json, "bars", live->count - 1);
    json_number(&json, "equity", live->equity);
    json_begin_array(&json, "checks");
    for (const Check *check = checks; check < checks + count; check++) {
        json_begin_object(&json, NULL);
        json_string(&json, "name", check->name);
        json_flag(&json, "alarm", check->alarm);
        json_number(&json, "figure", check->figure);
        json_number(&json, "backtest", check->usual);
        json_number(&json, "low", check->low);
        json_number(&json, "high", check->high);
        json_string(&json, "text", check->text);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}

static void write_words(Text *report, const Record *live, const Check *checks, int count) {
    char first[TIME_TEXT], last[TIME_TEXT];
    text_printf(report, "%s to %s: %lld bar%s, and an equity of %.2f\n", time_format(live->moments->time, first),
                time_format(live->moments[live->count - 1].time, last), (long long)live->count - 1,
                live->count == 2 ? "" : "s", live->equity);
    for (const Check *check = checks; check < checks + count; check++)
        text_printf(report, "  %-5s  %-8s  %s\n", check->alarm ? "ALARM" : "ok", check->name, check->text);
}

int monitor_account(const char *state, const char *backtest, bool as_json, Text *report, bool *alarm, Error *error) {
    char path[PATH_BYTES];
    Span name = span_of(state);
    if (snprintf(path, sizeof path, "%s%s", state, span_take_last(&name, ".csv") ? "" : JOURNAL_ENDING) >= PATH_BYTES)
        return REFUSE(error, "the state's path is too long");
    Record live = {0}, tested = {0};
    Check checks[MOST_CHECKS];
    int status = record_of_journal(&live, path, error);
    if (!status) status = record_of_backtest(&tested, backtest, error);
    int count = status ? 0 : make_checks(&live, &tested, checks);
    *alarm = false;
    for (int i = 0; i < count; i++) *alarm |= checks[i].alarm;
    if (!status && as_json) write_json(report, &live, checks, count, *alarm);
    if (!status && !as_json) write_words(report, &live, checks, count);
    record_free(&live);
    record_free(&tested);
    return status;
}
