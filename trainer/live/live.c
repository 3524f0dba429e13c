// The loop over a feed's lines: when the state is saved, when answers leave, and what is told of the feed.
#include "trainer/live/live.h"

#include "base/system/system.h"
#include "env/time/duration.h"
#include "trainer/live/intake.h"
#include "trainer/live/lines.h"

#include <stdlib.h>

enum { MOST_FAULTS = 100, FAULTS_AT_END = 10, OLD_BARS_NAMED = 3 };

typedef struct {
    const LiveOptions *options;
    LiveOutput output;
    LineForm form;
    ReadOptions reading;
    LiveState state;
    Intake intake;
    FileLock lock;
    BarStream *stream;
    bool serving;

    Text outbox;          // lines that wait for the state to be saved
    bool unsaved;         // the file is behind `state`
    bool answered;        // in this process
    int64_t sound, taken; // bars in this process, and the new ones among them
    int64_t old, faults;  // in a row
    Error fault;          // the latest
    Notes said;           // of the stream's
} Live;

static void hear(void *context, Told kind, const char *line) {
    Live *live = context;
    if (live->form.json && live->serving)
        line_of_note(&live->outbox, line, false);
    else
        tell(live->output.listener, kind, "%s", line);
}

#define NOTE(live, ...) tell((Listener){hear, live}, TOLD_NOTE, __VA_ARGS__)

static int save(Live *live, Error *error) {
    if (live->options->state && live->unsaved) TRY(state_save(&live->state, live->options->state, error));
    live->unsaved = false;
    return STATUS_OK;
}

// The state is saved before the answers leave, and says that they are owed. So whenever the process dies, an answered
// bar is never forgotten, and an unanswered one can be fed again.
static int flush(Live *live, Error *error) {
    TRY(text_check(&live->outbox, error));
    if (!live->outbox.length) return STATUS_OK;
    TRY(save(live, error));
    TRY(live->output.send(&live->outbox, error));
    live->outbox.length = 0;
    return STATUS_OK;
}

static int queue_answer(void *context, Track *track, Error *error) {
    Live *live = context;
    line_of_answer(&live->outbox, live->form, track);
    track->owed = true;
    track->queued = true;
    live->answered = true;
    return text_check(&live->outbox, error);
}

static int deliver(Live *live, Error *error) {
    if (!live->outbox.length) return text_check(&live->outbox, error);
    TRY(flush(live, error));
    const Paper *paper = &live->state.paper;
    for (int i = 0; i < paper->count; i++) {
        paper->tracks[i]->owed &= !paper->tracks[i]->queued;
        paper->tracks[i]->queued = false;
    }
    return STATUS_OK;
}

// A feed may run for months, so each kind of mending is told when it first happens, and its count at the end.
static void tell_mends(Live *live, bool at_end) {
    Notes notes;
    bar_stream_notes(live->stream, &notes);
    for (int i = 0; i < notes.count; i++) {
        size_t compared = at_end ? NOTE_BYTES : strcspn(notes.text[i], ":");
        int old = 0;
        while (old < live->said.count && strncmp(live->said.text[old], notes.text[i], compared) != 0) old++;
        if (old < live->said.count) continue;
        NOTE(live, "%s", notes.text[i]);
        notes_add(&live->said, "%s", notes.text[i]);
    }
}

// Years of history would take hours to save bar by bar, so what needs no answer is saved in the input's pauses.
static int use_pause(void *context, Error *error) {
    tell_mends(context, false);
    TRY(deliver(context, error));
    return save(context, error);
}

static int take_account_line(Live *live, Span line, Error *error) {
    BrokerReport report;
    Error fault;
    if (line_read_account(line, live->form.basket, &report, &fault)) {
        error_prefix(&fault, "an account line is passed over");
        if (live->form.json) line_of_note(&live->outbox, fault.text, true);
        if (!live->form.json) NOTE(live, "%s", fault.text);
        return STATUS_OK;
    }
    if (live->taken && !isnan(report.position) && paper_find(&live->state.paper, report.symbol) < 0)
        NOTE(live, "the position in %s waits for a first bar of that symbol", shown(span_of(report.symbol)).text);
    live->unsaved = true;
    return intake_tell(&live->intake, report.symbol, report.position, report.equity, report.deposit, error);
}

static int end_time(Live *live, Error *error) {
    live->unsaved |= live->state.paper.round.changed;
    TRY(round_answer(&live->state.paper, true, live->intake.answering, error));
    return deliver(live, error);
}

static int take_line(void *context, const char *text, size_t length, bool *taken, Error *error) {
    Live *live = context;
    Span line = {text, text + length};
    LineKind kind = line_kind(line);
    *taken = kind != LINE_OTHER;
    if (kind == LINE_ACCOUNT) return take_account_line(live, line, error);
    if (kind == LINE_END) return end_time(live, error);
    if (kind != LINE_SYNC) return STATUS_OK;
    tell_mends(live, false);
    line_of_sync(&live->outbox, live->form);
    return deliver(live, error);
}

static int refuse_garbage(const Live *live, Error *error) {
    return REFUSE(error, "the feed's last %lld line%s no usable bar: %s", (long long)live->faults,
                  live->faults > 1 ? "s held" : " held", live->fault.text);
}

static int count_fault(Live *live, const Error *fault, Error *error) {
    live->fault = *fault;
    NOTE(live, "%s", fault->text);
    return ++live->faults < MOST_FAULTS * most(live->state.paper.count, 1) ? STATUS_OK : refuse_garbage(live, error);
}

// Those at the start are history that is fed again, and those after a new bar are late.
static int take_old_bar(Live *live, const Arrival *arrival, Error *error) {
    const Paper *paper = &live->state.paper;
    Track *track = paper->tracks[paper_find(paper, arrival->symbol)];
    const PriceScreen *screen = &track->screen;
    const Bar *bar = &arrival->bar;
    bool last = bar->time == screen->time;
    char time[TIME_TEXT], latest[TIME_TEXT];
    live->old++;
    if (last && (bar->open != screen->open || bar->close != screen->close))
        NOTE(live, "standard input:%u: the bar of %s had other prices when it first came, and those stand%s",
             arrival->line, time_format(bar->time, time),
             paper->basket || bar->symbol == screen->symbol ? "" : ". Of several symbols, choose one with data.symbol");
    else if (live->taken && live->old <= OLD_BARS_NAMED)
        NOTE(live, "standard input:%u: the bar of %s is late or revised, after that of %s, and is passed over",
             arrival->line, time_format(bar->time, time), time_format(screen->time, latest));
    return last && track->owed && !track->queued ? queue_answer(live, track, error) : STATUS_OK;
}

static void count_old_bars(Live *live) {
    if (live->old > (live->taken ? OLD_BARS_NAMED : 0))
        NOTE(live, "passed over %lld bars no later than the last that it had", (long long)live->old);
    live->old = 0;
}

static int take_bar(Live *live, const Arrival *arrival, const double *columns, Error *error) {
    // A basket's state is large, so it is saved once for all the answers of one time, or at a pause.
    bool gathers = live->form.basket && live->options->state;
    if (arrival->bar.time != live->state.paper.clock) TRY(deliver(live, error));
    int index = paper_find(&live->state.paper, arrival->symbol);
    Track *track = index < 0 ? NULL : live->state.paper.tracks[index];
    if (track && track->queued) TRY(deliver(live, error));

    BarFate fate = BAR_OLD;
    Error cause;
    int status = intake_take(&live->intake, arrival, columns, &fate, &cause);
    if (status || fate == BAR_FAULTY) error_prefix(&cause, "standard input:%u", arrival->line);
    if (status) *error = cause;
    TRY(status);
    live->unsaved |= fate != BAR_OLD;
    if (fate == BAR_OLD) TRY(take_old_bar(live, arrival, error));
    if (fate == BAR_FAULTY) TRY(count_fault(live, &cause, error));
    if (fate == BAR_TAKEN) {
        count_old_bars(live);
        live->taken++;
        live->faults = 0;
    }
    live->sound += fate != BAR_FAULTY;
    return gathers ? STATUS_OK : deliver(live, error);
}

static int check_end(Live *live, Error *error) {
    bool garbage = live->faults > live->sound && (live->faults >= FAULTS_AT_END || !(live->sound || live->answered));
    TRY(garbage ? refuse_garbage(live, error) : intake_check_end(&live->intake, error));
    return end_time(live, error);
}

static int take_all_lines(Live *live, Error *error) {
    line_of_header(&live->outbox, live->form);
    TRY(deliver(live, error));
    while (!system_stop_signal()) {
        Arrival arrival;
        double columns[MOST_USER_FEATURES];
        TRY(bar_stream_next(live->stream, &arrival, columns, error));
        if (arrival.kind == ARRIVED_END) return check_end(live, error);
        Error fault;
        if (arrival.kind == ARRIVED_FAULT) fault = *error;
        TRY(arrival.kind == ARRIVED_FAULT ? count_fault(live, &fault, error)
                                          : take_bar(live, &arrival, columns, error));
    }
    error_set(error, "stopped by a signal");
    return STATUS_SIGNAL + system_stop_signal();
}

static bool is_trading(const Paper *paper) {
    for (int i = 0; i < paper->count; i++)
        if (paper->tracks[i]->trading) return true;
    return false;
}

static void tell_why_idle(Live *live) {
    const Paper *paper = &live->state.paper;
    long long bars = 0, needed = paper->policy->settings.data.warmup_bars;
    char from[TIME_TEXT];
    for (int i = 0; i < paper->count; i++) bars = most(bars, paper->tracks[i]->bars);
    if (bars <= needed)
        NOTE(live, "the policy has not traded yet: %lld of its %lld warm-up bars have come", bars, needed);
    else if (paper->clock < paper->from)
        NOTE(live, "the policy has not traded yet: every bar was before --from, which is %s",
             time_format(paper->from, from));
}

static int serve(Live *live, Error *error) {
    int64_t seconds = live->intake.feed_seconds ? live->intake.feed_seconds : live->intake.seconds;
    TRY(bar_stream_open(NULL, &live->reading, (StreamOptions){BROKER_COLUMNS, seconds}, &live->stream, error));
    bar_stream_when_idle(live->stream, use_pause, live);
    bar_stream_when_line(live->stream, take_line, live);
    live->serving = true;
    int status = take_all_lines(live, error);
    live->serving = false;
    count_old_bars(live);
    tell_mends(live, true);
    if (!status && !is_trading(&live->state.paper)) tell_why_idle(live);

    // After a signal or a refusal too, the file should know what is no longer owed.
    Error later;
    int ended = deliver(live, status ? &later : error);
    live->unsaved |= live->answered;
    if (!ended) ended = save(live, status ? &later : error);
    return status ? status : ended;
}

static int lock_state(FileLock *lock, const char *state, Error *error) {
    char path[PATH_BYTES];
    if (!*state || system_path_kind(state) == PATH_FOLDER)
        return REFUSE(error, "--state must name a file, not '%s'", state);
    if (snprintf(path, sizeof path, "%s.lock", state) >= (int)sizeof path)
        return REFUSE(error, "--state: the path is too long");
    TRY(system_lock(lock, path, false, error));
    if (!lock->held) return REFUSE(error, "%s: another process is keeping this account", state);
    system_remove_temporaries(state);
    return STATUS_OK;
}

// The test's first bar was traded on a decision at the close before it.
static int read_from(const Policy *policy, const char *text, int64_t *from, Error *error) {
    bool tested = policy->test.last >= policy->test.first;
    *from = tested ? policy->test.first : policy->validation.last;
    if (text) TRY(policy_read_time(policy, "--from", text, from, error));
    if (tested && *from == policy->test.first) *from = policy->first_decision;
    return STATUS_OK;
}

static int open_state(Live *live, Error *error) {
    const LiveOptions *options = live->options;
    Paper *paper = &live->state.paper;
    int64_t from = 0;
    int index = 0;
    TRY(read_from(paper->policy, options->from, &from, error));
    if (options->state) TRY(lock_state(&live->lock, options->state, error));
    bool restored = options->state && system_path_kind(options->state) != PATH_MISSING;
    if (restored) TRY(state_restore(&live->state, options->state, options->take_over, live->output.listener, error));
    if (!restored && options->take_over) NOTE(live, "there is no state to take over, so the account starts afresh");
    if (!paper->basket) TRY(paper_track(paper, "", &index, error));
    live->unsaved = restored && options->take_over;
    if (is_trading(paper)) {
        if (options->from && from != paper->from)
            NOTE(live, "--from has no effect, since the account in %s is already trading", options->state);
        return STATUS_OK;
    }
    if (restored && !options->from) return STATUS_OK;
    paper->from = from;
    live->state.leap.before.from = from;
    char time[TIME_TEXT];
    if (!options->from)
        NOTE(live, "bars before %s, the time that the policy was trained and chosen on, only warm it and get no answer",
             time_format(from, time));
    return STATUS_OK;
}

static int read_limits(const LiveOptions *options, Intake *intake, Error *error) {
    if (options->feed_interval && !duration_parse(options->feed_interval, &intake->feed_seconds))
        return REFUSE(error, "--feed-interval takes a length such as 30s, 5m or 1h, not '%s'", options->feed_interval);
    intake->max_move = options->max_move ? INFINITY : NAN;
    if (!options->max_move || !strcmp(options->max_move, "none")) return STATUS_OK;
    Span text = span_of(options->max_move);
    double share = 0, whole = span_take_last(&text, "%") ? 100 : 1;
    TRY(read_figure("--max-move", text, true, &share, error));
    intake->max_move = exact_log(1 + share / whole);
    return STATUS_OK;
}

static int start_and_serve(Live *live, Error *error) {
    const LiveOptions *options = live->options;
    double position = NAN, equity = NAN;
    if (options->position && live->form.basket)
        return REFUSE(error, "a basket takes its positions in the feed, as 'account position=3 symbol=ES'");
    if (options->position) TRY(read_figure("--position", span_of(options->position), false, &position, error));
    if (options->equity) TRY(read_figure("--equity", span_of(options->equity), true, &equity, error));
    if (options->take_over && !options->state) return REFUSE(error, "--take-over needs the --state to take over");
    TRY(read_limits(options, &live->intake, error));
    TRY(intake_open(&live->intake, error));
    TRY(open_state(live, error));
    TRY(intake_tell(&live->intake, "", position, equity, NAN, error));
    return serve(live, error);
}

int live_serve(const Policy *policy, const LiveOptions *options, LiveOutput output, Error *error) {
    Live *live = calloc(1, sizeof *live);
    if (!live) return FAIL(error, "out of memory for the live account");
    paper_open(&live->state.paper, policy);
    live->options = options;
    live->output = output;
    live->form = (LineForm){options->json, options->values, live->state.paper.basket};
    live->reading = settings_read_options(&policy->settings);
    if (live->reading.date_order == DATE_ORDER_AUTO) live->reading.date_order = policy->date_order;
    live->intake.state = &live->state;
    live->intake.options = &live->reading;
    live->intake.listener = (Listener){hear, live};
    live->intake.answering = (Answering){queue_answer, live};
    int status = start_and_serve(live, error);
    bar_stream_close(live->stream);
    system_unlock(&live->lock);
    leap_forget(&live->state.leap);
    paper_close(&live->state.paper);
    text_free(&live->outbox);
    free(live);
    return status;
}
