#include "env/market/risk.h"

#include "base/system/system.h"

#include <stdlib.h>

// By half-lives of 128, 32 and 256 bars.
static const double BETA_DECAY = 0.9945994234836332, FAST_DECAY = 0.9785720620877001, SLOW_DECAY = 0.9972960560854701;
enum { FEW_COUNTED = 5 }; // under so many, those that are not yet in the universe help to tell the common move

static int by_group(const void *first, const void *second) {
    const int *a = first, *b = second;
    return a[0] != b[0] ? a[0] - b[0] : a[1] - b[1];
}

void sort_by_group(void *elements, int count, size_t size) {
    for (size_t i = 1; i < (size_t)count; i++)
        if (*(const int *)((const char *)elements + i * size) != *(const int *)elements) {
            qsort(elements, (size_t)count, size, by_group);
            return;
        }
}

RiskBar risk_bar(RiskSums *sums, const Quote *now, const Quote *next) {
    if (next->restarts) *sums = (RiskSums){0};
    if (!now || next->restarts || next->idle) return (RiskBar){.sigma = next->sigma};
    return (RiskBar){clamp(exact_log(next->level / now->level), -0.5, 0.5), next->sigma, is_holdable(now), 1};
}

// Drawn a quarter of the way to 1, since a beta is measured with noise.
static double beta_of(const RiskSums *sums) {
    return sums->common_squares > 0 ? clamp(0.25 + 0.75 * sums->products / sums->common_squares, 0, 3) : 1;
}

// 0 where one instrument is all there is.
static double common_move(const RiskEntry *first, const RiskEntry *end) {
    double counted = 0, counted_sum = 0, usable = 0, usable_sum = 0;
    for (const RiskEntry *entry = first; entry < end; entry++) {
        counted += entry->bar.counted;
        counted_sum += entry->bar.counted * entry->bar.change;
        usable += entry->bar.usable;
        usable_sum += entry->bar.change;
    }
    return counted >= FEW_COUNTED ? counted_sum / counted : usable > 1 ? usable_sum / usable : 0;
}

static void add_bar(RiskEntry *entry, double common) {
    RiskSums *sums = &entry->sums;
    if (entry->bar.usable != 0) {
        double rest = entry->bar.change - beta_of(sums) * common;
        sums->products = sums->products * BETA_DECAY + entry->bar.change * common;
        sums->common_squares = sums->common_squares * BETA_DECAY + common * common;
        sums->fast = sums->fast * FAST_DECAY + rest * rest;
        sums->fast_weight = sums->fast_weight * FAST_DECAY + 1;
        sums->slow = sums->slow * SLOW_DECAY + rest * rest;
        sums->slow_weight = sums->slow_weight * SLOW_DECAY + 1;
    }
    double sigma = entry->bar.sigma;
    if (sums->slow_weight > 0) // no hedge is trusted to remove more than nine tenths of a move
        sigma = max_of(sqrt((sums->fast / sums->fast_weight + sums->slow / sums->slow_weight) / 2), sigma / 10);
    entry->exposure = (Exposure){(float)beta_of(sums), (float)sigma};
}

void risk_step(RiskEntry *entries, int count) {
    sort_by_group(entries, count, sizeof *entries);
    for (RiskEntry *first = entries, *end = first; first < entries + count; first = end) {
        while (end < entries + count && end->group == first->group) end++;
        double common = common_move(first, end);
        for (RiskEntry *entry = first; entry < end; entry++) add_bar(entry, common);
    }
}

// A decision's move, which ends at the open of a bar of the present time.
typedef struct {
    int group, instrument;
    int64_t bar;
} EndedMove;

// A whole file takes risk_step's parts in three passes, so that each can be shared among threads: the common moves by
// time, the sums by instrument, and the hedged moves by time again.
typedef struct {
    Market *market;
    const int32_t *order;
    const int *groups;
    const Rules *rules;
    int instruments, parts;
    double *commons;    // [bars]: its group's common move
    RiskEntry *entries; // [parts][instruments]
    EndedMove *ended;   // likewise
} RiskBuilding;

static bool goes_on(const Market *market, int64_t bar) {
    const Quote *quote = market->quotes + bar;
    return bar >= 0 && bar + 1 < market->bars && quote[1].instrument == quote->instrument && !quote[1].restarts;
}

static double open_level(const Quote *quote) { return quote->open * quote->level / quote->close; }

// What a long position that is ordered at the close of `bar` earns until the open after next, less its funding and
// the interest on what it cost.
static void find_move(Market *market, const Rules *rules, int64_t bar) {
    const Quote *now = market->quotes + bar;
    double move = NAN;
    if (is_holdable(now) && goes_on(market, bar)) {
        bool sold_at_close = !goes_on(market, bar + 1);
        move = (sold_at_close ? now[1].level : open_level(now + 2)) / open_level(now + 1) - 1;
        move -= (double)now[1].funding_within + (sold_at_close ? 0 : (double)now[2].funding);
        double years = (double)(sold_at_close ? 0 : now[2].time - now[1].time) / SECONDS_A_YEAR;
        if (rules->takes_cash) move -= 0.01 * (double)now[1].cash_rate * years;
        if (now[1].untradable) move = 0;
    }
    market->moves[MOVES_PLAIN][bar] = (float)(move / now->sigma);
    market->moves[MOVES_HEDGED][bar] = (float)(move / (double)market->exposures[bar].sigma);
}

// Moves are hedged among those that end at one time, so that none rests on a later bar than its own.
static void hedge_moves(Market *market, EndedMove *ended, int count) {
    float *moves = market->moves[MOVES_HEDGED];
    sort_by_group(ended, count, sizeof *ended);
    for (const EndedMove *first = ended, *end = first; first < ended + count; first = end) {
        double products = 0, squares = 0;
        for (; end < ended + count && end->group == first->group; end++) {
            double load = hedge_load(market->exposures[end->bar]);
            products += load * clamp(moves[end->bar], -8, 8);
            squares += load * load;
        }
        for (const EndedMove *move = first; move < end && squares > 0; move++)
            moves[move->bar] -= (float)(hedge_load(market->exposures[move->bar]) * products / squares);
    }
}

static RiskBar risk_bar_at(const Market *market, int64_t bar, RiskSums *sums) {
    return risk_bar(sums, goes_on(market, bar - 1) ? market->quotes + bar - 1 : NULL, market->quotes + bar);
}

// The first place in the order, from `place` on, at which a time begins.
static int64_t time_start(const RiskBuilding *building, int64_t place) {
    const Market *market = building->market;
    const int32_t *order = building->order;
    while (place > 0 && place < market->bars &&
           market->quotes[order[place]].time == market->quotes[order[place - 1]].time)
        place++;
    return place;
}

static Range part_of_times(const RiskBuilding *building, int part) {
    int64_t bars = building->market->bars;
    return (Range){time_start(building, bars * part / building->parts),
                   time_start(building, bars * (part + 1) / building->parts)};
}

static void find_commons(void *context, int part) {
    const RiskBuilding *building = context;
    const Market *market = building->market;
    RiskEntry *entries = building->entries + (ptrdiff_t)part * building->instruments;
    for (Range left = part_of_times(building, part); left.begin < left.end;) {
        const int32_t *bars = building->order + left.begin;
        int count = (int)(time_start(building, left.begin + 1) - left.begin);
        for (int i = 0; i < count; i++) {
            entries[i].group = building->groups[market->quotes[bars[i]].instrument];
            entries[i].instrument = i;
            entries[i].bar = risk_bar_at(market, bars[i], &entries[i].sums);
        }
        sort_by_group(entries, count, sizeof *entries);
        for (const RiskEntry *first = entries, *end = first; first < entries + count;) {
            while (end < entries + count && end->group == first->group) end++;
            for (double common = common_move(first, end); first < end; first++)
                building->commons[bars[first->instrument]] = common;
        }
        left.begin += count;
    }
}

// The first bar, from `bar` on, with which an instrument begins.
static int64_t instrument_start(const Market *market, int64_t bar) {
    while (bar > 0 && bar < market->bars && market->quotes[bar].instrument == market->quotes[bar - 1].instrument) bar++;
    return bar;
}

static void find_exposures(void *context, int part) {
    const RiskBuilding *building = context;
    Market *market = building->market;
    int64_t end = instrument_start(market, market->bars * (part + 1) / building->parts);
    RiskEntry entry = {0};
    for (int64_t bar = instrument_start(market, market->bars * part / building->parts); bar < end; bar++) {
        if (!goes_on(market, bar - 1)) entry.sums = (RiskSums){0};
        entry.bar = risk_bar_at(market, bar, &entry.sums);
        add_bar(&entry, building->commons[bar]);
        market->exposures[bar] = entry.exposure;
        find_move(market, building->rules + market->quotes[bar].instrument, bar);
    }
}

static void hedge_ended_moves(void *context, int part) {
    const RiskBuilding *building = context;
    Market *market = building->market;
    EndedMove *ended = building->ended + (ptrdiff_t)part * building->instruments;
    for (Range left = part_of_times(building, part); left.begin < left.end;) {
        int count = 0;
        for (int64_t end = time_start(building, left.begin + 1); left.begin < end; left.begin++) {
            int64_t bar = building->order[left.begin];
            const Quote *quote = market->quotes + bar;
            if (goes_on(market, bar - 1) && goes_on(market, bar - 2) && is_holdable(quote - 2) && !quote[-1].untradable)
                ended[count++] = (EndedMove){building->groups[quote->instrument], quote->instrument, bar - 2};
        }
        hedge_moves(market, ended, count);
    }
}

int risk_build(Market *market, const int32_t *order, const int *groups, const Rules *rules, int instruments,
               Error *error) {
    enum { BARS_WORTH_A_THREAD = 2048 };
    int parts = (int)least(system_threads(), market->bars / BARS_WORTH_A_THREAD + 1);
    size_t bars = (size_t)market->bars, count = (size_t)instruments * (size_t)parts;
    RiskBuilding building = {market,
                             order,
                             groups,
                             rules,
                             instruments,
                             parts,
                             calloc(bars, sizeof(double)),
                             calloc(count, sizeof(RiskEntry)),
                             calloc(count, sizeof(EndedMove))};
    market->exposures = calloc(bars, sizeof *market->exposures);
    bool allocated = building.commons && building.entries && building.ended && market->exposures;
    for (int kind = 0; kind < MOVE_KINDS; kind++) {
        market->moves[kind] = malloc(bars * sizeof(float));
        allocated = allocated && market->moves[kind];
    }
    if (allocated) {
        system_parallel(parts, parts, find_commons, &building);
        system_parallel(parts, parts, find_exposures, &building);
        system_parallel(parts, parts, hedge_ended_moves, &building);
    }
    free(building.commons);
    free(building.entries);
    free(building.ended);
    return allocated ? STATUS_OK : FAIL(error, "out of memory for the risk model");
}
