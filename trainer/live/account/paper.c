// A bar's way through the accounts: the fill, what the broker says of it, and the next decision.
#include "trainer/live/account/paper.h"

#include "env/time/hours.h"

const char *answer_reason_name(int reason) {
    static const char *const HELD[] = {"warmup", "empty_cell", "bad_print", "late", "split"};
    if (reason >= HELD_BY_WARMUP) return HELD[reason - HELD_BY_WARMUP];
    return reason ? flat_reason_name(reason) : "";
}

static void gather_profits(Paper *paper) {
    for (int i = 0; !paper->profits_known && i < paper->count; i++) {
        const Holding *holding = &paper->portfolio.holdings[i];
        paper->profits[i] = holding->pnl - (holding->ended ? holding_closing_fee(holding) : 0);
        paper->parts[i / PROFITS_A_PART].known = false;
    }
    paper->profits_known = true;
}

static double add_profits(const Paper *paper, double sum, int first, int count) {
    for (int i = first; i < least(first + count, paper->count); i++) sum += paper->profits[i];
    return sum;
}

double paper_equity(Paper *paper) {
    const Portfolio *portfolio = &paper->portfolio;
    if (portfolio->rules.sizing == SIZING_ALONE) return portfolio_equity(portfolio);
    gather_profits(paper);
    return portfolio->rules.capital + add_profits(paper, portfolio->interest, 0, paper->count);
}

// paper_equity, to within rounding, for each bar's answer. Only the parts of a large basket that have changed are added
// up again, or the time for a bar would grow with the basket.
static double running_equity(Paper *paper) {
    if (paper->count <= PROFITS_A_PART) return paper_equity(paper);
    gather_profits(paper);
    double pnl = paper->portfolio.interest;
    for (int first = 0; first < paper->count; first += PROFITS_A_PART) {
        ProfitPart *part = &paper->parts[first / PROFITS_A_PART];
        if (!part->known) *part = (ProfitPart){add_profits(paper, 0, first, PROFITS_A_PART), true};
        pnl += part->sum;
    }
    return paper->portfolio.rules.capital + pnl;
}

// Until trading begins the account does not age, and a position that is told counts as taken at this close.
static void begin_account(Holding *holding, double units) {
    Account *account = &holding->account;
    account->age = 0;
    if (isnan(units) || units == 0) return;
    account->units = units;
    account->held = 1;
    account->entry_equity = account->equity;
    account->entry_risk = fabs(units) * holding->rules.multiplier * holding->latest.close * holding->latest.sigma;
}

// An agent with an account of its own follows only the side of the broker's position, where that is not the one
// ordered.
static double agent_units(const Holding *agent, const Holding *real, const Isv *isv, const Quote *quote, double told) {
    if (isnan(told) || agent == real) return told;
    if (sign_of(told) == sign_of(real->order.units)) return agent->order.units;
    return sign_of(told) * position_units(&agent->rules, isv, &agent->account, quote);
}

static void fill(Paper *paper, int index, Quote quote) {
    Track *track = paper->tracks[index];
    Holding *real = &paper->portfolio.holdings[index], *agent = track->agent;
    const Isv *isv = &paper->policy->isv;
    bool due = paper_is_due(paper, quote.time);
    double told = due ? track->told_units : (double)NAN, seen = agent_units(agent, real, isv, &quote, told);
    if (!due && !paper->begun) quote.cash_rate = 0;
    if (!isnan(told)) {
        real->order = keeping(told);
        agent->order = keeping(track->trading ? seen : 0);
        track->told_units = NAN;
        quote.outside = quote.untradable = false;
    }
    Account before = real->account;
    if (agent != real) {
        holding_fill(agent, isv, &quote);
        if (due && !paper->sizes) paper_take_equity(paper);
    }
    paper->profits_known &= quote.time <= paper->portfolio.time; // a later time finds who has ended
    portfolio_fill(&paper->portfolio, isv, index, &quote);
    paper->profits[index] = real->pnl;
    paper->parts[index / PROFITS_A_PART].known = false;
    if (agent == real && due) paper_take_own_equity(paper, &before, track->trading && !real->account.age);
    if (quote.restarts) track->trading = false;
    if (!track->trading) begin_account(agent, seen);
    if (!isnan(told)) real->order = keeping(real->account.units = told);
    track->trading |= due && (!quote.cold || agent->account.units != 0);
    paper->begun |= track->trading;
}

Answer plain_answer(int64_t time, Order order, int reason, double equity) {
    return (Answer){time, order.action, reason, order.units, equity, {NAN, NAN, NAN, NAN}, NAN};
}

static Answer answer_of(Paper *paper, int64_t time, Order order, int reason) {
    return plain_answer(time, order, reason, running_equity(paper));
}

Market paper_market(const Paper *paper, Track *track) {
    return (Market){.bars = 1,
                    .builtin = paper->builtin_inputs,
                    .user = paper->user_inputs,
                    .columns = paper->user,
                    .quotes = &track->row.quote,
                    .features = track->row.features,
                    .raw = track->row.raw,
                    .exposures = paper->sizes ? &track->own.exposure : NULL};
}

static int ask_networks(const Paper *paper, Track *track, Answer *answer) {
    const Policy *policy = paper->policy;
    const Market one_bar = paper_market(paper, track);
    float values[MOST_SEEDS * ACTIONS], mean[ACTIONS];
    int side = sign_of(track->agent->account.units);
    policy_values(policy, &track->agent->rules, &one_bar, 0, &track->agent->account, values);
    int action = policy_action(policy, &track->agent->rules, values);
    policy_mean_values(policy, values, mean);
    for (int i = 0; i < ACTIONS; i++) answer->values[i] = (double)mean[i];
    answer->agreement = policy_agreement(policy, &track->agent->rules, values, side, action);
    return action;
}

Order restrained(Order order, double held, int reason) {
    if (!reason || order.forced) return order;
    if (reason != HELD_BY_EMPTY_CELL) return keeping(held);
    if (order.units * held < 0) return (Order){ACTION_FLAT, FORCED_NOT, 0};
    return fabs(order.units) > fabs(held) ? keeping(held) : order;
}

static void place_order(Paper *paper, int index, int action, int reason) {
    Track *track = paper->tracks[index];
    Holding *real = &paper->portfolio.holdings[index], *agent = track->agent;
    const Isv *isv = &paper->policy->isv;
    if (agent != real) {
        Order wish = account_order(&agent->rules, isv, &agent->account, &agent->latest, action);
        agent->order = restrained(wish, agent->account.units, reason);
        action = agent->order.action;
        real->side = sign_of(agent->account.units);
    }
    Order order = real->order =
        restrained(portfolio_order(&paper->portfolio, isv, index, action), real->account.units, reason);
    track->answer.action = order.action;
    track->answer.units = order.units;
    track->answer.reason = paper->policy->flat ? FLAT_BY_MIN_T : order.forced ? (int)order.forced : reason;
}

void paper_decide(Paper *paper, int index) {
    Track *track = paper->tracks[index];
    int reason = track->restraint;
    track->answer = answer_of(paper, track->fed, (Order){.action = ACTION_FLAT}, HELD_BY_WARMUP);
    if (!track->trading) return;
    if (paper->sizes)
        track->answer = plain_answer(track->fed, paper->portfolio.holdings[index].order,
                                     reason ? reason : HELD_BY_LATENESS, track->answer.equity);
    else if (paper->policy->flat)
        place_order(paper, index, ACTION_FLAT, FORCED_NOT);
    else if (reason && reason != HELD_BY_EMPTY_CELL)
        place_order(paper, index, ACTION_HOLD, reason);
    else
        place_order(paper, index, ask_networks(paper, track, &track->answer), reason);
}

bool paper_has_ended(const Paper *paper, int index, int64_t time) {
    const Track *track = paper->tracks[index];
    if (time > track->agent->latest.time) return portfolio_has_ended(&paper->portfolio, index, time);
    int64_t others = time > paper->stepped ? paper->stepped : paper->stepped_before;
    return track->bars && has_fallen_silent(track->fed, paper->portfolio.holdings[index].gap, others);
}

// As in a backtest, the bars before a signal begins are not cold, and have no value.
static void step_features(const Paper *paper, Track *track, const Bar *bar, const double *columns) {
    int signal = paper->policy->signal;
    double filled[MOST_USER_FEATURES];
    memcpy(filled, columns, (size_t)paper->user * sizeof *filled);
    if (signal >= 0 && isnan(filled[signal])) {
        filled[signal] = 0;
        track->signal_from = track->bars + 1 + paper->signal_lag;
    }
    features_step(track->features, bar, filled, &track->row);
    if (signal >= 0 && track->bars < track->signal_from) track->row.raw[signal] = NAN;
}

bool paper_take(Paper *paper, int index, const Bar *bar, const double *columns, bool frozen) {
    Track *track = paper->tracks[index];
    if (paper_has_ended(paper, index, bar->time) && !bar_settles(bar)) features_restart(track->features);
    track->fed = bar->time;
    if (bar->time > paper->stepped) paper->stepped_before = paper->stepped;
    paper->stepped = most(paper->stepped, bar->time);
    step_features(paper, track, bar, columns);
    bool blind = track->bars++ < track->blind_until;
    if (track->agent->latest.close > 0 && bar->time <= track->agent->latest.time) return false;
    track->closed = 0;
    fill(paper, index, track->row.quote);
    track->restraint = track->row.quote.cold ? HELD_BY_WARMUP
                       : frozen              ? HELD_BY_BAD_PRINT
                       : blind               ? HELD_BY_EMPTY_CELL
                                             : FORCED_NOT;
    return paper_is_due(paper, bar->time);
}

int paper_hold(Paper *paper, int index, int64_t time, int reason, Error *error) {
    Track *track = paper->tracks[index];
    Order *standing = &paper->portfolio.holdings[index].order;
    Order order = keeping(isnan(track->told_units) ? standing->units : track->told_units);
    Hours hours;
    TRY(hours_load(track->session, track->session_zone, &hours, error));
    if (hours_shut_next(&hours, time, paper->policy->interval)) {
        order = forced_order(FORCED_SESSION);
        *standing = order;
        track->agent->order = order;
        track->told_units = NAN;
    } else if (standing->forced && standing->forced != FORCED_SESSION) {
        order = *standing;
    }
    track->answer = answer_of(paper, time, order, order.forced ? (int)order.forced : reason);
    return STATUS_OK;
}

void paper_change_policy(Paper *paper) {
    portfolio_calibrate(&paper->portfolio, paper->policy->calibration);
    paper->round.changed = paper->round.answered = false;
    for (int i = 0; i < paper->count; i++)
        paper->portfolio.holdings[i].valued = paper->tracks[i]->stake.waiting = false;
}

void paper_recall(Paper *paper, int action) {
    Track *track = paper->tracks[0];
    track->answer = answer_of(paper, track->agent->latest.time, (Order){.action = ACTION_FLAT}, HELD_BY_WARMUP);
    paper->begun = track->trading;
    if (track->trading) place_order(paper, 0, action, FORCED_NOT);
}
