// A backtest's figures, for summary.json and for the terminal.
#include "trainer/backtest/backtest.h"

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
    json_integer(json, "unfilled", figures->unfilled);
    json_begin_object(json, "forced_flat");
    for (int reason = FORCED_NOT + 1; reason < FLAT_REASONS; reason++)
        json_integer(json, flat_reason_name(reason), figures->forced[reason]);
    json_end(json);
    json_end(json);
}

void backtest_json(const Backtest *result, const Settings *settings, Json *json) {
    if (!result->bars) {
        json_null(json, "test");
        json_null(json, "baselines");
        json_null(json, "checks");
        return;
    }
    performance_json(result, &result->test, "test", json);
    json_begin_object(json, "baselines");
    performance_json(result, &result->buy_and_hold, "buy_and_hold", json);
    if (result->has_baselines) performance_json(result, &result->momentum, "momentum", json);
    if (result->has_baselines) performance_json(result, &result->linear, "linear", json);
    json_end(json);
    json_begin_object(json, "benchmark");
    json_string(json, "name", result->benchmark_name);
    json_flag(json, "named", result->benchmark != BENCHMARK_AUTO);
    json_end(json);
    signal_json(&result->signal, settings, json);
    forecasts_json(&result->forecasts, json);
    json_begin_object(json, "checks");
    json_flag(json, "cost_stated", result->cost_stated);
    json_number(json, "price_step", result->price_step);
    json_number(json, "least_cost_bps", result->least_cost_bps);
    json_flag(json, "cost_raised", result->cost_raised);
    json_integer(json, "doubted_bars", result->doubted_bars);
    json_flag(json, "averaged", result->averaged);
    json_flag(json, "financing_stated", result->financing_stated);
    json_flag(json, "survivors", result->survivors);
    json_integer(json, "vanished", result->vanished);
    json_begin_array(json, "slow_columns");
    for (int i = 0; i < result->slow.count; i++) {
        char name[128];
        json_begin_object(json, NULL);
        json_string(json, "column", names_at(settings->data.features, result->slow.columns[i], name, sizeof name));
        json_integer(json, "bars", result->slow.periods[i]);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void add_cell(double value, int decimals, Text *out) {
    if (!is_finite(value))
        text_printf(out, " %14s", "n/a");
    else
        text_printf(out, fabs(value) < 1e10 ? " %14.*f" : " %14.*e", decimals, value);
}

static void add_table(const Backtest *result, Text *out) {
    enum { COLUMNS = 4 };
    bool fits = strlen(result->benchmark_name) <= 14;
    const char *const headings[COLUMNS] = {"policy", fits ? result->benchmark_name : "benchmark",
                                           result->has_baselines ? "momentum" : NULL,
                                           result->has_baselines ? "linear" : NULL};
#define EACH(factor, figure)                                                                                           \
    {                                                                                                                  \
        (factor) * (double)result->test.figure, (factor) * (double)result->buy_and_hold.figure,                        \
            (factor) * (double)result->momentum.figure, (factor) * (double)result->linear.figure                       \
    }
    const struct {
        const char *label;
        int decimals;
        double values[COLUMNS];
    } rows[] = {
        {"total return, %", 2, EACH(100, curve.total_return)},
        {"max drawdown, %", 2, EACH(100, curve.max_drawdown)},
        {"Sharpe", 2, EACH(1, curve.sharpe)},
        {"Sortino", 2, EACH(1, curve.sortino)},
        {"probabilistic Sharpe", 3, EACH(1, curve.psr)},
        {"alpha, % a year", 2, EACH(100, curve.alpha)},
        {"beta", 2, EACH(1, curve.beta)},
        {"trades", 0, EACH(1, trades)},
        {"costs", 2, EACH(1, costs)},
        {"break-even cost, bps", 2, EACH(1, break_even_bps)},
        {"time long, %", 1, EACH(100, time_long)},
        {"time short, %", 1, EACH(100, time_short)},
    };
#undef EACH
    text_printf(out, "  %-20s", "");
    for (int column = 0; column < COLUMNS; column++)
        if (headings[column]) text_printf(out, " %14s", headings[column]);
    for (int row = 0; row < COUNT_OF(rows); row++) {
        text_printf(out, "\n  %-20s", rows[row].label);
        for (int column = 0; column < COLUMNS; column++)
            if (headings[column]) add_cell(rows[row].values[column], rows[row].decimals, out);
    }
    text_add(out, "\n");
    if (!fits) text_printf(out, "  the benchmark is %s\n", result->benchmark_name);
}

void backtest_describe(const Backtest *result, Text *out) {
    static const char *const CAUSES[FLAT_REASONS] = {
        [FORCED_LOT] = "equity could not buy one lot",
        [FORCED_SESSION] = "outside market.session",
        [FORCED_RUIN] = "equity fell to risk.ruin",
        [FORCED_DRAWDOWN] = "the drawdown reached risk.max_drawdown",
        [FORCED_UNIVERSE] = "the instrument left the universe",
        [FLAT_BY_MIN_T] = "validation_t did not reach fold.min_t",
    };
    if (!result->bars) {
        text_add(out, "no test: the validation range ends with the bars\n");
        return;
    }
    char first[TIME_TEXT], last[TIME_TEXT];
    text_printf(out, "test: %lld bars, %s to %s\n", (long long)result->bars, time_format(result->period.first, first),
                time_format(result->period.last, last));
    add_table(result, out);
    for (int reason = FORCED_NOT + 1; reason < FLAT_REASONS; reason++)
        if (result->test.forced[reason])
            text_printf(out, "  bars forced flat: %lld (%s)\n", (long long)result->test.forced[reason], CAUSES[reason]);
    if (result->test.nights_held)
        text_printf(out, "  nights held: %lld (the bars stopped before the session's end)\n",
                    (long long)result->test.nights_held);
    if (result->test.unfilled)
        text_printf(out, "  orders not filled: %lld (nobody could trade at those bars)\n",
                    (long long)result->test.unfilled);
    if (result->doubted_bars)
        text_printf(out, "  bars in doubt: %lld (the verdict also judges without them)\n",
                    (long long)result->doubted_bars);
    if (result->cost_raised)
        text_printf(out, "  the fees are under half a price step, %.3g bps: the verdict judges at that\n",
                    result->least_cost_bps);
    signal_describe(&result->signal, out);
}
