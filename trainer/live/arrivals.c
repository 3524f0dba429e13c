#include "trainer/live/intake.h"

#include "env/bars/csv/cells.h"
#include "trainer/live/length.h"

#include <time.h>

// A leap of the clock is taken back by the very next bar. A far one can be for longer, by a few bars in a row.
enum { FAR_DAYS = 7, FAR_LEAP_BARS = 64, BARS_BETWEEN = 3, USUAL_COUNT = 2 };

typedef struct {
    char text[sizeof(Shown) + 2 * TIME_TEXT];
} BarName;

static BarName bar_name(const Track *track, int64_t time) {
    BarName name;
    char at[TIME_TEXT];
    snprintf(name.text, sizeof name.text, "the bar of %s%s%s", shown(span_of(track->symbol)).text,
             *track->symbol ? " at " : "", time_format(time, at));
    return name;
}

static int64_t long_gap(const Intake *intake) { return LONG_GAP_BARS * intake->seconds; }
static int64_t far_gap(const Intake *intake) { return most((int64_t)FAR_DAYS * SECONDS_A_DAY, long_gap(intake)); }

static bool has_seen(const Paper *paper, const Arrival *arrival) {
    int index = paper_find(paper, arrival->symbol);
    const PriceScreen *screen = index < 0 ? NULL : &paper->tracks[index]->screen;
    return screen && screen->close > 0 && arrival->bar.time <= screen->time;
}

// Made-up bars may run past today, so the policy's own times and the feed's count as the present too.
static bool is_in_future(const Intake *intake, int64_t at) {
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
    if (arrival->bar.time < paper->from) return;
    tell(intake->listener, TOLD_NOTE, "standard input:%u: a gap of %lld bars%s%s since %s", arrival->line,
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
    bool leaps = first || unusual || (long_way && at >= paper->from && !watched);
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

// An empty cell takes its column's latest value. Where that is not by the user's wish, the policy is partly blind for
// as long as a lag can bring the cell before it.
static void fill_empty_cells(const Intake *intake, Track *track, const Bar *bar, double *columns) {
    const Paper *paper = &intake->state->paper;
    char name[128] = "";
    for (int column = 0; column < paper->user; column++) {
        if (!isnan(columns[column])) track->known[column] = columns[column];
        if (isnan(columns[column]) && !isnan(track->known[column]) && !intake->carried[column])
            names_at(intake->options->features, column, name, sizeof name);
        columns[column] = track->known[column];
    }
    if (!*name) return;
    if (track->blind_until < track->bars || !track->blind_until)
        tell(intake->listener, TOLD_NOTE, "%s has no value for %s: nothing is added to the position until it has",
             bar_name(track, bar->time).text, name);
    // A resampler may first finish the period before this bar's.
    bool later = track->resampler.parts && bar->time - intake->phase >= track->resampler.end;
    track->blind_until = track->bars + later + 1 + intake->lag;
}

static int pass_on(Intake *intake, int index, Bar bar, const double *given, bool overdue, Error *error) {
    const Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    double columns[MOST_USER_FEATURES];
    memcpy(columns, given, (size_t)paper->user * sizeof *columns);
    screen_believe(&track->screen, (PriceLimits){length_of_feed(intake, track), intake->max_move}, &bar);
    fill_empty_cells(intake, track, &bar, columns);
    return length_take(intake, index, bar, columns, overdue, error);
}

static int release_suspects(Intake *intake, int index, Error *error) {
    Track *track = intake->state->paper.tracks[index];
    BarQueue *suspects = &track->screen.suspects;
    for (int64_t i = 0; i < suspects->count; i++) {
        Bar bar;
        const double *columns = queue_at(suspects, i, &bar);
        if (!i)
            tell(intake->listener, TOLD_NOTE,
                 "%s was no bad print, since the price has stayed there. After a split, "
                 "tell the position and the equity",
                 bar_name(track, bar.time).text);
        TRY(pass_on(intake, index, bar, columns, true, error));
    }
    suspects->count = 0;
    return STATUS_OK;
}

static int hold_suspect(Intake *intake, int index, const Bar *bar, const double *columns, Error *error) {
    Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    queue_push(&track->screen.suspects, bar, columns);
    if (bar->time >= paper->from && bar->time > track->agent->latest.time && !length_resamples(intake, track))
        TRY(round_hold(paper, index, bar->time, intake->answering, error));
    error_set(error, "%s closes at %s, after %s: it counts as a bad print unless later bars bear it out",
              bar_name(track, bar->time).text, number_text(bar->close).text, number_text(track->screen.believed).text);
    return STATUS_OK;
}

static int judge_prices(Intake *intake, int index, Bar bar, const double *columns, BarFate *fate, Error *error) {
    Track *track = intake->state->paper.tracks[index];
    PriceScreen *screen = &track->screen;
    PriceLimits limits = {length_of_feed(intake, track), intake->max_move};
    if (screen_review(screen, limits, &bar) == SUSPECTS_WERE_TRUE) TRY(release_suspects(intake, index, error));
    if (screen_doubts(screen, limits, &bar)) {
        *fate = BAR_FAULTY;
        return hold_suspect(intake, index, &bar, columns, error);
    }
    if (screen_mend(screen, limits, &bar))
        tell(intake->listener, TOLD_NOTE, "%s has a bad print as its open, high or low, which is left out",
             bar_name(track, bar.time).text);
    return pass_on(intake, index, bar, columns, false, error);
}

static int tell_paper(Paper *paper, const char *symbol, double units, double equity, double deposit, Error *error) {
    if (!isnan(units)) {
        int index = 0;
        TRY(paper_track(paper, symbol, &index, error));
        paper->tracks[index]->told_units = units;
    }
    if (!isnan(deposit)) paper->told_deposit += deposit;
    if (!isnan(deposit)) paper->told_equity += deposit;
    if (!isnan(equity)) paper->told_equity = equity;
    return STATUS_OK;
}

int intake_tell(Intake *intake, const char *symbol, double units, double equity, double deposit, Error *error) {
    LiveState *state = intake->state;
    if (state->leap.bars) TRY(tell_paper(&state->leap.before, symbol, units, equity, deposit, error));
    return tell_paper(&state->paper, symbol, units, equity, deposit, error);
}

static int take_broker_cells(Intake *intake, const Arrival *arrival, Error *error) {
    double equity = arrival->extra[BROKER_EQUITY];
    if (equity <= 0) {
        tell(intake->listener, TOLD_NOTE, "standard input:%u: an equity of 0 or less is not believed", arrival->line);
        equity = NAN;
    }
    return tell_paper(&intake->state->paper, arrival->symbol, arrival->extra[BROKER_POSITION], equity, NAN, error);
}

static int take_new_bar(Intake *intake, const Arrival *arrival, const double *columns, BarFate *fate, Error *error) {
    Paper *paper = &intake->state->paper;
    const Bar *bar = &arrival->bar;
    int index = 0;
    int64_t clock = paper->clock;
    TRY(advance_clock(intake, arrival, error));
    TRY(paper_track(paper, arrival->symbol, &index, error));
    if (bar->time >= paper->from && bar->time > paper->tracks[index]->agent->latest.time)
        TRY(take_broker_cells(intake, arrival, error));

    PriceScreen *screen = &paper->tracks[index]->screen;
    if (screen->close > 0) {
        if (clock - screen->time > far_gap(intake)) note_gap(intake, arrival, screen->time);
        TRY(length_observe(intake, index, bar->time - screen->time, error));
    }
    int status = judge_prices(intake, index, *bar, columns, fate, error);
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

int intake_take(Intake *intake, const Arrival *arrival, const double *columns, BarFate *fate, Error *error) {
    char at[TIME_TEXT];
    *fate = BAR_FAULTY;
    if (is_in_future(intake, arrival->bar.time)) {
        error_set(error, "its date, %s, lies in the future", time_format(arrival->bar.time, at));
        return STATUS_OK;
    }
    Error fault = {""};
    if (belies_leap(intake, arrival)) take_back_leap(intake->state, &fault);
    *fate = has_seen(&intake->state->paper, arrival) ? BAR_OLD : BAR_TAKEN;
    Arrival own = *arrival;
    int index = paper_find(&intake->state->paper, own.symbol);
    if (index >= 0) cancel_stray_roll(intake->state->paper.tracks[index], &own.bar, *fate == BAR_OLD);
    if (*fate == BAR_TAKEN) TRY(take_new_bar(intake, &own, columns, fate, error));
    intake->replaying = *fate == BAR_OLD && arrival->bar.time < intake->state->paper.clock;
    if (!*fault.text) return STATUS_OK;
    *fate = BAR_FAULTY;
    *error = fault;
    return STATUS_OK;
}
