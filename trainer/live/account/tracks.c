// The instruments of a Paper: finding them, adding them and freeing them.
#include "env/bars/csv/cells.h"
#include "trainer/fold/hedge.h"
#include "trainer/live/account/paper.h"

#include <stdlib.h>

void paper_open(Paper *paper, const Policy *policy) {
    const Settings *settings = &policy->settings;
    const FeatureOptions options = settings_feature_options(settings);
    *paper = (Paper){.policy = policy,
                     .basket = *settings->data.symbols != 0,
                     .user = names_count(settings->data.features),
                     .sizes = settings_sizes(settings),
                     .builtin_inputs = builtin_inputs(&options),
                     .user_inputs = user_inputs(&options),
                     .round.time = INT64_MIN,
                     .swept = INT64_MIN,
                     .portfolio.rules = settings_portfolio(settings),
                     .from = INT64_MIN,
                     .capital = settings->market.capital,
                     .told_equity = NAN,
                     .clock = INT64_MIN};
    if (policy->signal >= 0) paper->signal_lag = features_lag(&options, policy->signal);
    if (paper->sizes) paper->portfolio.rules.sizing = SIZING_BY_VALUE;
    portfolio_calibrate(&paper->portfolio, policy->calibration);
}

static void track_free(Track *track) {
    if (!track) return;
    features_close(track->features);
    free(track->room);
    free(track);
}

void paper_close(Paper *paper) {
    for (int i = 0; i < paper->count; i++) track_free(paper->tracks[i]);
    free((void *)paper->tracks);
    free((void *)paper->folded);
    free(paper->profits);
    free(paper->entries);
    portfolio_free(&paper->portfolio);
    *paper = (Paper){0};
}

void paper_set_capital(Paper *paper, double capital) {
    paper->capital = capital;
    if (paper->count && paper->portfolio.rules.sizing == SIZING_ALONE)
        paper->portfolio.holdings->rules.capital = capital;
    // The portfolio's equity is its capital plus all profits, and must not move.
    if (paper->portfolio.count) paper->portfolio.holdings->pnl += paper->portfolio.rules.capital - capital;
    paper->portfolio.rules.capital = capital;
    paper->profits_known = false;
}

static int compare_folded(const char *a, const char *b) {
    for (; *a && lower(*a) == lower(*b); a++) b++;
    return (unsigned char)lower(*a) - (unsigned char)lower(*b);
}

// The first place whose symbol is not before that one.
static int place_of(const Paper *paper, bool folded, const char *symbol) {
    int low = 0;
    for (int high = paper->count; low < high;) {
        int middle = (low + high) / 2;
        if ((folded ? compare_folded(paper->folded[middle]->symbol, symbol)
                    : strcmp(paper->tracks[middle]->symbol, symbol)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int paper_find(const Paper *paper, const char *symbol) {
    if (!paper->basket) return paper->count - 1;
    int place = place_of(paper, false, symbol);
    if (place < paper->count && !strcmp(paper->tracks[place]->symbol, symbol)) return place;
    place = place_of(paper, true, symbol);
    bool found = place < paper->count && !compare_folded(paper->folded[place]->symbol, symbol);
    return found ? place_of(paper, false, paper->folded[place]->symbol) : -1;
}

int paper_forget_bars(const Paper *paper, Track *track, Error *error) {
    FeatureOptions options = settings_feature_options(&paper->policy->settings);
    options.session = track->session;
    options.session_zone = track->session_zone;
    options.spread_unit = track->spread_unit;
    options.fills_outside = track->fills_outside;
    FeatureStream *fresh = NULL;
    TRY(features_open(&options, &fresh, error));
    features_close(track->features);
    track->features = fresh;
    track->bars = 0;
    track->blind_until = track->signal_from = 0;
    track->stake = (Stake){0};
    return STATUS_OK;
}

static int make_room(Track *track, int user, Error *error) {
    int64_t row = BAR_CELLS + user;
    track->room_size = (MOST_SUSPECTS + OPENING_BARS) * row + 2 * (int64_t)user;
    track->room = calloc((size_t)track->room_size, sizeof *track->room);
    if (!track->room) return FAIL(error, "out of memory for an instrument");
    track->screen.suspects = (BarQueue){0, user, track->room};
    track->opening = (BarQueue){0, user, track->room + MOST_SUSPECTS * row};
    track->period = track->opening.cells + OPENING_BARS * row;
    track->known = track->period + user;
    for (int column = 0; column < user; column++) track->known[column] = NAN;
    return STATUS_OK;
}

static int start_track(Paper *paper, Track *track, Rules *real, Error *error) {
    const Settings *settings = &paper->policy->settings;
    Settings own = *settings;
    TRY(terms_apply(&paper->policy->terms, paper->basket ? track->symbol : settings->data.symbol, settings, &own,
                    error));
    FeatureOptions options = settings_feature_options(&own);
    snprintf(track->session, sizeof track->session, "%s", options.session);
    snprintf(track->session_zone, sizeof track->session_zone, "%s", options.session_zone);
    track->spread_unit = options.spread_unit;
    track->fills_outside = options.fills_outside;
    *real = settings_rules(&own);
    Rules seen = agent_rules(settings, *real);
    track->own = holding_open(&seen);
    track->told_units = NAN;
    TRY(make_room(track, paper->user, error));
    return paper_forget_bars(paper, track, error);
}

static int make_places(Paper *paper, Error *error) {
    size_t count = (size_t)paper->count + 1;
    Track **tracks = (Track **)realloc((void *)paper->tracks, count * sizeof(Track *));
    if (tracks) paper->tracks = tracks;
    Track **folded = (Track **)realloc((void *)paper->folded, count * sizeof(Track *));
    if (folded) paper->folded = folded;
    RiskEntry *entries = realloc(paper->entries, count * sizeof *entries);
    if (entries) paper->entries = entries;
    double *profits = realloc(paper->profits, count * sizeof *profits);
    if (profits) paper->profits = profits;
    return tracks && folded && entries && profits ? STATUS_OK : FAIL(error, "out of memory for %zu instruments", count);
}

static void put_at(Track **tracks, int count, int place, Track *track) {
    memmove((void *)(tracks + place + 1), (void *)(tracks + place), (size_t)(count - place) * sizeof(Track *));
    tracks[place] = track;
}

static int insert_track(Paper *paper, Track *track, int place, Error *error) {
    Rules real;
    int group = 0;
    TRY(start_track(paper, track, &real, error));
    TRY(hedge_group(&paper->policy->settings, &paper->policy->terms, track->symbol, &group, error));
    TRY(make_places(paper, error));
    TRY(portfolio_insert(&paper->portfolio, place, &real, error));
    paper->portfolio.holdings[place].group = group;
    track->agent = paper->portfolio.rules.sizing == SIZING_ALONE ? paper->portfolio.holdings : &track->own;
    put_at(paper->folded, paper->count, place_of(paper, true, track->symbol), track);
    put_at(paper->tracks, paper->count, place, track);
    memmove(paper->profits + place + 1, paper->profits + place, (size_t)(paper->count++ - place) * sizeof(double));
    paper->profits[place] = 0;
    memset(paper->parts, 0, sizeof paper->parts);
    return STATUS_OK;
}

int paper_add(Paper *paper, const char *symbol, int *index, Error *error) {
    if (paper->count >= MOST_INSTRUMENTS) return REFUSE(error, "a basket has at most %d symbols", MOST_INSTRUMENTS);
    Track *track = calloc(1, sizeof *track);
    if (!track) return FAIL(error, "out of memory for an instrument");
    snprintf(track->symbol, sizeof track->symbol, "%s", paper->basket ? symbol : "");
    *index = place_of(paper, false, track->symbol);
    int status = insert_track(paper, track, *index, error);
    if (status) track_free(track);
    return status;
}

int paper_track(Paper *paper, const char *symbol, int *index, Error *error) {
    *index = paper_find(paper, symbol);
    return *index >= 0 ? STATUS_OK : paper_add(paper, symbol, index, error);
}
