#include "trainer/live/account/round.h"

// An instrument whose bar is not believed has been heard from too.
static bool is_awaited(const Paper *paper, int index) {
    const Track *track = paper->tracks[index];
    int64_t time = paper->round.time;
    return track->bars && most(track->fed, track->answer.time) < time &&
           !portfolio_has_ended(&paper->portfolio, index, time);
}

static void count_awaited(Paper *paper) {
    paper->round.awaited = 0;
    for (int i = 0; i < paper->count; i++) paper->round.awaited += is_awaited(paper, i);
    paper->round.counted = true;
}

static bool is_late(const Paper *paper, const Track *track) {
    return track->fed < paper->round.time || paper->round.settled;
}

// The common move of a late bar's time is no longer known, so all of its move counts as its own.
static void take_risk(Paper *paper, Track *track, const Quote *before) {
    Stake *stake = &track->stake;
    stake->bar = risk_bar(&stake->sums, track->bars > 1 ? before : NULL, &track->row.quote);
    stake->present = !is_late(paper, track);
    if (stake->present) return;
    RiskEntry alone = {.sums = stake->sums, .bar = stake->bar};
    risk_step(&alone, 1);
    stake->sums = alone.sums;
}

// The sum is policy_value_bars', in the same order.
static double ask_value(const Paper *paper, Track *track) {
    const Policy *policy = paper->policy;
    const Market market = paper_market(paper, track);
    if (!settings_have_networks(&policy->settings)) {
        track->stake.agreement = 1;
        return (double)(float)policy_direct_value(policy, &market, 0);
    }
    float inputs[MOST_INPUTS], outputs[ACTIONS];
    double sum = 0, seeds[MOST_SEEDS] = {0}, agreeing = 0;
    write_market_inputs(&market, &policy->scaling, 0, inputs);
    for (int i = 0; i < policy->voter_count; i++) {
        const Voter *voter = &policy->voters[i];
        if (voter->weight == 0) continue;
        actor_values_batch(voter->actor, 1, inputs, outputs);
        sum += voter->weight * (double)outputs[ACTION_LONG];
        seeds[i / (policy->voter_count / policy->seed_count)] += voter->weight * (double)outputs[ACTION_LONG];
    }
    for (int seed = 0; seed < policy->seed_count; seed++) agreeing += sign_of(seeds[seed]) == sign_of(sum);
    track->stake.agreement = agreeing / policy->seed_count;
    return (double)(float)sum;
}

// Returns whether the answer has to wait for the round.
static bool take_value(Paper *paper, int index) {
    Track *track = paper->tracks[index];
    int reason = track->restraint;
    Holding *holding = &paper->portfolio.holdings[index];
    bool free = !reason || reason == HELD_BY_EMPTY_CELL;
    if (is_late(paper, track)) return false;
    // A newcomer that only warms up bears on no other, so it need not make the round be done again.
    if (holding->bars == 1 && !track->trading && paper->round.answered && !paper->round.changed) return false;
    track->stake.agreement = NAN;
    if (free && !paper->policy->flat && is_holdable(&holding->latest))
        holding_take_value(holding, ask_value(paper, track), holding->exposure);
    track->stake.waiting = reason != HELD_BY_BAD_PRINT && !paper->warming;
    paper->round.changed = true;
    return true;
}

// As in a backtest, an instrument that may not be held keeps the exposure that it last had.
static void measure_risk(Paper *paper, bool final) {
    int count = 0;
    for (int i = 0; i < paper->count; i++) {
        const Stake *stake = &paper->tracks[i]->stake;
        if (stake->present)
            paper->entries[count++] =
                (RiskEntry){paper->portfolio.holdings[i].group, i, stake->sums, stake->bar, {0, 0}};
    }
    risk_step(paper->entries, count);
    for (const RiskEntry *entry = paper->entries; entry < paper->entries + count; entry++) {
        Holding *holding = &paper->portfolio.holdings[entry->instrument];
        Track *track = paper->tracks[entry->instrument];
        if (holding->valued || !track->trading) holding->exposure = entry->exposure;
        if (!final) continue;
        track->stake.sums = entry->sums;
        track->stake.present = false;
    }
}

// Returns whether it differs from the answer that was given.
static bool write_answer(Paper *paper, int index, double equity) {
    Track *track = paper->tracks[index];
    Holding *holding = &paper->portfolio.holdings[index], *agent = track->agent;
    const Stake *stake = &track->stake;
    if (paper->policy->flat && track->trading) holding->order = (Order){ACTION_FLAT, FORCED_NOT, 0};
    Order order = holding->order = restrained(holding->order, holding->account.units, track->restraint);
    Answer old = track->answer, *answer = &track->answer;
    *answer = plain_answer(paper->round.time, order, order.forced ? (int)order.forced : track->restraint, equity);
    if (paper->policy->flat) answer->reason = FLAT_BY_MIN_T;
    if (!track->trading) *answer = plain_answer(answer->time, (Order){.action = ACTION_FLAT}, HELD_BY_WARMUP, equity);
    if (answer->units == 0) answer->action = ACTION_FLAT;
    if (!isnan(stake->agreement)) {
        answer->values[ACTION_LONG] = holding->value;
        answer->values[ACTION_SHORT] = 0 - holding->value;
        answer->values[ACTION_FLAT] = 0;
        answer->agreement = stake->agreement;
    }
    // A policy that chooses sides may take over, and must then find its agent on the real one.
    agent->order = account_order(&agent->rules, &paper->policy->isv, &agent->account, &agent->latest,
                                 ACTION_FLAT + sign_of(order.units));
    return old.time != answer->time || old.units != answer->units || old.action != answer->action ||
           old.reason != answer->reason;
}

static int size_round(Paper *paper, bool final, Answering answering, Error *error) {
    Round *round = &paper->round;
    Portfolio *portfolio = &paper->portfolio;
    bool changed = round->changed;
    round->changed = false;
    round->answered |= changed;
    measure_risk(paper, final);
    if (!round->answered) return STATUS_OK;
    bool waited = false;
    for (int i = 0; i < paper->count; i++) {
        paper->tracks[i]->stake.given = portfolio->holdings[i].order;
        waited |= paper->tracks[i]->stake.waiting;
    }
    bool told = changed && waited && paper_take_equity(paper);
    portfolio_rebalance(portfolio, final);
    double equity = told ? portfolio->equity : paper_equity(paper);
    for (int i = 0; i < paper->count; i++) {
        Track *track = paper->tracks[i];
        bool answers = changed && track->stake.waiting;
        if (!answers) portfolio->holdings[i].order = track->stake.given;
        if (final) track->stake.waiting = false;
        if (answers && write_answer(paper, i, equity)) TRY(answering.answered(answering.context, i, error));
    }
    return STATUS_OK;
}

int round_answer(Paper *paper, bool anyway, Answering answering, Error *error) {
    if (!paper->round.changed || (paper->round.awaited && !anyway)) return STATUS_OK;
    return size_round(paper, false, answering, error);
}

// A bar of that time that comes afterwards is a late one.
static int settle(Paper *paper, Answering answering, Error *error) {
    if (!paper->sizes || paper->round.settled) return STATUS_OK;
    paper->round.settled = true;
    return size_round(paper, true, answering, error);
}

static int reach(Paper *paper, int index, int64_t time, Answering answering, Error *error) {
    Round *round = &paper->round;
    if (!paper->sizes || time < round->time) return STATUS_OK;
    if (time > round->time) {
        TRY(settle(paper, answering, error));
        *round = (Round){.time = time};
    }
    if (!round->counted) count_awaited(paper);
    round->awaited -= is_awaited(paper, index);
    return STATUS_OK;
}

static int close_out_ended(Paper *paper, Answering answering, Error *error) {
    if (paper->swept >= paper->portfolio.time) return STATUS_OK;
    paper->swept = paper->portfolio.time;
    for (int i = 0; i < paper->count; i++)
        if (paper_close_out(paper, i)) TRY(answering.answered(answering.context, i, error));
    return STATUS_OK;
}

int round_take(Paper *paper, int index, const Bar *bar, const double *columns, bool overdue, Answering answering,
               Error *error) {
    Track *track = paper->tracks[index];
    if (track->bars && bar->time <= track->fed) return STATUS_OK;
    // The others have had their answers for the time of a bar that was held back, and those stand.
    if (overdue && bar->time == paper->round.time) TRY(settle(paper, answering, error));
    TRY(reach(paper, index, bar->time, answering, error));
    const Quote before = track->row.quote;
    bool due = paper_take(paper, index, bar, columns, overdue);
    if (paper->sizes) take_risk(paper, track, &before);
    if (due) TRY(close_out_ended(paper, answering, error));
    // The values of bars that a trading account has missed still go into the measure of its variance.
    bool missed = paper->warming && track->trading && track->agent->latest.time == bar->time;
    if (!(paper->sizes && (due || missed) && take_value(paper, index)) && due) {
        paper_decide(paper, index);
        if (!overdue) TRY(answering.answered(answering.context, index, error));
    }
    return round_answer(paper, false, answering, error);
}

int round_hold(Paper *paper, int index, int64_t time, int reason, Answering answering, Error *error) {
    TRY(reach(paper, index, time, answering, error));
    TRY(paper_hold(paper, index, time, reason, error));
    TRY(answering.answered(answering.context, index, error));
    return round_answer(paper, false, answering, error);
}
