#include "trainer/live/feed/intake.h"

#include "env/bars/csv/cells.h"
#include "trainer/live/feed/events.h"
#include "trainer/live/feed/length.h"
#include "trainer/live/feed/marks.h"
#include "trainer/live/feed/prices.h"
#include "trainer/live/journal/journal.h"

#include <time.h>

// A leap of the clock is taken back by the very next bar. A far one can be for longer, by a few bars in a row.
enum { FAR_DAYS = 7, FAR_LEAP_BARS = 64, BARS_BETWEEN = 3, USUAL_COUNT = 2 };
enum { MOST_BEHIND = 30, MOST_DESCENTS = 5 };

static int64_t long_gap(const Intake *intake) { return LONG_GAP_BARS * intake->seconds; }
static int64_t far_gap(const Intake *intake) { return most((int64_t)FAR_DAYS * SECONDS_A_DAY, long_gap(intake)); }

static bool has_seen(const Paper *paper, const Arrival *arrival) {
    int index = paper_find(paper, arrival->symbol);
    const PriceScreen *screen = index < 0 ? NULL : &paper->tracks[index]->screen;
    return screen && screen->close > 0 && arrival->bar.time <= screen->time;
}

// Made-up bars may run past today, so the policy's own times and the feed's count as the present too.
bool intake_is_in_future(const Intake *intake, int64_t at) {
    const Paper *paper = &intake->state->paper;
    int64_t known = most(paper->policy->validation.last, paper->policy->test.last);
    return at > most(most(time(NULL), known), paper->clock) + far_gap(intake);
}

static bool is_far(const Intake *intake, const Leap *leap) {
    if (leap->before.clock == INT64_MIN) return false;
    int64_t now = time(NULL);
    return leap->to - leap->before.clock > far_gap(intake) ||
           (leap->before.clock <= now && leap->to > now + long_gap(intake));
}

// Whether this bar shows that the latest leap was a wrong date.
static bool belies_leap(Intake *intake, const Arrival *arrival) {
    Leap *leap = &intake->state->leap;
    int64_t at = arrival->bar.time;
    if (!leap->bars) return false;
    if (at < leap->before.clock || has_seen(&leap->before, arrival)) return leap->in_replay && !leap->followed;
    leap->between = at < leap->to ? leap->between + 1 : 0;
    return leap->between >= (leap->followed ? BARS_BETWEEN : 1);
}

static void take_back_leap(LiveState *state, Error *fault) {
    char to[TIME_TEXT];
    error_set(fault, "the date %s was wrong, since the feed goes on before it, and %lld bar%s taken back%s",
              time_format(state->leap.to, to), (long long)state->leap.bars, state->leap.bars > 1 ? "s are" : " is",
              state->leap.before.clock == INT64_MIN ? ". Bars must come oldest first" : "");
    journal_add_taking_back(&state->journal, state->leap.before.clock);
    state->leap.before.warming = state->paper.warming;
    paper_close(&state->paper);
    state->paper = state->leap.before;
    state->leap = (Leap){0};
}

// Nights and weekends come again and again, at the same length.
static bool is_usual(GapTally *tally, int64_t gap) {
    bool usual = false;
    for (int i = 0; i < TALLIED_GAPS; i++) usual |= tally->gap[i] == gap && tally->count[i] >= USUAL_COUNT;
    tally_gap(tally, gap);
    return usual;
}

static void note_gap(const Intake *intake, const Arrival *arrival, int64_t since) {
    const Paper *paper = &intake->state->paper;
    char last[TIME_TEXT];
    if (!paper_is_due(paper, arrival->bar.time) || arrival->bar.time < paper->clock) return;
    tell(intake->listener, TOLD_NOTE, "%s:%u: a gap of %lld bars%s%s since %s", intake->source, arrival->line,
         (long long)((arrival->bar.time - since) / intake->seconds - 1), paper->basket ? " in " : "",
         paper->basket ? shown(span_of(arrival->symbol)).text : "", time_format(since, last));
}

static int advance_clock(Intake *intake, const Arrival *arrival, Error *error) {
    Paper *paper = &intake->state->paper;
    Leap *leap = &intake->state->leap;
    int64_t at = arrival->bar.time;
    bool first = paper->clock == INT64_MIN;
    bool long_way = !first && at - paper->clock > long_gap(intake);
    bool unusual = long_way && !is_usual(&paper->long_gaps, at - paper->clock);
    bool watched = leap->bars && leap->bars < FAR_LEAP_BARS && is_far(intake, leap);
    // A copy takes time, and the history of a thin market is full of gaps.
    bool leaps = !intake->sorted && (first || unusual || (long_way && paper_is_due(paper, at) && !watched));
    if (unusual) note_gap(intake, arrival, paper->clock);
    // One wrong date may follow another, and both are then taken back together.
    if (watched && !(leaps && leap->followed)) {
        leap->bars++;
        leap->followed = !leaps;
        if (leaps) leap->to = at;
    } else {
        leap_forget(leap);
        if (leaps) {
            *leap = (Leap){.bars = 1, .to = at, .in_replay = intake->replaying};
            TRY(paper_copy(paper, &leap->before, error));
        }
    }
    if (at <= paper->clock) return STATUS_OK;
    paper->clock = at;
    return length_close_periods(intake, at, error);
}

static int tell_paper(Paper *paper, const BrokerReport *report, Error *error) {
    if (is_of_instrument(report)) {
        int index = 0;
        TRY(paper_track(paper, report->symbol, &index, error));
        Track *track = paper->tracks[index];
        if (!isnan(report->position)) track->told_units = report->position;
        if (!isnan(report->split)) track->told.split = report->split;
        if (!isnan(report->dividend)) track->told.dividend = report->dividend;
    }
    if (!isnan(report->deposit)) paper->told_deposit += report->deposit;
    if (!isnan(report->deposit)) paper->told_equity += report->deposit;
    if (!isnan(report->equity)) paper->told_equity = report->equity;
    return STATUS_OK;
}

int intake_tell(Intake *intake, const BrokerReport *report, Error *error) {
    LiveState *state = intake->state;
    if (state->leap.bars) TRY(tell_paper(&state->leap.before, report, error));
    TRY(tell_paper(&state->paper, report, error));
    if (isnan(report->split) && isnan(report->dividend)) return STATUS_OK;
    int index = paper_find(&state->paper, report->symbol);
    return prices_review(intake, index, state->paper.tracks[index]->cells, error);
}

int intake_end_time(Intake *intake, bool period, Error *error) {
    TRY(length_end_periods(intake, period, error));
    return round_answer(&intake->state->paper, true, intake->answering, error);
}

static int take_broker_cells(Intake *intake, const Arrival *arrival, Error *error) {
    BrokerReport report = NOTHING_TOLD;
    memcpy(report.symbol, arrival->symbol, sizeof report.symbol);
    report.position = arrival->extra[BROKER_POSITION];
    report.equity = arrival->extra[BROKER_EQUITY];
    if (report.equity <= 0) {
        tell(intake->listener, TOLD_NOTE, "%s:%u: an equity of 0 or less is not believed", intake->source,
             arrival->line);
        report.equity = NAN;
    }
    return tell_paper(&intake->state->paper, &report, error);
}

static int take_new_bar(Intake *intake, const Arrival *arrival, const double *columns, const History *history,
                        BarFate *fate, Error *error) {
    Paper *paper = &intake->state->paper;
    const Bar *bar = &arrival->bar;
    int index = 0;
    int64_t clock = paper->clock;
    TRY(advance_clock(intake, arrival, error));
    TRY(paper_track(paper, arrival->symbol, &index, error));
    paper->tracks[index]->history = *history;
    paper->tracks[index]->worthless = false;
    if (paper_is_due(paper, bar->time) && bar->time > paper->tracks[index]->agent->latest.time)
        TRY(take_broker_cells(intake, arrival, error));

    PriceScreen *screen = &paper->tracks[index]->screen;
    if (screen->close > 0) {
        if (clock - screen->time > far_gap(intake)) note_gap(intake, arrival, screen->time);
        TRY(length_observe(intake, index, bar->time - screen->time, error));
    }
    int status = prices_take(intake, index, arrival, columns, fate, error);
    paper->tracks[index]->replayed = false;
    screen->time = bar->time;
    screen->open = bar->open;
    screen->close = bar->close;
    return status;
}

// The reader marks a roll against the line before. So a late bar of the old contract shows one, and then the next bar.
static void cancel_stray_roll(Track *track, Bar *bar, bool old) {
    bool stray = old && bar->roll && track->in_step;
    if (track->stray_roll && bar->roll) {
        bar->roll = 0;
        track->stray_roll = false;
    }
    track->stray_roll = old && (stray || track->stray_roll);
    track->in_step = !old;
}

// A symbol in another letter case is the same one, until the two have had different bars at one time.
static int part_twins(Paper *paper, const Arrival *arrival, Error *error) {
    int index = paper->basket ? paper_find(paper, arrival->symbol) : -1;
    const Track *track = index < 0 ? NULL : paper->tracks[index];
    bool twin = track && track->screen.time == arrival->bar.time && track->screen.close != arrival->bar.close &&
                strcmp(track->symbol, arrival->symbol) != 0;
    return twin ? paper_add(paper, arrival->symbol, &index, error) : STATUS_OK;
}

// A bar that comes again may tell what was not known the first time: of a split, or that the history is now adjusted.
static int take_old_bar(Intake *intake, int index, const Arrival *arrival, Error *error) {
    Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    const Bar *bar = &arrival->bar;
    bool replayed = track->replayed;
    track->replayed = bar->time < track->screen.time;
    if (track->screen.suspects.count && bar->time > track->fed && arrival->events.split > 0)
        return prices_review(intake, index, arrival->events, error);
    if (!replayed || track->replayed) return STATUS_OK;
    if (arrival->events.factor > 0) track->cells.factor = arrival->events.factor;
    events_follow_vendor(paper, index, bar, intake->listener);
    return STATUS_OK;
}

// A few late bars are a feed's fault. The history of a newcomer to a running account cannot but be late.
static int check_order(Intake *intake, const Arrival *arrival, BarFate fate, Error *error) {
    const Paper *paper = &intake->state->paper;
    int64_t at = arrival->bar.time;
    bool behind = at < intake->reached && !(paper->warming && paper->begun);
    if (fate == BAR_TAKEN) intake->behind = most(intake->behind + (behind ? 1 : -1), 0);
    if (at != intake->previous) intake->descents = at < intake->previous ? intake->descents + 1 : 0;
    intake->previous = at;
    intake->reached = most(intake->reached, at);
    if (!paper->basket || (intake->behind < MOST_BEHIND + paper->count && intake->descents < MOST_DESCENTS))
        return STATUS_OK;
    char time[TIME_TEXT], reached[TIME_TEXT];
    return REFUSE(error,
                  "the feed runs backwards in time: %s has a bar of %s after bars of %s. Sort a basket's bars by "
                  "time, oldest first, and not by symbol",
                  shown(span_of(arrival->symbol)).text, time_format(at, time), time_format(intake->reached, reached));
}

int intake_take(Intake *intake, const Arrival *arrival, const double *columns, BarFate *fate, Error *error) {
    char at[TIME_TEXT];
    *fate = BAR_FAULTY;
    if (intake_is_in_future(intake, arrival->bar.time)) {
        error_set(error, "its date, %s, lies in the future", time_format(arrival->bar.time, at));
        return STATUS_OK;
    }
    Arrival own = *arrival;
    if (!marks_find_price(&intake->state->paper, &own, error)) return STATUS_OK;
    Error fault = {""};
    if (belies_leap(intake, arrival)) {
        take_back_leap(intake->state, &fault);
        intake->reached = least(intake->reached, intake->state->paper.clock);
    }
    TRY(part_twins(&intake->state->paper, &own, error));
    *fate = has_seen(&intake->state->paper, arrival) ? BAR_OLD : BAR_TAKEN;
    History history;
    if (*fate == BAR_TAKEN) TRY(marks_judge(intake, &own, columns, &history, fate, error));
    TRY(check_order(intake, arrival, *fate, error));
    int index = paper_find(&intake->state->paper, own.symbol);
    if (index >= 0) cancel_stray_roll(intake->state->paper.tracks[index], &own.bar, *fate == BAR_OLD);
    if (*fate == BAR_OLD) TRY(take_old_bar(intake, index, &own, error));
    if (*fate == BAR_TAKEN) TRY(take_new_bar(intake, &own, columns, &history, fate, error));
    intake->replaying = *fate == BAR_OLD && arrival->bar.time < intake->state->paper.clock;
    if (!*fault.text) return STATUS_OK;
    *fate = BAR_FAULTY;
    *error = fault;
    return STATUS_OK;
}
