// Fills, costs and rolls, against a published ledger, sums worked by hand, and an account kept in cash.
#include "kernels/maths/random.h"
#include "tests/support/desk.h"

// The equities are those of backtesting.py 0.6.6.
static void assert_published_ledger(double cost_bps, double commission, const double equities[5]) {
    const double opens[] = {101, 103, 102, 99, 98, 100}, closes[] = {102, 104, 100, 98, 99, 101};
    const int actions[] = {ACTION_FLAT, ACTION_LONG, ACTION_LONG, ACTION_SHORT, ACTION_SHORT, ACTION_FLAT};
    Desk desk = desk_open(10000);
    desk.rules.units = 10;
    desk.rules.cost_bps = cost_bps;
    desk.rules.commission = commission;
    for (int bar = 0; bar < COUNT_OF(actions); bar++) {
        trade(&desk, actions[bar], opens[bar], closes[bar]);
        assert_near(desk.account.equity, bar ? equities[bar - 1] : 10000, 1e-9);
    }
}

static void the_ledger_matches_another_backtester(void **state) {
    (void)state;
    assert_published_ledger(0, 0, (double[]){10010, 9970, 9970, 9960, 9950});
    assert_published_ledger(10, 0, (double[]){10008.97, 9968.97, 9966.99, 9956.99, 9945.99});
    assert_published_ledger(0, 0.25, (double[]){10007.5, 9967.5, 9962.5, 9952.5, 9940});
}

static Desk futures_desk(void) {
    Desk desk = desk_open(1e6);
    desk.rules.multiplier = 20;
    desk.rules.units = 3;
    desk.rules.cost_bps = 2;
    desk.rules.commission = 1.5;
    desk.rules.slippage = 0.25;
    return desk;
}

static void the_three_fees_add_up(void **state) {
    (void)state;
    Desk desk = futures_desk();
    Fill fill = trade(&desk, ACTION_SHORT, 105, 104);
    assert_near(fill.cost, 3 * (0.42 + 1.5 + 5), 1e-12);
    assert_near(desk.account.equity, 1e6 + 60 - 20.76, 1e-9);
    assert_near(trade(&desk, ACTION_HOLD, 104, 104).cost, 0, 0);
    fill = trade(&desk, ACTION_LONG, 100, 100);
    assert_near(fill.traded, 6, 0);
    assert_near(fill.cost, 6 * (0.4 + 1.5 + 5), 1e-12);
    assert_true(fill.opened && fill.closed);
    assert_near(fill.closed_pnl, 300 - 20.76 - 20.7, 1e-9);
    assert_near(desk.account.trade_pnl, -20.7, 1e-12);
}

static void funding_goes_by_the_clock_and_the_side_held_before(void **state) {
    (void)state;
    Desk desk = desk_open(1e6);
    desk.rules.units = 5;
    desk.rules.multiplier = 2;
    desk.rules.funding_long = 8;
    desk.rules.funding_short = -4;
    const int actions[] = {ACTION_LONG, ACTION_SHORT, ACTION_FLAT, ACTION_FLAT};
    const double costs[] = {0, 2000 * 0.08 / 4, 2000 * -0.04 / 4, 0};
    for (int bar = 0; bar < COUNT_OF(actions); bar++) {
        Quote next = next_bar(&desk, 150, 200);
        next.time = desk.now.time + 7889400; // a quarter of 365.25 days
        assert_near(trade_into(&desk, actions[bar], next).cost, costs[bar], 1e-12);
    }
}

static Quote rolled_bar(const Desk *desk, double open, double close) {
    Quote next = next_bar(desk, open, close);
    next.roll = true;
    next.level = desk->now.level * close / open;
    return next;
}

static void a_roll_pays_both_sides_earns_no_gap_and_ends_no_trade(void **state) {
    (void)state;
    Desk desk = futures_desk();
    desk.rules.cost_bps = 0;
    desk.rules.hold_weight = 1;
    trade(&desk, ACTION_LONG, 100, 100);
    Fill fill = trade_into(&desk, ACTION_HOLD, rolled_bar(&desk, 200, 201));
    assert_near(fill.traded, 6, 0);
    assert_near(desk.account.equity, 1e6 + 60 - 9 * 6.5, 1e-9);
    assert_false(fill.opened || fill.closed);
    assert_int_equal(desk.account.held, 2);
    assert_near(fill.reward, (60 - 6 * 6.5) / 60 + 0.5, 1e-12); // the hold reward sees half a percent, not the gap

    fill = trade_into(&desk, ACTION_FLAT, rolled_bar(&desk, 300, 310));
    assert_near(fill.traded, 3, 0);
    assert_near(fill.closed_pnl, 60 - 12 * 6.5, 1e-9);
    assert_near(trade_into(&desk, ACTION_FLAT, rolled_bar(&desk, 400, 390)).cost, 0, 0);
}

// The same trades as cash and a holding: a roll sells at the old close and buys at the new open.
static void random_trading_agrees_with_a_cash_account(void **state) {
    (void)state;
    Desk desk = futures_desk();
    desk.rules.units = 0;
    desk.rules.lot = 1;
    desk.rules.kelly_floor = desk.rules.dd_min_scale = 0.25;
    desk.rules.funding_long = 500;
    desk.rules.funding_short = -200;
    desk.rules.episode_bars = 50;
    desk.rules.commission = 0.01;
    desk.rules.slippage = 0.001;
    double cash = 1e6, closed_pnl = 0;
    int trades = 0;
    for (uint32_t bar = 0; bar < 3000; bar++) {
        Dice moves = roll_dice(1, 0, bar, FOR_CHECKS), choices = roll_dice(1, 1, bar, FOR_CHECKS);
        double old = desk.account.units, before = desk.now.close;
        double open = before * (0.998 + 0.004 * unit_interval(moves.first));
        double close = open * (0.99 + 0.02 * unit_interval(moves.second));
        Quote next = index_below(choices.first, 20) ? next_bar(&desk, open, close) : rolled_bar(&desk, open, close);
        Fill fill = trade_into(&desk, (int)index_below(choices.second, ACTIONS), next);

        double units = desk.account.units, fee = open * 0.004 + 0.01 + 0.02;
        cash -= fabs(old) * 20 * before * (old > 0 ? 5 : -2) / 525960; // minutes a year
        if (next.roll) {
            cash += old * 20 * before - fabs(old) * fee;
            old = 0;
        }
        cash -= (units - old) * 20 * open + fabs(units - old) * fee;
        closed_pnl += fill.closed_pnl;
        trades += fill.closed;
        assert_near(desk.account.equity, cash + units * 20 * close, 1e-5);
        assert_near(desk.account.equity, 1e6 + closed_pnl + desk.account.trade_pnl, 1e-5);
        assert_near(units, round(units), 0);
    }
    assert_true(trades > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ledger_matches_another_backtester),
        cmocka_unit_test(the_three_fees_add_up),
        cmocka_unit_test(funding_goes_by_the_clock_and_the_side_held_before),
        cmocka_unit_test(a_roll_pays_both_sides_earns_no_gap_and_ends_no_trade),
        cmocka_unit_test(random_trading_agrees_with_a_cash_account),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
