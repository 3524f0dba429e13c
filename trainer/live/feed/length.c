#include "trainer/live/feed/length.h"

#include "env/time/duration.h"
#include "env/time/hours.h"

// How many like gaps in a row show a length. Thin markets skip bars, so it takes more to show a coarser one.
enum { FINER_GAPS = 3, WHOLE_GAPS = 8, COARSER_GAPS_AT_END = 3, COARSER_GAPS_AT_FIRST = 8, COARSER_GAPS = 32 };
enum { HOUR = 3600, WEEK = 7 * SECONDS_A_DAY, FIRST_MONDAY = 4 * SECONDS_A_DAY, QUIET_WEEKS = 4 };

static int check_length(const Intake *intake, int64_t seconds, Error *error) {
    if (seconds <= intake->seconds && intake->seconds % seconds == 0) return STATUS_OK;
    char fed[TIME_TEXT], trained[TIME_TEXT];
    return REFUSE(error,
                  "these are bars of %s, and the policy was trained on bars of %s. Feed it those, or finer ones that "
                  "divide them",
                  duration_format(seconds, fed), duration_format(intake->seconds, trained));
}

// Bars by volume or by ticks have no length to resample to. The clocks' changes move longer bars by an hour.
static bool trained_on_grid(const Policy *policy) {
    int64_t step = policy->interval % HOUR ? policy->interval : HOUR, first = policy->train.first;
    if (step > HOUR || HOUR % step) step = step % 60 ? 1 : 60;
    return (policy->train.last - first) % step == 0 && (policy->validation.first - first) % step == 0 &&
           (policy->validation.last - first) % step == 0;
}

int intake_open(Intake *intake, Error *error) {
    const Policy *policy = intake->state->paper.policy;
    const ReadOptions *options = intake->options;
    FeatureOptions features = settings_feature_options(&policy->settings);
    intake->lag = features_longest_lag(&features);
    for (int column = 0; column < intake->state->paper.user; column++)
        intake->carried[column] = column_is_carried(options, column);
    intake->reached = intake->previous = INT64_MIN;
    intake->seconds = most(policy->interval, 1);
    intake->on_grid = trained_on_grid(policy);

    int64_t stated = 0;
    bool by_setting = duration_parse(policy->settings.data.interval, &stated);
    if (by_setting) TRY(check_length(intake, stated, error));
    if (by_setting) intake->seconds = stated;
    if (intake->feed_seconds) TRY(check_length(intake, intake->feed_seconds, error));
    intake->always_resamples = by_setting || (intake->feed_seconds && intake->feed_seconds < intake->seconds);
    TRY(zone_load(by_setting ? features.session_zone : options->timezone, &intake->zone, error));
    int64_t local = policy->validation.last + zone_offset(&intake->zone, policy->validation.last);
    if (!by_setting && intake->seconds < SECONDS_A_DAY)
        intake->phase = floor_modulo(local, SECONDS_A_DAY) % intake->seconds;
    return STATUS_OK;
}

bool length_resamples(const Intake *intake, const Track *track) { return intake->always_resamples || track->resampled; }

int64_t length_of_feed(const Intake *intake, const Track *track) {
    return track->resampler.fine ? track->resampler.fine : intake->seconds;
}

static int decide(Intake *intake, int index, const Bar *bar, const double *columns, bool frozen, Error *error) {
    return round_take(&intake->state->paper, index, bar, columns, frozen, intake->answering, error);
}

static int decide_period(Intake *intake, int index, Bar period, Error *error) {
    period.time += intake->phase;
    return decide(intake, index, &period, intake->state->paper.tracks[index]->period, false, error);
}

static int close_period(Intake *intake, int index, int64_t time, Error *error) {
    Bar period;
    if (!resampler_close_before(&intake->state->paper.tracks[index]->resampler, time - intake->phase, &period))
        return STATUS_OK;
    return decide_period(intake, index, period, error);
}

int length_close_periods(Intake *intake, int64_t time, Error *error) {
    const Paper *paper = &intake->state->paper;
    for (int index = 0; index < paper->count; index++)
        if (!paper->tracks[index]->screen.suspects.count) TRY(close_period(intake, index, time, error));
    return STATUS_OK;
}

int length_end_periods(Intake *intake, bool all, Error *error) {
    const Paper *paper = &intake->state->paper;
    int64_t finished = INT64_MIN;
    for (int i = 0; i < paper->count; i++)
        if (paper->tracks[i]->bars) finished = most(finished, paper->tracks[i]->fed);
    for (int i = 0; i < paper->count; i++) {
        const Resampler *resampler = &paper->tracks[i]->resampler;
        if (!paper->tracks[i]->screen.suspects.count && (all || resampler->bar.time + intake->phase <= finished))
            TRY(close_period(intake, i, resampler->end + intake->phase, error));
    }
    return STATUS_OK;
}

// Whether this is Friday's last bar in a period of whole weeks, and the instrument has long had none after such a one.
static bool ends_week(Track *track, Resampling resampling, int64_t time) {
    const Resampler *resampler = &track->resampler;
    if (resampling.seconds % WEEK) return false;
    int64_t end = resampler->end + zone_offset(resampling.zone, resampler->end) + SECONDS_A_DAY; // past Sunday evening
    int64_t friday = end - floor_modulo(end - FIRST_MONDAY, WEEK) - 3 * (int64_t)SECONDS_A_DAY;
    bool by_session = resampling.session && resampler->fine < SECONDS_A_DAY;
    int64_t closes =
        friday + (by_session ? (resampling.opens + resampling.session - 1) % SECONDS_A_DAY + 1 : SECONDS_A_DAY);
    int64_t local = time + zone_offset(resampling.zone, time);
    if (local >= closes || !track->weekdays_since) track->weekdays_since = time;
    return local + resampler->fine >= closes && time - track->weekdays_since > QUIET_WEEKS * WEEK;
}

int length_take(Intake *intake, int index, Bar bar, const double *columns, bool overdue, Error *error) {
    const Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    if (!length_resamples(intake, track)) {
        if (track->opening.count < OPENING_BARS) queue_push(&track->opening, &bar, columns);
        return decide(intake, index, &bar, columns, overdue, error);
    }
    TRY(close_period(intake, index, bar.time, error));
    if (intake->feed_seconds) track->resampler.fine = intake->feed_seconds;
    Bar period;
    bar.time -= intake->phase;
    Resampling resampling = {.seconds = intake->seconds, .zone = &intake->zone, .user = paper->user};
    // Bars that were whole in training keep their own phase.
    if (strcmp(intake->options->interval, "none") != 0)
        TRY(session_parse(intake->options->session, &resampling.opens, &resampling.session, error));
    bool finished = resampler_add(&track->resampler, resampling, &bar, columns, track->period, &period);
    if (ends_week(track, resampling, bar.time))
        TRY(close_period(intake, index, track->resampler.end + intake->phase, error));
    return finished ? decide_period(intake, index, period, error) : STATUS_OK;
}

// A feed that is finer from its start has had its first few bars taken for whole ones, and those are taken again.
static int start_resampling(Intake *intake, int index, Error *error) {
    Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    char fed[TIME_TEXT], trained[TIME_TEXT];
    bool first = true;
    for (int i = 0; i < paper->count; i++) first &= !paper->tracks[i]->resampled;
    if (first)
        tell(intake->listener, TOLD_NOTE, "these are bars of %s, so they are resampled to the policy's %s",
             duration_format(track->finer.shortest, fed), duration_format(intake->seconds, trained));
    track->resampled = true;
    track->resampler.fine = track->finer.shortest;
    if (track->opening.count == OPENING_BARS) return STATUS_OK;
    TRY(paper_forget_bars(paper, track, error));
    if (paper->count == 1 && !track->trading) paper->round = (Round){.time = INT64_MIN};
    if (!track->trading) {
        const Rules rules = track->agent->rules;
        *track->agent = holding_open(&rules);
    }
    for (int64_t i = 0; i < track->opening.count; i++) {
        Bar bar;
        const double *columns = queue_at(&track->opening, i, &bar);
        TRY(length_take(intake, index, bar, columns, false, error));
    }
    return STATUS_OK;
}

int length_observe(Intake *intake, int index, int64_t gap, Error *error) {
    Paper *paper = &intake->state->paper;
    Track *track = paper->tracks[index];
    int64_t seconds = intake->seconds;
    bool coarser = gap > seconds + seconds / 4, finer = gap < seconds - seconds / 4;
    int64_t enough = (int64_t)paper->count * (paper->length_seen ? COARSER_GAPS : COARSER_GAPS_AT_FIRST);
    if (intake->feed_seconds) return STATUS_OK;
    if (run_extend(&paper->coarser, gap, coarser) >= enough)
        return check_length(intake, paper->coarser.shortest, error);
    paper->length_seen |= !coarser;
    // A feed that has gone over to whole bars need not wait for the rest of each period.
    if (run_extend(&track->whole, gap, gap == seconds) >= WHOLE_GAPS && length_resamples(intake, track))
        track->resampler.fine = seconds;
    if (run_extend(&track->finer, gap, finer) < FINER_GAPS || length_resamples(intake, track) || !intake->on_grid)
        return STATUS_OK;
    TRY(check_length(intake, track->finer.shortest, error));
    return start_resampling(intake, index, error);
}

int intake_check_end(const Intake *intake, Error *error) {
    const Paper *paper = &intake->state->paper;
    if (paper->length_seen || paper->coarser.count < COARSER_GAPS_AT_END) return STATUS_OK;
    return check_length(intake, paper->coarser.shortest, error);
}
