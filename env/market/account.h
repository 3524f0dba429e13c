// The market's rules: sizing, fills, costs and reward. Training, validation, backtests and live decisions all
// trade through account_step.
#pragma once
#include "env/market/market.h"
#include "isv/slots.h"

// The settings of the same names. `units`, `max_drawdown` and `target_volatility` are 0 for none.
typedef struct {
    double capital, multiplier, lot, cost_bps, commission, slippage, funding_long, funding_short;
    double leverage, kelly_full, kelly_floor, dd_min_scale, rebalance_band, ruin, units, max_drawdown;
    double min_hold_bars, min_hold_weight, hold_weight;
    double chance_drift; // of the training range, in typical moves a bar: the part that the reward leaves out
    int64_t episode_bars;
    bool allow_short;
    bool takes_cash;     // a position is paid for, as a share is and a future is not
    bool earns_interest; // on its equity. Of accounts that share one equity, none does
    double target_volatility;
    double spread_share; // of a bar's spread, which one side pays
    double least_fee;    // in price points: a side pays no less
} Rules;

// X(C type, array type, name)
#define ACCOUNT_FIELDS(X)                                                                                              \
    X(double, ARRAY_F64, units)                                                                                        \
    X(double, ARRAY_F64, equity)                                                                                       \
    X(double, ARRAY_F64, highest)      /* equity, ever */                                                              \
    X(double, ARRAY_F64, peak)         /* of equity since the sizing's memory began */                                 \
    X(double, ARRAY_F64, deepest)      /* drawdown from that peak */                                                   \
    X(double, ARRAY_F64, trade_pnl)    /* of the open trade, after its costs so far */                                 \
    X(double, ARRAY_F64, entry_equity) /* when it opened */                                                            \
    X(double, ARRAY_F64, entry_risk)   /* a typical bar's move of its first position, in money */                      \
    X(double, ARRAY_F64, sum_wins)     /* the Kelly tallies: returns on entry equity, both positive */                 \
    X(double, ARRAY_F64, sum_losses)                                                                                   \
    X(int64_t, ARRAY_I64, wins)                                                                                        \
    X(int64_t, ARRAY_I64, losses)                                                                                      \
    X(int64_t, ARRAY_I64, held)   /* bars that the open trade has lasted */                                            \
    X(int64_t, ARRAY_I64, age)    /* bars since the sizing's memory began */                                           \
    X(int64_t, ARRAY_I64, halted) /* FORCED_NOT, or why the account is flat for good */

typedef struct {
#define X(type, array_type, name) type name;
    ACCOUNT_FIELDS(X)
#undef X
} Account;

// Why the account had to be flat.
typedef enum {
    FORCED_NOT,
    FORCED_LOT,
    FORCED_SESSION,
    FORCED_RUIN,
    FORCED_DRAWDOWN,
    FORCED_UNIVERSE,
    FORCED_REASONS
} Forced;

typedef struct {
    int action; // as carried out: ACTION_FLAT where forced
    Forced forced;
    double traded, cost, reward; // units that paid a fee; fees and funding
    bool opened, closed;         // a trade began or ended at this fill; a reversal does both
    // Of the trade that ended: its profit after all costs, that profit over its risk, and the bars it lasted.
    double closed_pnl, closed_score;
    int64_t closed_held;
    double pnl, fee, funding; // the bar's profit after costs; the fee for each unit traded; that part of `cost`
    double funding_within;    // another part of it, which the position after the fill pays
    double interest;          // on cash, which is in the equity but not in `pnl`
    bool unfilled;            // the order asked for a trade, and nobody could trade
} Fill;

RULE Account account_open(const Rules *rules) {
    Account account;
    memset(&account, 0, sizeof account);
    account.equity = account.highest = account.peak = account.entry_equity = rules->capital;
    account.entry_risk = 1;
    return account;
}

// The stated cost of trading one unit, one way.
RULE double unit_fee(const Rules *rules, double price) {
    return over(price * rules->multiplier * rules->cost_bps, 1e4) + rules->commission +
           rules->slippage * rules->multiplier;
}

// The same at a price of this bar, with its spread.
RULE double quote_fee(const Rules *rules, const Quote *quote, double price) {
    double fee = unit_fee(rules, price) + rules->spread_share * (double)quote->spread * rules->multiplier;
    return max_of(fee, rules->least_fee * rules->multiplier);
}

// What it costs to carry `units` from one bar to the next.
RULE double funding_due(const Rules *rules, double units, const Quote *now, const Quote *next) {
    double rate = over(units > 0 ? rules->funding_long : rules->funding_short, 100);
    double value = fabs(units) * now->close * rules->multiplier;
    return over(value * rate * (double)(next->time - now->time), SECONDS_A_YEAR) +
           value * (double)(units > 0 ? next->funding : -next->funding);
}

// All that a long position pays for a bar, as a share of its value.
RULE double long_funding(const Rules *rules, const Quote *now, const Quote *next) {
    return funding_due(rules, 1, now, next) / (now->close * rules->multiplier) +
           (double)next->funding_within * next->open / now->close;
}

// What cash earns from one time to a later one, as a share of itself.
RULE double cash_return(float percent, int64_t from, int64_t to) {
    return (double)percent * (double)(to - from) * (0.01 / SECONDS_A_YEAR);
}

// How far the drawdown has gone toward the ISV's floor, in [0, 1].
RULE double drawdown_depth(const Isv *isv, const Account *account) {
    return clamp(over(1 - account->equity / account->peak, isv->slot[ISV_DD_FLOOR].value), 0, 1);
}

// The share of full leverage to take: Kelly's fraction under the ISV's priors, cut back in a drawdown. A target
// for the volatility takes the place of both.
RULE double size_share(const Rules *rules, const Isv *isv, const Account *account) {
    if (rules->target_volatility > 0) return 1;
    double wins = (double)account->wins + isv->slot[ISV_KELLY_WINS].value;
    double losses = (double)account->losses + isv->slot[ISV_KELLY_LOSSES].value;
    double mean_win = (account->sum_wins + isv->slot[ISV_KELLY_SUM_WINS].value) / wins;
    double mean_loss = (account->sum_losses + isv->slot[ISV_KELLY_SUM_LOSSES].value) / losses;
    double p = wins / (wins + losses);
    double kelly = clamp((p - (1 - p) * mean_loss / mean_win) / rules->kelly_full, rules->kelly_floor, 1);
    return kelly * (1 - (1 - rules->dd_min_scale) * drawdown_depth(isv, account));
}

// `units`, which has no sign, rounded down to whole lots, but to no fewer than `fewest`.
RULE double whole_lots(const Rules *rules, double units, double fewest) {
    return rules->lot > 0 ? max_of(floor(units / rules->lot), fewest) * rules->lot : units;
}

// The units of a position taken at this close, without its sign.
RULE double position_units(const Rules *rules, const Isv *isv, const Account *account, const Quote *now) {
    if (rules->units > 0) return rules->units;
    double exposure = rules->target_volatility > 0
                          ? min_of(rules->target_volatility / (double)now->volatility, rules->leverage)
                          : rules->leverage * size_share(rules, isv, account);
    return whole_lots(rules, exposure * account->equity / (now->close * rules->multiplier), 1);
}

// A trade's profit in units of the spread that a random walk would have after as many bars.
RULE double trade_score(const Account *account, double pnl) {
    return over(pnl, account->entry_risk * sqrt((double)most(account->held, 1)));
}

RULE void account_features(const Rules *rules, const Isv *isv, const Account *account, const Quote *now,
                           float features[ACCOUNT_FEATURES]) {
    double held = (double)account->held, deficit = clamp(1 - over(held, max_of(rules->min_hold_bars, 1)), 0, 1);
    features[ACCOUNT_LONG] = (float)(account->units > 0);
    features[ACCOUNT_SHORT] = (float)(account->units < 0);
    features[ACCOUNT_LOG_HELD] = (float)(exact_log(1 + held) / 4);
    features[ACCOUNT_TRADE_SCORE] = (float)(clamp(trade_score(account, account->trade_pnl), -4, 4) / 4);
    features[ACCOUNT_HOLD_DEFICIT] = (float)(account->units != 0 ? deficit : 0);
    features[ACCOUNT_FEE] =
        (float)clamp(quote_fee(rules, now, now->close) / (rules->multiplier * now->close * now->sigma), 0, 4);
    features[ACCOUNT_DRAWDOWN] = (float)drawdown_depth(isv, account);
    features[ACCOUNT_SIZE_SHARE] = (float)size_share(rules, isv, account);
}

RULE Forced quote_forces(const Quote *now) {
    return now->excluded || now->ends ? FORCED_UNIVERSE : now->shut ? FORCED_SESSION : FORCED_NOT;
}

RULE Forced forced_flat(const Rules *rules, const Account *account, const Quote *now) {
    if (account->halted) return (Forced)account->halted;
    if (quote_forces(now)) return quote_forces(now);
    bool sized_in_lots = rules->lot > 0 && !(rules->units > 0);
    if (sized_in_lots && rules->leverage * account->equity < rules->lot * now->close * rules->multiplier)
        return FORCED_LOT;
    return FORCED_NOT;
}

// What an action at the close of `now` comes to. It needs nothing of the next bar, so it can be given live.
typedef struct {
    int action;
    Forced forced;
    double units;
} Order;

// The units to hold where `wanted` would be right: a small change of size is not worth its fee.
RULE double rebalanced(const Rules *rules, double old, double wanted) {
    return sign_of(wanted) != sign_of(old) || fabs(wanted - old) > rules->rebalance_band * fabs(old) ? wanted : old;
}

RULE Order account_order(const Rules *rules, const Isv *isv, const Account *account, const Quote *now, int action) {
    Order order = {action, forced_flat(rules, account, now), 0};
    if (order.forced) order.action = ACTION_FLAT;
    if (order.action == ACTION_FLAT) return order;
    double old = account->units;
    order.units = old;
    // Under a target for the volatility, holding keeps the side, and the size goes on following the target.
    bool holds = order.action == ACTION_HOLD;
    if (holds && !(rules->target_volatility > 0 && old != 0)) return order;
    int side = holds ? sign_of(old) : order.action - ACTION_FLAT;
    order.units = rebalanced(rules, old, side * position_units(rules, isv, account, now));
    return order;
}

// `account` is still as it was before the fill.
RULE double step_reward(const Rules *rules, const Isv *isv, const Account *account, const Quote *now, const Quote *next,
                        const Fill *fill, double units, double pnl) {
    const Slot *slot = isv->slot;
    double old = account->units;
    double risk = max_of(max_of(fabs(old), fabs(units)) * rules->multiplier * now->close * now->sigma, 1e-20);
    double reward = clamp(over(pnl, risk), slot[ISV_REWARD_NEG_CAP].value, slot[ISV_REWARD_POS_CAP].value);
    if (fill->action == ACTION_HOLD) {
        double move = (next->level / now->level - 1) / now->sigma;
        double earned = old == 0 ? -fabs(move) : sign_of(old) * move;
        reward += rules->hold_weight * clamp(earned, slot[ISV_HOLD_NEG_CAP].value, slot[ISV_HOLD_POS_CAP].value);
    }
    if (fill->closed) {
        double deficit = max_of(rules->min_hold_bars - (double)account->held, 0);
        reward -= over(rules->min_hold_weight * deficit, deficit + slot[ISV_HOLD_TEMPERATURE].value);
    }
    if (units != 0) reward -= slot[ISV_HOLDING_CHARGE].value + sign_of(units) * rules->chance_drift;
    return reward;
}

RULE void tally_closed_trade(Account *account, Fill *fill, double pnl) {
    fill->closed_pnl = pnl;
    fill->closed_score = trade_score(account, pnl);
    fill->closed_held = account->held;
    if (pnl > 0) {
        account->wins++;
        account->sum_wins += pnl / account->entry_equity;
    }
    if (pnl < 0) {
        account->losses++;
        account->sum_losses -= pnl / account->entry_equity;
    }
}

RULE Forced halt_reason(double capital, double ruin, double max_drawdown, double highest, double equity) {
    if (equity <= ruin * capital) return FORCED_RUIN;
    return max_drawdown > 0 && equity <= (1 - max_drawdown) * highest ? FORCED_DRAWDOWN : FORCED_NOT;
}

RULE void mark_equity(const Rules *rules, Account *account, double equity) {
    account->equity = equity;
    account->highest = max_of(account->highest, equity);
    account->peak = max_of(account->peak, equity);
    account->deepest = max_of(account->deepest, 1 - equity / account->peak);
    if (!account->halted)
        account->halted = halt_reason(rules->capital, rules->ruin, rules->max_drawdown, account->highest, equity);
}

RULE Order keeping(double units) {
    Order order = {ACTION_HOLD, FORCED_NOT, units};
    return order;
}

RULE Order forced_order(Forced forced) {
    Order order = {ACTION_FLAT, forced, 0};
    return order;
}

// Fills an order from the close of `now` at the open of `next`, and marks the account at that bar's close. Where the
// instrument ended in between, the position was closed at the close of `now`.
RULE Fill account_fill(const Rules *rules, const Isv *isv, Account *account, const Quote *now, const Quote *next,
                       Order order) {
    double m = rules->multiplier, old = account->units, carried = next->restarts ? 0 : old;
    // After an early close, the next bar can lie outside the session although the clock said otherwise.
    if (next->outside && !order.forced) order = forced_order(FORCED_SESSION);
    bool unfilled = next->untradable && !next->restarts && order.units != old;
    if (unfilled) order = keeping(old);
    if (next->restarts) order = forced_order(FORCED_UNIVERSE);
    double units = order.units,
           fee = next->restarts ? quote_fee(rules, now, now->close) : quote_fee(rules, next, next->open);
    double funding = funding_due(rules, carried, now, next),
           within = units * next->open * m * (double)next->funding_within;
    double gap = next->roll ? 0 : m * carried * (next->open - now->close),
           move = m * units * (next->close - next->open);
    double rate = cash_return(now->cash_rate, now->time, next->time),
           carry = rules->takes_cash ? m * carried * now->close * rate : 0;
    bool turned = sign_of(units) != sign_of(old);

    Fill fill = {order.action,
                 order.forced,
                 0,
                 0,
                 0,
                 turned && units != 0,
                 turned && old != 0,
                 0,
                 0,
                 0,
                 0,
                 fee,
                 funding,
                 within,
                 (rules->earns_interest ? account->equity * rate : 0) - carry,
                 unfilled};
    fill.traded = next->roll ? fabs(units) + fabs(old) : fabs(units - old);
    fill.cost = fill.traded * fee + funding + within;
    double pnl = gap + move - fill.cost;
    fill.pnl = pnl;
    fill.reward = step_reward(rules, isv, account, now, next, &fill, units, pnl - carry);

    if (fill.closed) tally_closed_trade(account, &fill, account->trade_pnl + gap - fabs(old) * fee - funding);
    if (fill.opened) {
        account->entry_equity = account->equity;
        account->entry_risk = fabs(units) * m * now->close * now->sigma;
    }
    account->trade_pnl = turned ? move - fabs(units) * fee - within : account->trade_pnl + pnl;
    account->held = units == 0 ? 0 : fill.opened ? 1 : account->held + 1;
    account->units = units;
    account->age++;
    mark_equity(rules, account, account->equity + pnl + fill.interest);
    return fill;
}

// Decides at the close of `now`, and fills that order.
RULE Fill account_step(const Rules *rules, const Isv *isv, Account *account, const Quote *now, const Quote *next,
                       int action) {
    return account_fill(rules, isv, account, now, next, account_order(rules, isv, account, now, action));
}

// After each fill of an account that outlives episodes. As in training, the sizing's memory starts afresh every
// `episode_bars`; the position and the equity carry on.
RULE void account_age(const Rules *rules, Account *account) {
    if (account->age < rules->episode_bars) return;
    account->age = account->wins = account->losses = 0;
    account->sum_wins = account->sum_losses = account->deepest = 0;
    if (account->equity > 0) account->peak = account->equity;
}

// account_step for such an account.
RULE Fill account_carry_on(const Rules *rules, const Isv *isv, Account *account, const Quote *now, const Quote *next,
                           int action) {
    Fill fill = account_step(rules, isv, account, now, next, action);
    account_age(rules, account);
    return fill;
}
