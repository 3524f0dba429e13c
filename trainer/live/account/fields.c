#include "trainer/live/account/fields.h"

#include <stdlib.h>

// Saving and restoring walk the same lists. After the first failure the rest of a walk does nothing.
typedef struct {
    ArrayList *arrays;
    bool saving;
    int status;
    Error *error;
} Walk;

static void move(Walk *walk, const char *name, ArrayShape shape, void *value) {
    if (walk->status) return;
    walk->status = walk->saving ? arrays_add(walk->arrays, NULL, name, shape, value, walk->error)
                                : arrays_read(walk->arrays, NULL, name, shape, value, walk->error);
}

static double moved_F64(Walk *walk, const char *name, double value) {
    move(walk, name, scalar_of(ARRAY_F64), &value);
    return value;
}

static int64_t moved_I64(Walk *walk, const char *name, int64_t value) {
    move(walk, name, scalar_of(ARRAY_I64), &value);
    return value;
}

static int32_t moved_I32(Walk *walk, const char *name, int32_t value) {
    move(walk, name, scalar_of(ARRAY_I32), &value);
    return value;
}

// A count, or a member of an enumeration, that is under `end`.
static int moved_under(Walk *walk, const char *name, int64_t value, int end) {
    value = moved_I64(walk, name, value);
    if (value >= 0 && value < end) return (int)value;
    walk->status = REFUSE(walk->error, "%s is out of range", name);
    return 0;
}

#define MOVE(type, name, member) ((member) = moved_##type(walk, name, member))
#define MOVE_FLOAT(name, member) ((member) = (float)moved_F64(walk, name, (double)(member)))
#define MOVE_UNDER(end, name, member) ((member) = moved_under(walk, name, member, end))

// What the first release saved too.
static void move_account(Walk *walk, Track *track) {
#define X(type, array_type, name) move(walk, "account/" #name, scalar_of(array_type), &track->agent->account.name);
    ACCOUNT_FIELDS(X)
#undef X
    if (track->agent->account.halted < 0 || track->agent->account.halted >= FORCED_REASONS)
        walk->status = REFUSE(walk->error, "account/halted is out of range");
    MOVE(I64, "latest/time", track->agent->latest.time);
    MOVE(F64, "latest/open", track->agent->latest.open);
    MOVE(F64, "latest/close", track->agent->latest.close);
    MOVE(F64, "latest/level", track->agent->latest.level);
    MOVE(F64, "latest/sigma", track->agent->latest.sigma);
    MOVE(I32, "latest/roll", track->agent->latest.roll);
    MOVE(I32, "latest/shut", track->agent->latest.shut);
    track->agent->bars = most(track->agent->bars, track->agent->latest.close > 0);
    MOVE(I64, "progress/trading", track->trading);
    MOVE(I64, "progress/owed", track->owed);
}

static void move_orders(Walk *walk, Track *track) {
    MOVE_FLOAT("latest/volatility", track->agent->latest.volatility);
    MOVE_FLOAT("latest/spread", track->agent->latest.spread);
    MOVE_FLOAT("latest/cash_rate", track->agent->latest.cash_rate);
    MOVE(I32, "latest/ends", track->agent->latest.ends);
    MOVE_UNDER(ACTIONS, "order/action", track->agent->order.action);
    MOVE_UNDER(FORCED_REASONS, "order/forced", track->agent->order.forced);
    MOVE(F64, "order/units", track->agent->order.units);
    MOVE(F64, "broker/units", track->told_units);
    MOVE(F64, "broker/split", track->told.split);
    MOVE(F64, "broker/dividend", track->told.dividend);
    MOVE(I64, "progress/closed", track->closed);
    MOVE(I64, "answer/time", track->answer.time);
    MOVE_UNDER(ACTIONS, "answer/action", track->answer.action);
    MOVE_UNDER(ANSWER_REASONS, "answer/reason", track->answer.reason);
    MOVE(F64, "answer/units", track->answer.units);
    MOVE(F64, "answer/equity", track->answer.equity);
    MOVE(F64, "answer/agreement", track->answer.agreement);
    move(walk, "answer/values", vector_of(ARRAY_F64, ACTIONS), track->answer.values);
}

static void move_features(Walk *walk, Track *track) {
    MOVE(I64, "progress/bars", track->bars);
    if (walk->status) return;
    walk->status = walk->saving ? features_export(track->features, "features", walk->arrays, walk->error)
                                : features_import(track->features, "features", walk->arrays, walk->error);
}

static void move_run(Walk *walk, const char *name, GapRun *run) { move(walk, name, vector_of(ARRAY_I64, 2), run); }

static void move_bar(Walk *walk, const char *name, Bar *bar) {
    double cells[BAR_CELLS] = {0};
    BarQueue one = {.cells = cells};
    queue_push(&one, bar, cells);
    move(walk, name, vector_of(ARRAY_F64, BAR_CELLS), cells);
    queue_at(&one, 0, bar);
}

static void move_resampler(Walk *walk, Resampler *resampler) {
    MOVE(I64, "resampler/fine", resampler->fine);
    MOVE(I64, "resampler/latest", resampler->latest);
    MOVE(I64, "resampler/end", resampler->end);
    MOVE(I64, "resampler/parts", resampler->parts);
    move_bar(walk, "resampler/bar", &resampler->bar);
}

// One array, since each costs time at every save. What only serves funding_check starts afresh in each process.
// clang-format off
#define HISTORY_FIELDS(X) \
    X(bool, met) X(int64_t, time) X(float, factor) X(float, cash_rate) X(int64_t, habits.least_gap) \
    X(double, habits.least_step) X(double, habits.ranged) X(double, habits.flat) X(int, habits.volumes) \
    X(int64_t, habits.repeats) X(bool, habits.filled) X(bool, habits.coarse) X(bool, habits.locked) \
    X(float, funding.cell) X(float, funding.unpaid) X(float, funding.owed)
// clang-format on

static void move_history(Walk *walk, History *history) {
#define X(type, member) (double)history->member,
    double cells[] = {HISTORY_FIELDS(X)}, *cell = cells;
#undef X
    move(walk, "history/figures", vector_of(ARRAY_F64, COUNT_OF(cells)), cells);
#define X(type, member) history->member = (type)*cell++;
    HISTORY_FIELDS(X)
#undef X
    move_bar(walk, "history/bar", &history->habits.last);
}

static void move_feed(Walk *walk, Track *track) {
    PriceScreen *screen = &track->screen;
    MOVE(I64, "screen/time", screen->time);
    MOVE(F64, "screen/open", screen->open);
    MOVE(F64, "screen/close", screen->close);
    MOVE(F64, "screen/believed", screen->believed);
    MOVE(I64, "screen/symbol", screen->symbol);
    MOVE(I64, "screen/roll", screen->roll);
    MOVE(F64, "screen/squares", screen->squares);
    MOVE(F64, "screen/volume", screen->volume);
    MOVE(F64, "screen/weight", screen->weight);
    MOVE_UNDER(MOST_SUSPECTS + 1, "screen/suspects", screen->suspects.count);
    move_run(walk, "feed/finer", &track->finer);
    move_run(walk, "feed/whole", &track->whole);
    MOVE(I64, "feed/resampled", track->resampled);
    MOVE_UNDER(OPENING_BARS + 1, "feed/opening", track->opening.count);
    MOVE(I64, "feed/fed", track->fed);
    MOVE(I64, "feed/blind_until", track->blind_until);
    move(walk, "feed/cells", vector_of(ARRAY_F64, track->room_size), track->room);
    MOVE(I64, "feed/weekdays_since", track->weekdays_since);
    MOVE(F64, "feed/split", track->cells.split);
    MOVE(F64, "feed/dividend", track->cells.dividend);
    MOVE(F64, "feed/factor", track->cells.factor);
    MOVE(I64, "feed/worthless", track->worthless);
    MOVE(I64, "feed/signal_from", track->signal_from);
    move_resampler(walk, &track->resampler);
    move_history(walk, &track->history);
}

static void move_stake(Walk *walk, Track *track) {
    Stake *stake = &track->stake;
    Quote *quote = &track->row.quote;
    move(walk, "risk/sums", vector_of(ARRAY_F64, sizeof stake->sums / sizeof(double)), &stake->sums);
    move(walk, "risk/bar", vector_of(ARRAY_F64, sizeof stake->bar / sizeof(double)), &stake->bar);
    MOVE(F64, "risk/level", quote->level);
    if (!moved_I64(walk, "risk/holdable", is_holdable(quote)) && !walk->saving) quote->cold = true;
    MOVE(I64, "round/present", stake->present);
    MOVE(I64, "round/waiting", stake->waiting);
    MOVE_UNDER(ANSWER_REASONS, "round/reason", track->restraint);
    MOVE(F64, "round/agreement", stake->agreement);
}

static int move_track(Walk walk, const Paper *paper, Track *track, bool bars) {
    move_account(&walk, track);
    move_orders(&walk, track);
    if (bars) move_features(&walk, track);
    if (bars) move_feed(&walk, track);
    if (bars && paper->sizes) move_stake(&walk, track);
    return walk.status;
}

static void move_paper(Walk *walk, Paper *paper) {
    MOVE(I64, "progress/from", paper->from);
    MOVE(I64, "progress/clock", paper->clock);
    paper_set_capital(paper, moved_F64(walk, "broker/capital", paper->capital));
    MOVE(I64, "broker/real", paper->real);
    MOVE(F64, "broker/equity", paper->told_equity);
    MOVE(F64, "broker/deposit", paper->told_deposit);
    MOVE(F64, "broker/highest", paper->told_highest);
    MOVE(I64, "broker/halted", paper->halt_told);
    MOVE(F64, "broker/drift", paper->drift);
    MOVE(F64, "progress/dividend_evidence", paper->dividend_evidence);
    move(walk, "progress/long_gaps", matrix_of(ARRAY_I64, 2, TALLIED_GAPS), &paper->long_gaps);
    move_run(walk, "progress/coarser", &paper->coarser);
    MOVE(I64, "progress/length_seen", paper->length_seen);
}

static void move_round(Walk *walk, Round *round) {
    MOVE(I64, "round/time", round->time);
    MOVE(I64, "round/changed", round->changed);
    MOVE(I64, "round/answered", round->answered);
    MOVE(I64, "round/settled", round->settled);
}

static bool has_portfolio(const Paper *paper) { return paper->count && paper->portfolio.rules.sizing != SIZING_ALONE; }

static const char STACK[] = "instruments";

// Each of the first track's arrays begins a stack, at the same place in the list after `first`.
static int stack_track(const ArrayList *own, int row, int rows, int first, ArrayList *arrays, Error *error) {
    for (int i = 0; i < own->count; i++) {
        const Array *array = &own->items[i];
        ArrayShape stack = matrix_of(array->shape.type, rows, array->shape.extent[0] * array->shape.extent[1]);
        if (!row) TRY(arrays_add(arrays, STACK, array->name, stack, NULL, error));
        size_t bytes = array_bytes(array->shape);
        memcpy((char *)arrays->items[first + i].data + (size_t)row * bytes, array->data, bytes);
    }
    return STATUS_OK;
}

static int export_basket(Paper *paper, ArrayList *arrays, Error *error) {
    Text symbols = {0};
    int status = STATUS_OK, first = arrays->count;
    for (int row = 0; !status && row < paper->count; row++) {
        ArrayList own = {0};
        text_printf(&symbols, "%s\n", paper->tracks[row]->symbol);
        status = move_track((Walk){&own, true, STATUS_OK, error}, paper, paper->tracks[row], true);
        if (!status) status = stack_track(&own, row, paper->count, first, arrays, error);
        arrays_free(&own);
    }
    if (!status) status = text_check(&symbols, error);
    if (!status)
        status =
            arrays_add(arrays, STACK, "symbols", vector_of(ARRAY_TEXT, (int64_t)symbols.length), symbols.data, error);
    text_free(&symbols);
    return status;
}

int paper_export(Paper *paper, ArrayList *arrays, Error *error) {
    Walk walk = {arrays, true, STATUS_OK, error};
    move_paper(&walk, paper);
    if (paper->sizes) move_round(&walk, &paper->round);
    TRY(walk.status);
    if (!paper->count) return STATUS_OK;
    TRY(paper->basket ? export_basket(paper, arrays, error) : move_track(walk, paper, paper->tracks[0], true));
    return has_portfolio(paper) ? portfolio_export(&paper->portfolio, "portfolio", arrays, error) : STATUS_OK;
}

// `own` has the names and shapes of one track's arrays.
static int unstack_track(const ArrayList *arrays, int row, int rows, ArrayList *own, Error *error) {
    for (Array *array = own->items; array < own->items + own->count; array++) {
        const void *stack = NULL;
        ArrayShape shape = matrix_of(array->shape.type, rows, array->shape.extent[0] * array->shape.extent[1]);
        TRY(arrays_view(arrays, STACK, array->name, shape, &stack, error));
        size_t bytes = array_bytes(array->shape);
        memcpy(array->data, (const char *)stack + (size_t)row * bytes, bytes);
    }
    return STATUS_OK;
}

static int import_basket(Paper *paper, const ArrayList *arrays, bool bars, Error *error) {
    const Array *symbols = arrays_find(arrays, STACK, "symbols");
    if (!symbols) return STATUS_OK;
    for (const char *at = symbols->data, *end = NULL; (end = strchr(at, '\n')); at = end + 1) {
        char symbol[SYMBOL_BYTES];
        int index = 0;
        snprintf(symbol, sizeof symbol, "%.*s", (int)(end - at), at);
        TRY(paper_add(paper, symbol, &index, error));
    }
    if (!paper->count) return REFUSE(error, "instruments/symbols is empty");
    ArrayList own = {0};
    int status = move_track((Walk){&own, true, STATUS_OK, error}, paper, paper->tracks[0], bars);
    for (int row = 0; !status && row < paper->count; row++) {
        status = unstack_track(arrays, row, paper->count, &own, error);
        if (!status) status = move_track((Walk){&own, false, STATUS_OK, error}, paper, paper->tracks[row], bars);
    }
    arrays_free(&own);
    return status;
}

bool is_first_state(const ArrayList *arrays) { return arrays_find(arrays, "progress", "action") != NULL; }

// What that release did not save follows from its last bar and the policy's rules.
static int import_first_state(Paper *paper, Walk *walk, bool bars) {
    Track *track = paper->tracks[0];
    MOVE(I64, "progress/from", paper->from);
    move_account(walk, track);
    if (bars) move_features(walk, track);
    int action = moved_under(walk, "progress/action", 0, ACTIONS);
    TRY(walk->status);
    paper_recall(paper, action);
    const Quote *latest = &track->agent->latest;
    if (!(latest->close > 0)) return STATUS_OK;
    paper->clock = latest->time;
    paper->length_seen = true;
    if (!bars) return STATUS_OK;
    track->fed = latest->time;
    track->screen.time = latest->time;
    track->screen.open = latest->open;
    track->screen.close = latest->close;
    track->screen.believed = latest->close;
    track->screen.squares = latest->sigma * latest->sigma;
    track->screen.weight = 1;
    track->opening.count = OPENING_BARS;
    // An empty cell's stand-in, until the column has had a value.
    if (moved_I64(walk, "progress/filled", 0))
        memcpy(track->known, paper->policy->scaling.mean, (size_t)paper->user * sizeof *track->known);
    return walk->status;
}

int paper_import(Paper *paper, ArrayList *arrays, bool bars, Error *error) {
    Walk walk = {arrays, false, STATUS_OK, error};
    int index = 0;
    if (!paper->basket) TRY(paper_track(paper, "", &index, error));
    if (is_first_state(arrays))
        return paper->basket ? REFUSE(error, "this is no basket's state") : import_first_state(paper, &walk, bars);
    move_paper(&walk, paper);
    if (bars && paper->sizes) move_round(&walk, &paper->round);
    TRY(walk.status);
    TRY(paper->basket ? import_basket(paper, arrays, bars, error) : move_track(walk, paper, paper->tracks[0], bars));
    for (int i = 0; i < paper->count; i++) paper->begun |= paper->tracks[i]->trading;
    return has_portfolio(paper) ? portfolio_import(&paper->portfolio, "portfolio", arrays, error) : STATUS_OK;
}
