// An account that a test trades by hand, one bar at a time.
#pragma once
#include "env/market/account.h"
#include "tests/support/near.h"

typedef struct {
    Rules rules;
    Isv isv;
    Account account;
    Quote now;
} Desk;

// No costs, a cold ISV, and a close of 100. Kelly's floor is 1, so a position is the whole equity until a drawdown.
RULE Desk desk_open(double capital) {
    Desk desk = {.rules = {.capital = capital,
                           .multiplier = 1,
                           .leverage = 1,
                           .kelly_full = 0.1,
                           .kelly_floor = 1,
                           .dd_min_scale = 1,
                           .rebalance_band = 0.25,
                           .episode_bars = 1024,
                           .allow_short = true},
                 .now = {.open = 100, .close = 100, .level = 100, .sigma = 0.01}};
    isv_start(&desk.isv, &(IsvSettings){0});
    desk.account = account_open(&desk.rules);
    return desk;
}

// The bar a minute on.
RULE Quote next_bar(const Desk *desk, double open, double close) {
    const Quote *now = &desk->now;
    return (Quote){.time = now->time + 60,
                   .open = open,
                   .close = close,
                   .level = now->level / now->close * close,
                   .sigma = now->sigma};
}

RULE Fill trade_into(Desk *desk, int action, Quote next) {
    Fill fill = account_carry_on(&desk->rules, &desk->isv, &desk->account, &desk->now, &next, action);
    desk->now = next;
    return fill;
}

RULE Fill trade(Desk *desk, int action, double open, double close) {
    return trade_into(desk, action, next_bar(desk, open, close));
}
