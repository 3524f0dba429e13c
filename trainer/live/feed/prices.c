#include "trainer/live/feed/prices.h"

#include "env/bars/csv/cells.h"
#include "trainer/live/feed/events.h"
#include "trainer/live/feed/length.h"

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

static PriceLimits limits_of(const Intake *intake, const Track *track) {
    return (PriceLimits){length_of_feed(intake, track), intake->max_move};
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
    screen_believe(&track->screen, limits_of(intake, track), &bar);
    fill_empty_cells(intake, track, &bar, columns);
    return length_take(intake, index, bar, columns, overdue, error);
}

// One of the feed's present time is still in time for a decision.
static int release_suspects(Intake *intake, int index, Error *error) {
    Paper *paper = &intake->state->paper;
    BarQueue *suspects = &paper->tracks[index]->screen.suspects;
    for (int64_t i = 0; i < suspects->count; i++) {
        Bar bar;
        const double *columns = queue_at(suspects, i, &bar);
        TRY(pass_on(intake, index, bar, columns, bar.time < paper->clock || i + 1 < suspects->count, error));
    }
    suspects->count = 0;
    return STATUS_OK;
}

static Bar first_suspect(const Track *track, Bar otherwise) {
    if (track->screen.suspects.count) queue_at(&track->screen.suspects, 0, &otherwise);
    return otherwise;
}

// History has nobody to ask, and a backtest takes such a jump for a real one too. An instrument that has gone without
// an answer for so long that it has ended begins anew, and so its gap no longer matters.
static double split_to_ask_about(const Intake *intake, int index, const Bar *bar) {
    const Paper *paper = &intake->state->paper;
    const Track *track = paper->tracks[index];
    bool live = track->trading || track->answer.reason == HELD_BY_SPLIT ||
                (paper_is_due(paper, bar->time) && track->bars > paper->policy->settings.data.warmup_bars);
    if (!live || isinf(intake->max_move) || portfolio_has_ended(&paper->portfolio, index, paper->clock)) return 0;
    return events_suspected_split(&track->screen, bar);
}

static int hold_suspect(Intake *intake, int index, const Bar *bar, const double *columns, BarFate *fate, Error *error) {
    Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    BarQueue *suspects = &track->screen.suspects;
    suspects->count = least(suspects->count, MOST_SUSPECTS - 1);
    queue_push(suspects, bar, columns);
    const Bar first = first_suspect(track, *bar);
    double split = split_to_ask_about(intake, index, &first);
    if (paper_is_due(paper, bar->time) && bar->time > track->agent->latest.time && !length_resamples(intake, track))
        TRY(round_hold(paper, index, bar->time, split > 0 ? HELD_BY_SPLIT : HELD_BY_BAD_PRINT, intake->answering,
                       error));
    *fate = split > 0 ? BAR_FROZEN : BAR_FAULTY;
    if (split > 0)
        error_set(error,
                  "%s opens at %s, after %s. Was that a split of %.6g? Its position is frozen until it is told the "
                  "ratio, which is 1 if the move was real",
                  bar_name(track, first.time).text, number_text(first.open).text,
                  number_text(track->screen.believed).text, split);
    else
        error_set(error, "%s closes at %s, after %s: it counts as a bad print unless later bars bear it out",
                  bar_name(track, bar->time).text, number_text(bar->close).text,
                  number_text(track->screen.believed).text);
    return STATUS_OK;
}

int prices_review(Intake *intake, int index, EventCells cells, Error *error) {
    Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    const Bar first = first_suspect(track, (Bar){0});
    bool real = track->told.split == 1;
    if (!track->screen.suspects.count) return STATUS_OK;
    bool explained = events_take(paper, index, &first, cells, intake->listener) &&
                     !screen_doubts(&track->screen, limits_of(intake, track), &first) &&
                     !events_suspected_split(&track->screen, &first);
    return real || explained ? release_suspects(intake, index, error) : STATUS_OK;
}

static int judge_suspects(Intake *intake, int index, const Bar *bar, Error *error) {
    Track *track = intake->state->paper.tracks[index];
    const Bar first = first_suspect(track, *bar);
    if (screen_review(&track->screen, limits_of(intake, track), bar) != SUSPECTS_WERE_TRUE ||
        split_to_ask_about(intake, index, &first) > 0)
        return STATUS_OK;
    tell(intake->listener, TOLD_NOTE, "%s was no bad print, since the price has stayed there",
         bar_name(track, first.time).text);
    return release_suspects(intake, index, error);
}

int prices_take(Intake *intake, int index, const Arrival *arrival, const double *columns, BarFate *fate, Error *error) {
    Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    PriceScreen *screen = &track->screen;
    Bar bar = arrival->bar;
    // A vendor's cell may come a bar after the prices that show it.
    const Bar first = first_suspect(track, bar);
    if (screen->suspects.count && events_suspected_split(screen, &first) > 0)
        TRY(prices_review(intake, index, arrival->events, error));
    bool real = track->told.split == 1;
    events_take(paper, index, &bar, arrival->events, intake->listener);
    TRY(judge_suspects(intake, index, &bar, error));
    PriceLimits limits = limits_of(intake, track);
    if (real) limits.max_move = INFINITY;
    if (screen->suspects.count || screen_doubts(screen, limits, &bar) ||
        (!real && split_to_ask_about(intake, index, &bar) > 0))
        return hold_suspect(intake, index, &bar, columns, fate, error);
    if (screen_mend(screen, limits, &bar))
        tell(intake->listener, TOLD_NOTE, "%s has a bad print as its open, high or low, which is left out",
             bar_name(track, bar.time).text);
    return pass_on(intake, index, bar, columns, false, error);
}
