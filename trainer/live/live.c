// The loop over a feed's lines, and where its history ends.
#include "trainer/live/live.h"

#include "trainer/live/session.h"

#include <time.h>

typedef struct {
    Live *live;
    // An account that the flags tell is today's, so bars that had closed by `started` are history. Those of the latest
    // time wait in the backlog, since they are live after all if none follows.
    bool seeking;
    int64_t started;
} Service;

static int empty_backlog(Live *live, bool warming, Error *error) {
    int64_t count = live->backlog.count;
    live->backlog.count = 0;
    return session_take_backlog(live, 0, count, warming, error);
}

static int end_history(Service *service, bool with_backlog, Error *error) {
    if (service->seeking) TRY(empty_backlog(service->live, with_backlog, error));
    service->seeking = service->live->state.paper.warming = false;
    return STATUS_OK;
}

static int take_bar(Service *service, const Arrival *arrival, const double *columns, Error *error) {
    Live *live = service->live;
    int64_t seconds = live->intake.feed_seconds ? live->intake.feed_seconds : live->intake.seconds;
    if (service->seeking && arrival->bar.time + seconds > service->started) TRY(end_history(service, true, error));
    if (!service->seeking) return session_take_bar(live, arrival, columns, error);
    if (live->backlog.count && backlog_at(&live->backlog, 0, NULL)->bar.time != arrival->bar.time)
        TRY(empty_backlog(live, true, error));
    return backlog_add(&live->backlog, arrival, columns, error);
}

// Years of history would take hours to save bar by bar, so what needs no answer is saved in the input's pauses.
static int use_pause(void *context, Error *error) {
    session_tell_mends(context, false);
    TRY(session_deliver(context, error));
    return session_save(context, error);
}

static int take_account_line(Service *service, Span line, Error *error) {
    Live *live = service->live;
    BrokerReport report;
    Error fault;
    if (line_read_account(line, live->form.basket, &report, &fault)) {
        error_prefix(&fault, "an account line is passed over");
        if (live->form.json) line_of_note(&live->outbox, fault.text, true);
        if (!live->form.json) NOTE(live, "%s", fault.text);
        return STATUS_OK;
    }
    if (service->seeking) TRY(empty_backlog(live, true, error));
    if (live->taken && is_of_instrument(&report) && paper_find(&live->state.paper, report.symbol) < 0)
        NOTE(live, "the position in %s waits for a first bar of that symbol", shown(span_of(report.symbol)).text);
    return session_tell(live, &report, error);
}

static int take_line(void *context, const char *text, size_t length, bool *taken, Error *error) {
    Service *service = context;
    Live *live = service->live;
    Span line = {text, text + length};
    LineKind kind = line_kind(line);
    *taken = kind != LINE_OTHER;
    if (kind == LINE_OTHER) return STATUS_OK;
    if (kind == LINE_ACCOUNT) return take_account_line(service, line, error);
    bool marks_history = kind == LINE_HISTORY || kind == LINE_LIVE;
    if (marks_history || (service->seeking && live->backlog.count)) TRY(end_history(service, marks_history, error));
    if (kind == LINE_HISTORY) live->state.paper.warming = true;
    if (kind == LINE_END || kind == LINE_END_PERIOD) {
        live->unsaved = true;
        TRY(intake_end_time(&live->intake, kind == LINE_END_PERIOD, error));
    }
    if (kind == LINE_SYNC) {
        session_tell_mends(live, false);
        line_of_sync(&live->outbox, live->form);
    }
    return session_deliver(live, error);
}

// A period in hand stays open, since the rest of its bars may come after a restart.
static int take_end(Service *service, Error *error) {
    Live *live = service->live;
    if (service->seeking) TRY(end_history(service, false, error));
    TRY(session_check_end(live, error));
    return round_answer(&live->state.paper, true, live->intake.answering, error);
}

static int take_all_lines(Service *service, Error *error) {
    Live *live = service->live;
    line_of_header(&live->outbox, live->form);
    TRY(session_deliver(live, error));
    for (;;) {
        Arrival arrival;
        double columns[MOST_USER_FEATURES];
        TRY(session_check_signal(error));
        TRY(bar_stream_next(live->stream, &arrival, columns, error));
        if (arrival.kind == ARRIVED_END) return take_end(service, error);
        Error fault;
        if (arrival.kind == ARRIVED_FAULT) fault = *error;
        TRY(arrival.kind == ARRIVED_FAULT ? session_count_fault(live, &fault, error)
                                          : take_bar(service, &arrival, columns, error));
    }
}

static int serve(Live *live, Error *error) {
    const LiveOptions *options = live->options;
    Service service = {live, (options->position || options->equity) && !options->from, time(NULL)};
    if (service.seeking)
        NOTE(live, "the account that is told applies to the first live bar: bars that have already closed only warm "
                   "the policy, "
                   "unless --from or a line 'live' says where the history ends");
    TRY(intake_tell(&live->intake, &live->told, error));
    bar_stream_when_idle(live->stream, use_pause, live);
    bar_stream_when_line(live->stream, take_line, &service);
    live->serving = true;
    return session_finish(live, take_all_lines(&service, error), error);
}

int live_serve(const Policy *policy, const LiveOptions *options, LiveOutput output, Error *error) {
    if (options->position && *policy->settings.data.symbols)
        return REFUSE(error, "a basket takes its positions in the feed, as 'account position=3 symbol=ES'");
    Live *live = NULL;
    int status = session_open(&live, policy, options, output, error);
    if (!status) status = serve(live, error);
    session_close(live);
    return status;
}
