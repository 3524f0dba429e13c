// Sizing by the value of holding. All the positions of one time are found together: each follows its value within a
// band, and one number for each group shifts the values until the group has no beta. So a position that is within its
// band does not trade for the hedge's sake.
#include "env/market/holding.h"
#include "env/market/risk.h"
#include "env/time/calendar.h"
#include "env/trading/portfolio.h"

static const double VARIANCE_HALF_LIFE = SECONDS_A_YEAR / 2;
static const double LEAST_VARIANCE = 0.25; // of the calibrated one, so that a value which fades is not blown up
static const double TOLERANCE = 1e-4;      // of the hedge, as a share of the gross; and of a full investment
enum { HALVINGS = 64, LEVERAGE_TRIES = 3 };

// One group's legs, or all of them.
typedef struct {
    Leg *first, *end;
} Legs;

static Legs group_at(Leg *first, Legs all) {
    Legs group = {first, first};
    while (group.end < all.end && group.end->group == first->group) group.end++;
    return group;
}

// By least squares, the common move's part in the values or in the probes.
static double common_part(Legs group, bool of_probes) {
    double products = 0, squares = 0;
    for (const Leg *leg = group.first; leg < group.end; leg++) {
        products += leg->free ? leg->load * (of_probes ? leg->probe : leg->value) : 0;
        squares += leg->free ? leg->load * leg->load : 0;
    }
    return squares > 0 ? products / squares : 0;
}

// `scale` is the share of the equity that a position of 1 gains on a typical move.
static void weigh(Leg *leg, double scale, double shift) {
    if (!leg->free) return;
    double held = leg->held * leg->sigma / scale,
           position = follow_value(leg->frictions, leg->value - shift * leg->load, held);
    leg->weight = clamp(position == held ? leg->held : position * scale / leg->sigma, -leg->cap, leg->cap);
}

// Returns the group's beta, over its gross beta.
static double weigh_group(Legs group, double scale, double shift) {
    double net = 0, gross = 0;
    for (Leg *leg = group.first; leg < group.end; leg++) {
        weigh(leg, scale, shift);
        net += leg->weight * leg->load * leg->sigma;
        gross += fabs(leg->weight) * leg->load * leg->sigma;
    }
    return gross > 0 ? net / gross : 0;
}

// The beta falls as the shift rises. Where no shift can remove it, the positions stay as they are without one.
static void hedge_group(Legs group, double scale) {
    double start = common_part(group, false), reach = 0, beta = weigh_group(group, scale, start);
    for (const Leg *leg = group.first; leg < group.end; leg++)
        if (leg->free && leg->load > 0)
            reach = max_of(reach, (fabs(leg->value) + leg->frictions.band + leg->cap * leg->sigma / scale) / leg->load);
    if (fabs(beta) <= TOLERANCE || !(reach > 0)) return;
    double near = start, far = start + sign_of(beta) * reach / 65536;
    int side = sign_of(beta);
    for (int doubling = 0; side * (beta = weigh_group(group, scale, far)) > TOLERANCE; doubling++) {
        if (doubling > 9) {
            weigh_group(group, scale, start);
            return;
        }
        near = far;
        far = start + 4 * (far - start);
    }
    for (int halving = 0; halving < HALVINGS && fabs(beta) > TOLERANCE; halving++) {
        double middle = (near + far) / 2;
        beta = weigh_group(group, scale, middle);
        *(side * beta > 0 ? &near : &far) = middle;
    }
}

static double gross_weight(Legs legs, bool free) {
    double gross = 0;
    for (const Leg *leg = legs.first; leg < legs.end; leg++) gross += leg->free == free ? fabs(leg->weight) : 0;
    return gross;
}

// Lifts all the values until `room` is used. At so large a scale, each name that passes is held at its cap.
static void admit_next_best(Legs legs, double scale, double room) {
    double low = 0, high = 0;
    for (const Leg *leg = legs.first; leg < legs.end; leg++)
        if (leg->free && leg->load > 0)
            high = max_of(high, 2 *
                                    (fabs(leg->value) + leg->frictions.band + fabs(leg->frictions.long_carry) +
                                     leg->cap * leg->sigma / scale) /
                                    leg->load);
    for (int halving = 0; halving < HALVINGS; halving++) {
        double lift = (low + high) / 2;
        weigh_group(legs, scale, -lift);
        double excess = gross_weight(legs, true) - room;
        if (excess <= 0 && excess > -TOLERANCE) return;
        *(excess > 0 ? &high : &low) = lift;
    }
}

// Holds those whose values pass their group's, with `room` of the equity. What their caps leave goes to the next best.
static void invest(Legs legs, double scale, double room) {
    for (Legs group = group_at(legs.first, legs); group.first < legs.end; group = group_at(group.end, legs)) {
        double shift = common_part(group, false);
        for (Leg *leg = group.first; leg < group.end; leg++) leg->value -= shift * leg->load;
    }
    double low = scale / 65536, high = scale * 65536;
    for (int halving = 0; halving < HALVINGS; halving++) {
        scale = sqrt(low * high);
        weigh_group(legs, scale, 0);
        double excess = gross_weight(legs, true) - room;
        if (excess <= 0 && excess > -TOLERANCE) return;
        *(excess > 0 ? &high : &low) = scale;
    }
    if (gross_weight(legs, true) < room - TOLERANCE) admit_next_best(legs, scale, room);
}

// Scales the free legs down, where together they pass `room`.
static void fit_into(Legs legs, double room) {
    double gross = gross_weight(legs, true);
    for (Leg *leg = legs.first; leg < legs.end && gross > room; leg++)
        if (leg->free) leg->weight *= room / gross;
}

static void take_given_weights(const Portfolio *portfolio, Legs legs) {
    const PortfolioRules *rules = &portfolio->rules;
    for (Leg *leg = legs.first; leg < legs.end; leg++) {
        if (!leg->free) continue;
        leg->cap = rules->max_weight > 0 ? rules->max_weight : NO_BOUND;
        leg->probe = leg->weight =
            clamp(leg->value, portfolio->holdings[leg->instrument].rules.allow_short ? -leg->cap : 0, leg->cap);
    }
    fit_into(legs, max_of(rules->leverage - gross_weight(legs, false), 0));
}

static double most_gross(const Portfolio *portfolio, bool shorts) {
    bool invested = portfolio->calibration.hedged != 0 && !shorts && !portfolio->rules.given_weights;
    return invested ? min_of(portfolio->rules.leverage, 1) : portfolio->rules.leverage;
}

// Of the members, those that do not trade at other hours of the day. The first to come would otherwise take all the
// equity, and never give any up.
static double share_at_this_hour(const Portfolio *portfolio) {
    double members = 0, others = 0;
    for (const Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++) {
        if (!holding->ready || holding->ended) continue;
        int64_t since = portfolio->time - holding->latest.time;
        members++;
        others += since > 0 && since < holding->gap && since < SECONDS_A_DAY - 3600; // a day may lose an hour
    }
    return 1 - others / max_of(members, 1);
}

static void find_weights(const Portfolio *portfolio, Legs legs, double scale, bool shorts) {
    bool hedged = portfolio->calibration.hedged != 0;
    double room = max_of(most_gross(portfolio, shorts) - gross_weight(legs, false), 0), gross = 0;
    if (hedged && !shorts) room = min_of(room, most_gross(portfolio, shorts) * share_at_this_hour(portfolio));
    for (int attempt = 0; attempt < LEVERAGE_TRIES && (!attempt || (gross > room && room > 0)); attempt++) {
        if (attempt) scale *= 0.98 * room / gross;
        if (hedged && !shorts) invest(legs, scale, room);
        if (!hedged) weigh_group(legs, scale, 0);
        for (Legs group = group_at(legs.first, legs); hedged && shorts && group.first < legs.end;
             group = group_at(group.end, legs))
            hedge_group(group, scale);
        gross = gross_weight(legs, true);
    }
    fit_into(legs, room);
}

static Forced leg_forced(const Portfolio *portfolio, const Holding *holding) {
    if (portfolio->halted) return (Forced)portfolio->halted;
    return holding->latest.time == portfolio->time ? quote_forces(&holding->latest) : FORCED_NOT;
}

// Returns how many may be held, with or without a bar at this time.
static int gather_legs(Portfolio *portfolio, Legs *legs, bool *shorts) {
    int members = 0;
    *legs = (Legs){portfolio->legs, portfolio->legs};
    for (int i = 0; i < portfolio->count; i++) {
        Holding *holding = &portfolio->holdings[i];
        if (!holding->bars || holding->ended || leg_forced(portfolio, holding)) continue;
        bool free = holding->valued && holding_is_due(portfolio, holding);
        members += holding->ready;
        *shorts |= holding->ready && holding->rules.allow_short;
        // One without a bar at this time counts as what it has ordered, which its next bar fills.
        double units = free ? holding->account.units : holding->order.units;
        if (!free && units == 0) continue;
        double sigma = portfolio->calibration.hedged != 0 && holding->exposure.sigma > 0
                           ? (double)holding->exposure.sigma
                           : holding->latest.sigma;
        double weight = units * holding->latest.close * holding->rules.multiplier / portfolio->equity;
        Leg *leg = legs->end++;
        *leg = (Leg){
            holding->group,  i, free, holding->value, sigma, (double)holding->exposure.beta / sigma, .held = weight,
            .weight = weight};
        if (!free) continue;
        leg->frictions = frictions_at(&holding->rules, &holding->latest, sigma, portfolio->calibration.ahead);
        Frictions two_sided = {leg->frictions.band, 0,
                               portfolio->calibration.hedged != 0 || holding->rules.allow_short ? 0 : NO_BOUND};
        leg->probe = follow_value(two_sided, leg->value, holding->probe);
    }
    sort_by_group(legs->first, (int)(legs->end - legs->first), sizeof(Leg));
    return members;
}

// Of the probes, for each member and second. They are positions that follow the values at a scale of 1, and that
// nothing limits, so that no limit feeds back into the scale.
static Variance variance_after(const Portfolio *portfolio, int members) {
    Variance variance = portfolio->variance;
    double gain = 0, seconds = (double)(portfolio->time - portfolio->probed);
    for (const Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++)
        if (holding->latest.time == portfolio->time) gain += holding->probe_weight * holding->change;
    if (!portfolio->probing || !members) return variance;
    double decay = portfolio->calibration.variance > 0 ? exact_exp(-exact_log(2) * seconds / VARIANCE_HALF_LIFE) : 1;
    return (Variance){variance.squares * decay + gain * gain / members, variance.seconds * decay + seconds};
}

static void keep_probes(Portfolio *portfolio, Legs legs) {
    for (Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++) {
        if (holding->latest.time == portfolio->time && !holding->valued) holding->probe = holding->probe_weight = 0;
        holding->valued = false;
    }
    for (Legs group = group_at(legs.first, legs); group.first < legs.end; group = group_at(group.end, legs)) {
        double shift = portfolio->calibration.hedged != 0 ? common_part(group, true) : 0;
        for (const Leg *leg = group.first; leg < group.end; leg++) {
            Holding *holding = &portfolio->holdings[leg->instrument];
            if (!leg->free) continue;
            holding->probe = leg->probe;
            holding->probe_weight = (leg->probe - shift * leg->load) / leg->sigma;
            portfolio->probing = true;
        }
    }
    portfolio->probed = portfolio->time;
}

// A trade is of whole lots, and never goes past its aim.
static double leg_units(const Portfolio *portfolio, const Leg *leg) {
    const Holding *holding = &portfolio->holdings[leg->instrument];
    const Rules *rules = &holding->rules;
    if (rules->units > 0) return (rules->allow_short || leg->probe > 0 ? sign_of(leg->probe) : 0) * rules->units;
    double old = holding->account.units,
           aim = leg->weight * portfolio->equity / (holding->latest.close * rules->multiplier);
    if (leg->weight == leg->held) return old;
    if (!(rules->lot > 0) || aim == 0) return aim;
    double lots = aim > old ? floor(aim / rules->lot) : ceil(aim / rules->lot);
    if (fabs(lots * rules->lot) > fabs(aim) * leg->cap / fabs(leg->weight)) lots -= sign_of(lots);
    double units = lots * rules->lot + 0.0; // which turns -0 into 0
    return (units - old) * (aim - old) > 0 ? units : old;
}

static double unit_weight(const Portfolio *portfolio, const Holding *holding) {
    return holding->latest.close * holding->rules.multiplier / portfolio->equity;
}

// Sales stop short of their aims too. Where that passes the limit, those furthest over their aims sell one more lot.
static void trim_lots(Portfolio *portfolio, Legs legs, double limit) {
    for (;;) {
        double gross = gross_weight(legs, false), furthest = 0;
        Holding *trimmed = NULL;
        for (const Leg *leg = legs.first; leg < legs.end; leg++) {
            Holding *holding = &portfolio->holdings[leg->instrument];
            if (!leg->free) continue;
            double weight = fabs(holding->order.units) * unit_weight(portfolio, holding);
            gross += weight;
            if (!(holding->rules.lot > 0) || holding->rules.units > 0 || weight <= fabs(leg->weight) + furthest)
                continue;
            furthest = weight - fabs(leg->weight);
            trimmed = holding;
        }
        if (!trimmed || gross <= limit + TOLERANCE) return;
        double lot = trimmed->rules.lot, lots = ceil(fabs(trimmed->order.units) / lot - 1.5);
        trimmed->order =
            order_for_units(trimmed->account.units, sign_of(trimmed->order.units) * max_of(lots, 0) * lot + 0.0);
    }
}

void portfolio_calibrate(Portfolio *portfolio, Calibration calibration) {
    double seconds = calibration.variance > 0 ? VARIANCE_HALF_LIFE / exact_log(2) : 0;
    portfolio->calibration = calibration;
    portfolio->variance = (Variance){calibration.variance * seconds, seconds};
    portfolio->probing = false;
    for (int i = 0; i < portfolio->count; i++) portfolio->holdings[i].probe = portfolio->holdings[i].probe_weight = 0;
}

static void size_by_value(const Portfolio *portfolio, Legs legs, int members, Variance variance, bool shorts) {
    const PortfolioRules *rules = &portfolio->rules;
    double yearly = members * SECONDS_A_YEAR *
                    max_of(variance.seconds > 0 ? variance.squares / variance.seconds : 0,
                           LEAST_VARIANCE * portfolio->calibration.variance);
    double cap = rules->max_weight > 0                ? rules->max_weight
                 : portfolio->calibration.hedged != 0 ? max_of(0.05, 10.0 / members)
                                                      : rules->leverage;
    for (Leg *leg = legs.first; leg < legs.end; leg++) leg->cap = min_of(cap, rules->leverage);
    if (yearly > 0) find_weights(portfolio, legs, rules->target_volatility / sqrt(yearly), shorts);
}

// A sale that may not fill frees nothing, so the others must fit beside all that halted instruments still hold.
static void spare_halted(const Portfolio *portfolio, Legs legs) {
    double unsold = 0, tradable = 0;
    for (int i = 0; i < portfolio->count; i++)
        if (holding_is_halted(portfolio, &portfolio->holdings[i]))
            unsold += fabs(holding_value(&portfolio->holdings[i])) / portfolio->equity;
    if (unsold == 0) return;
    for (const Leg *leg = legs.first; leg < legs.end; leg++) {
        bool halted = holding_is_halted(portfolio, &portfolio->holdings[leg->instrument]);
        double held = fabs(holding_value(&portfolio->holdings[leg->instrument])) / portfolio->equity;
        if (halted) unsold += max_of(fabs(leg->weight) - held, 0);
        if (!halted) *(leg->free ? &tradable : &unsold) += fabs(leg->weight);
    }
    double room = max_of(portfolio->rules.leverage - unsold, 0);
    for (Leg *leg = legs.first; leg < legs.end && tradable > room + TOLERANCE; leg++)
        if (leg->free && !holding_is_halted(portfolio, &portfolio->holdings[leg->instrument]))
            leg->weight *= room / tradable;
}

// The portfolio is marked at the latest closes.
static void rebalance(Portfolio *portfolio, bool final) {
    Legs legs;
    bool shorts = false, given = portfolio->rules.given_weights;
    int members = gather_legs(portfolio, &legs, &shorts);
    Variance variance = variance_after(portfolio, members);
    if (portfolio->equity > 0 && given) take_given_weights(portfolio, legs);
    if (portfolio->equity > 0 && !given) size_by_value(portfolio, legs, members, variance, shorts);
    if (portfolio->equity > 0) spare_halted(portfolio, legs);

    for (Holding *holding = portfolio->holdings; holding < portfolio->holdings + portfolio->count; holding++) {
        Forced forced = leg_forced(portfolio, holding);
        if (forced && holding->latest.time == portfolio->time) holding->order = forced_order(forced);
        if (forced && final) holding->valued = false;
    }
    for (const Leg *leg = legs.first; leg < legs.end; leg++) {
        Holding *holding = &portfolio->holdings[leg->instrument];
        if (leg->free) holding->order = order_for_units(holding->account.units, leg_units(portfolio, leg));
    }
    if (portfolio->equity > 0) trim_lots(portfolio, legs, most_gross(portfolio, shorts));
    if (!final) return;
    portfolio->variance = variance;
    keep_probes(portfolio, legs);
}

void portfolio_rebalance(Portfolio *portfolio, bool final) {
    double equity = portfolio->equity, highest = portfolio->highest;
    int64_t halted = portfolio->halted;
    portfolio_mark(portfolio);
    rebalance(portfolio, final);
    portfolio->equity = equity;
    portfolio->highest = highest;
    portfolio->halted = halted;
}
