#include "trainer/live/orders.h"

#include "base/text/json.h"
#include "trainer/live/feed/marks.h"
#include "trainer/live/journal/journal.h"
#include "trainer/live/journal/sheet.h"
#include "trainer/live/positions.h"
#include "trainer/live/session.h"

#include <stdlib.h>

typedef struct {
    Live *live;
    BrokerReport *positions; // as the broker lists them
    int count;
    bool broker;    // has told its positions, so that one which it does not list is none
    double *held;   // [paper.count], once the bars are taken
    int64_t latest; // in the bars
} Job;

static int read_broker(Job *job, Error *error) {
    Live *live = job->live;
    const LiveOptions *options = live->options;
    if (options->deposit) TRY(read_figure("--deposit", span_of(options->deposit), false, &live->told.deposit, error));
    job->broker = options->position || options->positions;
    job->positions = calloc(options->positions ? MOST_INSTRUMENTS : 1, sizeof *job->positions);
    if (!job->positions) return FAIL(error, "out of memory for the positions");
    if (options->position) job->positions[job->count++] = live->told;
    return options->positions ? positions_read(options->positions, job->positions, &job->count, error) : STATUS_OK;
}

// The file may be in any order. What the features have already taken is not kept.
static int read_bars(Job *job, Error *error) {
    Live *live = job->live;
    const Paper *paper = &live->state.paper;
    for (;;) {
        Arrival arrival;
        double columns[MOST_USER_FEATURES];
        TRY(session_check_signal(error));
        TRY(bar_stream_next(live->stream, &arrival, columns, error));
        if (arrival.kind == ARRIVED_END) break;
        if (arrival.kind == ARRIVED_FAULT) {
            const Error fault = *error;
            TRY(session_count_fault(live, &fault, error));
            continue;
        }
        if (intake_is_in_future(&live->intake, arrival.bar.time))
            return REFUSE(error, "%s:%u: its date lies in the future", live->intake.source, arrival.line);
        live->faults = 0;
        int index = paper_find(paper, arrival.symbol);
        if (index >= 0 && paper->tracks[index]->bars && arrival.bar.time < paper->tracks[index]->fed) {
            paper->tracks[index]->replayed = true;
            job->latest = most(job->latest, arrival.bar.time);
        } else {
            TRY(backlog_add(&live->backlog, &arrival, columns, error));
        }
    }
    backlog_sort(&live->backlog);
    TRY(marks_find_latest(paper, &live->backlog, &job->latest, error));
    char latest[TIME_TEXT], known[TIME_TEXT];
    if (job->latest == INT64_MIN) return REFUSE(error, "%s holds no usable bar", live->intake.source);
    if (job->latest < most(paper->clock, paper->from))
        return REFUSE(error, "the bars end at %s, before %s, which is %s", time_format(job->latest, latest),
                      time_format(most(paper->clock, paper->from), known),
                      job->latest < paper->clock ? "the last that this account has seen"
                                                 : "the end of what the policy was trained and chosen on");
    return STATUS_OK;
}

// "AAPL=4", or "4" for one instrument. It is only ever of bars that are held back, so the same command can be run
// again.
static int tell_split(Live *live, const char *word, Error *error) {
    const Paper *paper = &live->state.paper;
    const char *equals = strrchr(word, '=');
    BrokerReport report = NOTHING_TOLD;
    snprintf(report.symbol, sizeof report.symbol, "%.*s", equals ? (int)(equals - word) : 0, word);
    TRY(read_figure("--split", span_of(equals ? equals + 1 : word), true, &report.split, error));
    int index = paper_find(paper, report.symbol);
    if (index < 0) return REFUSE(error, "--split %s names no symbol of the bars: write it as AAPL=4", word);
    if (paper->tracks[index]->screen.suspects.count) return session_tell(live, &report, error);
    NOTE(live, "--split %s has no effect, since no bar of it is held back", word);
    return STATUS_OK;
}

// NaN where the broker has told nothing.
static int match_positions(Job *job, Error *error) {
    const Paper *paper = &job->live->state.paper;
    free(job->held);
    job->held = calloc((size_t)paper->count + 1, sizeof *job->held);
    if (!job->held) return FAIL(error, "out of memory for the positions");
    for (int i = 0; i < paper->count; i++) job->held[i] = job->broker ? 0 : (double)NAN;
    for (const BrokerReport *report = job->positions; report < job->positions + job->count; report++) {
        int index = paper_find(paper, report->symbol);
        if (index >= 0) job->held[index] += report->position;
    }
    return STATUS_OK;
}

// A position is of the latest close, so one that has been decided on there is not told again: it may have traded since.
static int tell_positions(Job *job, Error *error) {
    Paper *paper = &job->live->state.paper;
    TRY(match_positions(job, error));
    for (int i = 0; job->broker && i < paper->count; i++) {
        Track *track = paper->tracks[i];
        if (track->screen.time < job->latest || track->screen.suspects.count) track->told_units = job->held[i];
    }
    return STATUS_OK;
}

// One of the latest answers goes into the journal again, so that the monitor sees today's equity today.
static void record_equity(LiveState *state) {
    Paper *paper = &state->paper;
    int last = 0;
    for (int i = 0; i < paper->count; i++)
        if (paper->tracks[i]->answer.time >= paper->tracks[last]->answer.time) last = i;
    double equity = paper_equity(paper);
    if (fabs(paper->tracks[last]->answer.equity / equity - 1) < 1e-12) return;
    paper->tracks[last]->answer.equity = equity;
    journal_add_answer(&state->journal, paper, last);
}

// Under equal risk a time's sizes rest on the equity before it, so today's is told afterwards.
static int take_latest(Job *job, int64_t first, Error *error) {
    Live *live = job->live;
    Paper *paper = &live->state.paper;
    BrokerReport account = live->told;
    bool real = paper->real, afterwards = paper->portfolio.rules.sizing == SIZING_EQUAL_RISK;
    account.position = NAN;
    if (job->latest == paper->clock && !isnan(account.deposit)) {
        NOTE(live, "--deposit counts only in the first run on a time's bars, and so not in this one");
        account.deposit = NAN;
    }
    if (afterwards && real && !paper->portfolio.halted) account.equity = NAN;
    TRY(tell_positions(job, error));
    TRY(intake_tell(&live->intake, &account, error));
    TRY(session_take_backlog(live, first, live->backlog.count, false, error));
    for (int i = 0; i < live->options->split_count; i++) TRY(tell_split(live, live->options->splits[i], error));
    TRY(intake_end_time(&live->intake, live->options->end_period || live->intake.seconds == SECONDS_A_DAY, error));
    if (!afterwards || !live->answered || isnan(live->told.equity)) return STATUS_OK;
    paper->told_equity = live->told.equity;
    paper_take_equity(paper);
    if (!real) paper->drift = 0;
    record_equity(&live->state);
    return STATUS_OK;
}

static int take_bars(Job *job, Error *error) {
    Live *live = job->live;
    int64_t first = live->backlog.count;
    while (first && backlog_at(&live->backlog, first - 1, NULL)->bar.time >= job->latest) first--;
    TRY(session_take_backlog(live, 0, first, true, error));
    TRY(take_latest(job, first, error));
    TRY(match_positions(job, error));
    return intake_check_end(&live->intake, error);
}

enum { POSITION, TARGET, WEIGHT, ORDER, LOTS, PRICE, FIGURES };
static const char *const FIGURE_NAMES[FIGURES] = {"position", "target", "weight", "order", "lots", "price"};

typedef struct {
    const char *symbol, *forced;
    double figures[FIGURES];
} OrderRow;

// The position stays as it is where no decision rests on the instrument's latest bar.
static OrderRow row_of(const Job *job, int index, double equity) {
    const Paper *paper = &job->live->state.paper;
    const Track *track = paper->tracks[index];
    const Holding *holding = &paper->portfolio.holdings[index];
    const Answer *answer = &track->answer;
    bool sold = track->closed && track->closed < paper->portfolio.time; // on paper, after an earlier morning's order
    double held = !isnan(job->held[index]) ? job->held[index] : sold ? 0 : holding->account.units, target = held;
    const char *forced = "no_bar";
    if (holding->ended || holding->latest.ends) {
        target = 0;
        forced = answer_reason_name(FORCED_UNIVERSE);
    } else if (track->screen.suspects.count && !holding->order.forced) {
        forced = answer_reason_name(answer->reason == HELD_BY_SPLIT ? HELD_BY_SPLIT : HELD_BY_BAD_PRINT);
    } else if (answer->time >= track->fed) {
        target = answer->units;
        forced = answer_reason_name(answer->reason);
    }
    const Rules *rules = &holding->rules;
    double price = holding->latest.close, weight = equity > 0 ? target * price * rules->multiplier / equity : 0;
    return (OrderRow){
        track->symbol,
        forced,
        {held, target, weight, target - held, rules->lot > 0 ? (target - held) / rules->lot : (double)NAN, price}};
}

static void add_row(Text *table, bool as_json, int64_t at, const OrderRow *row) {
    char time[TIME_TEXT];
    time_format(at, time);
    if (as_json) {
        Json json = {.text = table, .one_line = true};
        json_begin_object(&json, NULL);
        json_string(&json, "time", time);
        json_string(&json, "symbol", row->symbol);
        for (int i = 0; i < FIGURES; i++) json_number(&json, FIGURE_NAMES[i], row->figures[i]);
        json_string(&json, "forced", row->forced);
        json_end(&json);
        return;
    }
    text_printf(table, "%s,", time);
    text_csv_cell(table, row->symbol);
    for (int i = 0; i < FIGURES; i++) {
        text_add(table, ",");
        text_csv_number(table, row->figures[i]);
    }
    text_printf(table, ",%s\n", row->forced);
}

static void write_table(const Job *job, Text *table) {
    Live *live = job->live;
    const Paper *paper = &live->state.paper;
    bool as_json = live->options->json;
    double equity = paper_equity(&live->state.paper);
    int missing = 0;
    if (!as_json) text_add(table, "time,symbol,position,target,weight,order,lots,price,forced\n");
    for (int i = 0; i < paper->count; i++) {
        const OrderRow row = row_of(job, i, equity);
        bool present = paper->tracks[i]->screen.time == job->latest;
        missing += !present && !paper->portfolio.holdings[i].ended;
        if (present || row.figures[POSITION] != 0 || row.figures[TARGET] != 0)
            add_row(table, as_json, job->latest, &row);
    }
    for (const BrokerReport *report = job->positions; report < job->positions + job->count; report++) {
        if (paper_find(paper, report->symbol) >= 0 || report->position == 0) continue;
        NOTE(live, "the broker holds %s, of which there has been no bar: it is left alone",
             shown(span_of(report->symbol)).text);
        add_row(table, as_json, job->latest,
                &(OrderRow){report->symbol, "unknown", {report->position, report->position, NAN, 0, NAN, NAN}});
    }
    if (missing)
        NOTE(live, "%d of the instruments had no bar at the latest time, and keep their last targets", missing);
    if (!live->answered) NOTE(live, "these bars bring no new decision, so the last targets stand");
}

// A job that fails saves nothing, and so can be run again once its input is mended.
static int run_job(Job *job, Text *table, Error *error) {
    TRY(read_broker(job, error));
    TRY(read_bars(job, error));
    TRY(take_bars(job, error));
    write_table(job, table);
    return session_finish(job->live, text_check(table, error), error);
}

int orders_make(const Policy *policy, const LiveOptions *options, Listener listener, Text *table, Error *error) {
    if (*policy->settings.data.symbols ? options->position : options->positions)
        return REFUSE(error, "a basket takes --positions FILE, and one instrument takes --position UNITS");
    Job job = {.latest = INT64_MIN};
    int status = session_open(&job.live, policy, options, (LiveOutput){NULL, listener}, error);
    if (!status) status = run_job(&job, table, error);
    if (status) text_free(table);
    session_close(job.live);
    free(job.positions);
    free(job.held);
    return status;
}
