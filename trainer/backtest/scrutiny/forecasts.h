// How well the values of holding foretold the test range, year by year: what a stock researcher reads first.
#pragma once
#include "base/text/json.h"
#include "trainer/backtest/books/ledger.h"

enum { HORIZONS = 6, FIFTHS = 5, MOST_YEARS = 256 };

// Sums over one calendar year's decisions.
typedef struct {
    int year;
    double bars, value_squares;
    double products[HORIZONS], move_squares[HORIZONS]; // with the move of the single bar that lies so far ahead
    double fifth_returns[FIFTHS], fifth_bars[FIFTHS];  // of the next bar, from the lowest values to the highest
    double long_return, short_return;                  // each side's profit after costs, over the equity
} ForecastYear;

// Plain data.
typedef struct {
    int count;
    ForecastYear years[MOST_YEARS];
} Forecasts;

// `values` has a number for each bar of the market.
int forecasts_judge(const Simulation *simulation, const float *values, Forecasts *forecasts, Error *error);
// Then adds each side's return, from the books of their trades.
void forecasts_add_sides(const Simulation *simulation, const ScriptBooks *books, Forecasts *forecasts);
// Adds the member `forecasts` to the open object, unless there are none.
void forecasts_json(const Forecasts *forecasts, Json *json);
