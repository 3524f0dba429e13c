// trainer act: a decision for each bar on standard input.
#include "base/system/system.h"
#include "base/text/text.h"
#include "env/bars/stream.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/policy/paper.h"
#include "trainer/sweep/winner.h"

#include <errno.h>

typedef struct {
    Paper paper;
    BarStream *stream;
    const char *state; // NULL where nothing is saved
    bool unsaved;      // the file is behind `paper`
    int64_t repeated, answered;
    Notes said;
} Act;

static int save(Act *act, Error *error) {
    if (act->state && act->unsaved) TRY(paper_save(&act->paper, act->state, error));
    act->unsaved = false;
    return STATUS_OK;
}

// A feed may run for months, so each kind of mending is told when it first happens, and its count at the end.
static void say_notes(Act *act, bool at_end) {
    Notes notes;
    bar_stream_notes(act->stream, &notes);
    for (int i = 0; i < notes.count; i++) {
        size_t compared = at_end ? NOTE_BYTES : strcspn(notes.text[i], ":");
        int old = 0;
        while (old < act->said.count && strncmp(act->said.text[old], notes.text[i], compared) != 0) old++;
        if (old < act->said.count) continue;
        fprintf(stderr, "note: %s\n", notes.text[i]);
        if (old < MOST_NOTES) memcpy(act->said.text[act->said.count++], notes.text[i], NOTE_BYTES);
    }
}

// Years of history would take hours to save bar by bar, so what needs no answer is saved in the input's pauses.
static int use_pause(void *context, Error *error) {
    say_notes(context, false);
    return save(context, error);
}

static int flush_output(Error *error) {
    return fflush(stdout) ? FAIL(error, "cannot write to standard output: %s", strerror(errno)) : STATUS_OK;
}

// The state is saved before the answer leaves, and says that the answer is owed. So whenever the process dies, an
// answered bar is never forgotten, and an unanswered one can be fed again.
static int answer(Act *act, Error *error) {
    Paper *paper = &act->paper;
    TRY(save(act, error));
    Answer answer = paper_answer(paper);
    char time[TIME_TEXT];
    printf("%s,%s,%s,%s,%s\n", time_format(paper->latest.time, time), action_name(answer.action),
           number_text(answer.units).text, number_text(paper->account.equity).text, answer.forced);
    TRY(flush_output(error));
    act->answered++;
    paper->owed = false;
    return STATUS_OK;
}

static int take_old_bar(Act *act, const Bar *bar, Error *error) {
    const Quote *latest = &act->paper.latest;
    char time[TIME_TEXT];
    act->repeated++;
    if (bar->time < latest->time) return STATUS_OK;
    if (bar->open != latest->open || bar->close != latest->close)
        fprintf(stderr, "warning: the bar at %s had other prices when it was first fed, and those stand\n",
                time_format(bar->time, time));
    return act->paper.owed ? answer(act, error) : STATUS_OK;
}

static int take_bar(Act *act, const Bar *bar, const double *columns, Error *error) {
    Paper *paper = &act->paper;
    if (paper->bars && bar->time <= paper->latest.time) return take_old_bar(act, bar, error);
    bool was_trading = paper->trading;
    TRY(paper_take(paper, bar, columns, error));
    Notes warnings = {0};
    if (paper->trading && !was_trading) policy_check_interval(paper->policy, paper->least_gap, &warnings);
    tell_notes(console_listener(), TOLD_WARNING, &warnings);
    act->unsaved = true;
    paper->owed = bar->time >= paper->from;
    return paper->owed ? answer(act, error) : STATUS_OK;
}

static int take_all_bars(Act *act, Error *error) {
    puts("time,action,units,equity,forced");
    TRY(flush_output(error));
    while (!system_stop_signal()) {
        Arrival arrival;
        double columns[MOST_USER_FEATURES];
        TRY(bar_stream_next(act->stream, &arrival, columns, error));
        if (arrival.kind != ARRIVED_BAR) return arrival.kind == ARRIVED_END ? STATUS_OK : STATUS_BAD_INPUT;
        TRY(take_bar(act, &arrival.bar, columns, error));
    }
    error_set(error, "stopped by a signal");
    return STATUS_SIGNAL + system_stop_signal();
}

static void print_closing_notes(const Act *act) {
    const Paper *paper = &act->paper;
    if (act->repeated)
        fprintf(stderr, "note: passed over %lld bars no later than the last in %s\n", (long long)act->repeated,
                act->state);
    if (paper->trading) return;
    long long bars = paper->bars, needed = paper->policy->settings.data.warmup_bars;
    if (bars <= needed)
        fprintf(stderr, "note: the policy has not traded yet: %lld of its %lld warm-up bars have come\n", bars, needed);
    else if (paper->latest.time < paper->from)
        fputs("note: the policy has not traded yet: every bar was before --from\n", stderr);
}

static int serve(Act *act, Error *error) {
    ReadOptions options = settings_read_options(&act->paper.policy->settings);
    TRY(bar_stream_open(NULL, &options, (StreamOptions){0}, &act->stream, error));
    bar_stream_when_idle(act->stream, use_pause, act);
    if (act->state) system_catch_signals();
    int status = take_all_bars(act, error);
    say_notes(act, true);
    if (!status) print_closing_notes(act);
    bar_stream_close(act->stream);

    // After a signal or a bad line too, the file should know that nothing is owed.
    Error later;
    if (act->answered) act->unsaved = true;
    int saved = save(act, status ? &later : error);
    return status ? status : saved;
}

// The test's first bar was traded on a decision at the close before it.
static int read_from(const Policy *policy, const char *text, int64_t *from, Error *error) {
    TRY(policy_read_time(policy, "--from", text, from, error));
    if (*from == policy->test.first && policy->test.last >= policy->test.first) *from = policy->first_decision;
    return STATUS_OK;
}

static int lock_state(FileLock *lock, const char *state, Error *error) {
    char path[PATH_BYTES];
    if (!*state || system_path_kind(state) == PATH_FOLDER)
        return REFUSE(error, "--state must name a file, not '%s'", state);
    if (snprintf(path, sizeof path, "%s.lock", state) >= (int)sizeof path)
        return REFUSE(error, "--state: the path is too long");
    TRY(system_lock(lock, path, false, error));
    return lock->held ? STATUS_OK : REFUSE(error, "%s: another process is keeping this account", state);
}

static int start_and_serve(Act *act, const char *from_text, FileLock *lock, Error *error) {
    Paper *paper = &act->paper;
    int64_t from = 0;
    if (from_text) TRY(read_from(paper->policy, from_text, &from, error));
    if (act->state) TRY(lock_state(lock, act->state, error));
    if (act->state && system_path_kind(act->state) != PATH_MISSING) TRY(paper_restore(paper, act->state, error));
    if (from_text && !paper->trading) paper->from = from;
    if (from_text && from != paper->from)
        fprintf(stderr, "note: --from has no effect, since the account in %s is already trading\n", act->state);
    return serve(act, error);
}

static int act_on(Policy *policy, const Arguments *arguments, Error *error) {
    Act act = {.state = arguments->state};
    FileLock lock = {0};
    TRY(paper_open(&act.paper, policy, error));
    int status = start_and_serve(&act, arguments->from, &lock, error);
    system_unlock(&lock);
    paper_close(&act.paper);
    return status;
}

int command_act(const Arguments *arguments, Error *error) {
    Policy policy;
    Notes notes = {0};
    TRY(policy_open(&policy, arguments->operands.items[0], arguments->sets.items, arguments->sets.count, &notes,
                    error));
    for (int i = 0; i < notes.count; i++) fprintf(stderr, "note: %s\n", notes.text[i]);
    int status = act_on(&policy, arguments, error);
    policy_free(&policy);
    return status;
}
