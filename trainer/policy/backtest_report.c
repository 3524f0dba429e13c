// A backtest's figures, for summary.json and for the terminal.
#include "trainer/policy/backtest.h"

const char *flat_reason_name(int reason) {
    static const char *const NAMES[FLAT_REASONS] = {
        [FORCED_NOT] = "signal",
        [FORCED_LOT] = "lot",
        [FORCED_SESSION] = "session",
        [FORCED_RUIN] = "ruin",
        [FORCED_DRAWDOWN] = "max_drawdown",
        [FLAT_BY_MIN_T] = "min_t",
    };
    return NAMES[reason];
}

static void performance_json(const Backtest *result, const Performance *figures, const char *key, Json *json) {
    char time[TIME_TEXT];
    json_begin_object(json, key);
    json_integer(json, "bars", result->bars);
    json_string(json, "from", time_format(result->period.first, time));
    json_string(json, "to", time_format(result->period.last, time));
#define X(name) json_number(json, #name, figures->curve.name);
    CURVE_FIGURES(X)
#undef X
    json_integer(json, "trades", figures->trades);
#define X(name) json_number(json, #name, figures->name);
    TRADING_FIGURES(X)
#undef X
    json_integer(json, "rolls_held", figures->rolls_held);
    json_integer(json, "nights_held", figures->nights_held);
    json_begin_object(json, "forced_flat");
    for (int reason = FORCED_NOT + 1; reason < FLAT_REASONS; reason++)
        json_integer(json, flat_reason_name(reason), figures->forced[reason]);
    json_end(json);
    json_end(json);
}

void backtest_json(const Backtest *result, Json *json) {
    if (!result->bars) {
        json_null(json, "test");
        json_null(json, "baselines");
        return;
    }
    performance_json(result, &result->test, "test", json);
    json_begin_object(json, "baselines");
    performance_json(result, &result->buy_and_hold, "buy_and_hold", json);
    json_end(json);
}

static void print_cell(double value, int decimals, FILE *out) {
    if (!is_finite(value))
        fprintf(out, " %14s", "n/a");
    else
        fprintf(out, fabs(value) < 1e10 ? " %14.*f" : " %14.*e", decimals, value);
}

static void print_table(const Performance *ours, const Performance *held, FILE *out) {
#define BOTH(factor, figure)                                                                                           \
    { (factor) * (double)ours->figure, (factor) * (double)held->figure }
    const struct {
        const char *label;
        int decimals;
        double values[2];
    } rows[] = {
        {"total return, %", 2, BOTH(100, curve.total_return)},
        {"max drawdown, %", 2, BOTH(100, curve.max_drawdown)},
        {"Sharpe", 2, BOTH(1, curve.sharpe)},
        {"Sortino", 2, BOTH(1, curve.sortino)},
        {"probabilistic Sharpe", 3, BOTH(1, curve.psr)},
        {"alpha, % a year", 2, BOTH(100, curve.alpha)},
        {"beta", 2, BOTH(1, curve.beta)},
        {"trades", 0, BOTH(1, trades)},
        {"costs", 2, BOTH(1, costs)},
        {"break-even cost, bps", 2, BOTH(1, break_even_bps)},
        {"time long, %", 1, BOTH(100, time_long)},
        {"time short, %", 1, BOTH(100, time_short)},
    };
#undef BOTH
    fprintf(out, "  %-20s %14s %14s\n", "", "policy", "buy-and-hold");
    for (int row = 0; row < COUNT_OF(rows); row++) {
        fprintf(out, "  %-20s", rows[row].label);
        for (int column = 0; column < 2; column++) print_cell(rows[row].values[column], rows[row].decimals, out);
        fputc('\n', out);
    }
}

void backtest_print(const Backtest *result, FILE *out) {
    static const char *const CAUSES[FLAT_REASONS] = {
        [FORCED_LOT] = "equity could not buy one lot",
        [FORCED_SESSION] = "outside market.session",
        [FORCED_RUIN] = "equity fell to risk.ruin",
        [FORCED_DRAWDOWN] = "the drawdown reached risk.max_drawdown",
        [FLAT_BY_MIN_T] = "validation_t did not reach fold.min_t",
    };
    if (!result->bars) {
        fputs("no test: the validation range ends with the bars\n", out);
        return;
    }
    char first[TIME_TEXT], last[TIME_TEXT];
    fprintf(out, "test: %lld bars, %s to %s\n", (long long)result->bars, time_format(result->period.first, first),
            time_format(result->period.last, last));
    print_table(&result->test, &result->buy_and_hold, out);
    for (int reason = FORCED_NOT + 1; reason < FLAT_REASONS; reason++)
        if (result->test.forced[reason])
            fprintf(out, "  bars forced flat: %lld (%s)\n", (long long)result->test.forced[reason], CAUSES[reason]);
    if (result->test.nights_held)
        fprintf(out, "  nights held: %lld (the bars stopped before the session's end)\n",
                (long long)result->test.nights_held);
}
