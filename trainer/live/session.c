#include "trainer/live/session.h"

#include "env/time/duration.h"
#include "trainer/live/journal/journal.h"
#include "trainer/live/journal/sheet.h"

#include <stdlib.h>

enum { MOST_FAULTS = 100, FAULTS_AT_END = 10, OLD_BARS_NAMED = 3 };

static void hear(void *context, Told kind, const char *line) {
    Live *live = context;
    if (live->form.json && live->serving)
        line_of_note(&live->outbox, line, false);
    else
        tell(live->output.listener, kind, "%s", line);
}

int session_save(Live *live, Error *error) {
    Unwritten *journal = &live->state.journal;
    if (!live->options->state) journal->rows.length = 0;
    if (!live->options->state || !(live->unsaved || journal->rows.length)) return STATUS_OK;
    TRY(state_save(&live->state, live->options->state, error));
    live->unsaved = false;
    return journal_write(live->journal, journal, error);
}

// The state is saved before the answers leave, and says that they are owed. So whenever the process dies, an answered
// bar is never forgotten, and an unanswered one can be fed again.
static int flush(Live *live, Error *error) {
    TRY(text_check(&live->outbox, error));
    if (!live->outbox.length) return STATUS_OK;
    TRY(session_save(live, error));
    TRY(live->output.send(&live->outbox, error));
    live->outbox.length = 0;
    return STATUS_OK;
}

static int queue_answer(Live *live, Track *track, Error *error) {
    live->answered = true;
    if (!live->output.send) return STATUS_OK;
    line_of_answer(&live->outbox, live->form, track);
    track->owed = track->queued = live->options->state != NULL;
    return text_check(&live->outbox, error);
}

static int record_answer(void *context, int index, Error *error) {
    Live *live = context;
    if (live->options->state) journal_add_answer(&live->state.journal, &live->state.paper, index);
    return queue_answer(live, live->state.paper.tracks[index], error);
}

int session_deliver(Live *live, Error *error) {
    if (!live->outbox.length) return text_check(&live->outbox, error);
    TRY(flush(live, error));
    const Paper *paper = &live->state.paper;
    for (int i = 0; live->options->state && i < paper->count; i++) {
        paper->tracks[i]->owed &= !paper->tracks[i]->queued;
        paper->tracks[i]->queued = false;
    }
    return STATUS_OK;
}

// A feed may run for months, so each kind of mending is told when it first happens, and its count at the end.
void session_tell_mends(Live *live, bool at_end) {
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

static int refuse_garbage(const Live *live, Error *error) {
    return REFUSE(error, "the feed's last %lld line%s no usable bar: %s", (long long)live->faults,
                  live->faults > 1 ? "s held" : " held", live->fault.text);
}

int session_count_fault(Live *live, const Error *fault, Error *error) {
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
        NOTE(live, "%s:%u: the bar of %s had other prices when it first came, and those stand%s", live->intake.source,
             arrival->line, time_format(bar->time, time),
             paper->basket || bar->symbol == screen->symbol ? "" : ". Of several symbols, choose one with data.symbol");
    else if (live->taken && !live->intake.sorted && live->old <= OLD_BARS_NAMED)
        NOTE(live, "%s:%u: the bar of %s is late or revised, after that of %s, and is passed over", live->intake.source,
             arrival->line, time_format(bar->time, time), time_format(screen->time, latest));
    return last && track->owed && !track->queued ? queue_answer(live, track, error) : STATUS_OK;
}

static void count_old_bars(Live *live) {
    if (!live->intake.sorted && live->old > (live->taken ? OLD_BARS_NAMED : 0))
        NOTE(live, "passed over %lld bars no later than the last that it had", (long long)live->old);
    live->old = 0;
}

int session_take_bar(Live *live, const Arrival *arrival, const double *columns, Error *error) {
    // A basket's state is large, so it is saved once for all the answers of one time, or at a pause.
    bool gathers = live->form.basket && live->options->state;
    if (arrival->bar.time != live->state.paper.clock) TRY(session_deliver(live, error));
    int index = paper_find(&live->state.paper, arrival->symbol);
    if (index >= 0 && live->state.paper.tracks[index]->queued) TRY(session_deliver(live, error));

    BarFate fate = BAR_OLD;
    Error cause;
    int status = intake_take(&live->intake, arrival, columns, &fate, &cause);
    const char *source = live->intake.source;
    if ((status || fate >= BAR_FAULTY) && strncmp(cause.text, source, strlen(source)) != 0)
        error_prefix(&cause, "%s:%u", source, arrival->line);
    if (status) *error = cause;
    TRY(status);
    live->unsaved |=
        fate != BAR_OLD || live->state.paper.tracks[paper_find(&live->state.paper, arrival->symbol)]->adjusted;
    if (fate == BAR_FROZEN) NOTE(live, "%s", cause.text);
    if (fate == BAR_OLD) TRY(take_old_bar(live, arrival, error));
    if (fate == BAR_FAULTY) TRY(session_count_fault(live, &cause, error));
    if (fate == BAR_TAKEN) {
        count_old_bars(live);
        live->taken++;
        live->faults = 0;
    }
    live->sound += fate != BAR_FAULTY;
    return gathers ? STATUS_OK : session_deliver(live, error);
}

int session_take_backlog(Live *live, int64_t begin, int64_t end, bool warming, Error *error) {
    live->state.paper.warming = warming;
    for (int64_t i = begin; i < end && !system_stop_signal(); i++) {
        const double *columns = NULL;
        const Arrival *arrival = backlog_at(&live->backlog, i, &columns);
        TRY(session_take_bar(live, arrival, columns, error));
    }
    return session_check_signal(error);
}

int session_check_signal(Error *error) {
    if (!system_stop_signal()) return STATUS_OK;
    error_set(error, "stopped by a signal");
    return STATUS_SIGNAL + system_stop_signal();
}

int session_check_end(const Live *live, Error *error) {
    bool garbage = live->faults > live->sound && (live->faults >= FAULTS_AT_END || !(live->sound || live->answered));
    return garbage ? refuse_garbage(live, error) : intake_check_end(&live->intake, error);
}

int session_tell(Live *live, const BrokerReport *report, Error *error) {
    live->unsaved = true;
    return intake_tell(&live->intake, report, error);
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
    if (options->state)
        TRY(journal_open(live->journal, options->state, restored, &live->state.journal, live->output.listener, error));
    if (!restored && options->take_over) NOTE(live, "there is no state to take over, so the account starts afresh");
    if (!paper->basket) TRY(paper_track(paper, "", &index, error));
    live->unsaved = restored && options->take_over;
    if (paper->begun) {
        if (options->from && from != paper->from)
            NOTE(live, "--from has no effect, since the account in %s is already trading", options->state);
        return STATUS_OK;
    }
    if (restored && !options->from) return STATUS_OK;
    paper->from = from;
    live->state.leap.before.from = from;
    char time[TIME_TEXT];
    if (!options->from && live->output.send)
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

int session_open(Live **session, const Policy *policy, const LiveOptions *options, LiveOutput output, Error *error) {
    Live *live = *session = calloc(1, sizeof *live);
    if (!live) return FAIL(error, "out of memory for the live account");
    paper_open(&live->state.paper, policy);
    live->options = options;
    live->output = output;
    live->form = (LineForm){options->json, options->values, live->state.paper.basket};
    live->backlog.user = live->state.paper.user;
    live->reading = settings_read_options(&policy->settings);
    if (live->reading.date_order == DATE_ORDER_AUTO) live->reading.date_order = policy->date_order;
    live->intake = (Intake){.state = &live->state,
                            .options = &live->reading,
                            .source = options->data ? options->data : "standard input",
                            .sorted = options->data,
                            .listener = {hear, live},
                            .answering = {record_answer, live}};
    live->told = NOTHING_TOLD;
    if (options->position)
        TRY(read_figure("--position", span_of(options->position), false, &live->told.position, error));
    if (options->equity) TRY(read_figure("--equity", span_of(options->equity), true, &live->told.equity, error));
    if (options->take_over && !options->state) return REFUSE(error, "--take-over needs the --state to take over");
    TRY(read_limits(options, &live->intake, error));
    TRY(intake_open(&live->intake, error));
    TRY(open_state(live, error));
    int64_t seconds = live->intake.feed_seconds ? live->intake.feed_seconds : live->intake.seconds;
    return bar_stream_open(options->data, &live->reading, (StreamOptions){BROKER_COLUMNS, seconds, live->intake.sorted},
                           &live->stream, error);
}

int session_finish(Live *live, int status, Error *error) {
    live->serving = false;
    count_old_bars(live);
    session_tell_mends(live, true);
    if (!status && !live->state.paper.begun) tell_why_idle(live);

    // After a signal or a refusal too, the file should know what is no longer owed.
    Error later;
    int ended = session_deliver(live, status ? &later : error);
    live->unsaved |= live->answered;
    if (!ended) ended = session_save(live, status ? &later : error);
    return status ? status : ended;
}

void session_close(Live *live) {
    if (!live) return;
    bar_stream_close(live->stream);
    system_unlock(&live->lock);
    leap_forget(&live->state.leap);
    paper_close(&live->state.paper);
    backlog_free(&live->backlog);
    text_free(&live->state.journal.rows);
    text_free(&live->outbox);
    free(live);
}
