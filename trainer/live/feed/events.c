#include "trainer/live/feed/events.h"

#include "env/bars/table/reading.h"

static const double LARGE_EVENT = 0.2; // in logs: from here on a factor is taken for a split
static const double USUAL_SPLITS[] = {1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50};
// Evidence is in log odds. The feed's dividends are believed until its prices have clearly denied them.
static const double TRUST_IN_DIVIDENDS = 4, MOST_OF_ONE_EVENT = 8, LEAST_NOISE = 1e-3;
static const double SPLIT_SIGMAS = 6, LEAST_RESTATEMENT = 1e-4;

static bool is_large(double ratio) { return fabs(exact_log(ratio)) > LARGE_EVENT; }

// The usual split that lies nearest to a fall of the log price, or 0 where none is within `reach`.
static double usual_split(double fall, double reach) {
    double nearest = 0;
    for (int i = 0; i < COUNT_OF(USUAL_SPLITS); i++) {
        double distance = fabs(fabs(fall) - exact_log(USUAL_SPLITS[i]));
        if (distance >= reach) continue;
        reach = distance;
        nearest = fall > 0 ? USUAL_SPLITS[i] : 1 / USUAL_SPLITS[i];
    }
    return nearest;
}

// Where a feed has closes alone, a bar opens at the close before and has no wicks.
static double first_price(const PriceScreen *screen, const Bar *bar) {
    bool closes_alone = bar->open == screen->believed && bar->high == max_of(bar->open, bar->close) &&
                        bar->low == min_of(bar->open, bar->close);
    return closes_alone ? bar->close : bar->open;
}

double events_suspected_split(const PriceScreen *screen, const Bar *bar) {
    if (!(screen->believed > 0) || screen_rolls(screen, bar)) return 0;
    double fall = exact_log(screen->believed / first_price(screen, bar)), noise = screen_typical_move(screen);
    bool lasts = fabs(exact_log(screen->believed / bar->close) - fall) < fabs(fall) / 2;
    return lasts && fabs(fall) > SPLIT_SIGMAS * noise ? usual_split(fall, clamp(3 * noise, 0.03, 0.1)) : 0;
}

static double shown_split(const PriceScreen *screen, double ratio, const Bar *bar) {
    double found = split_shown(ratio, &(Bar){.close = screen->believed}, &(Bar){.open = first_price(screen, bar)});
    return found > 0 ? found : 1;
}

// Many vendors have taken the dividends out of their prices, and still print the column. One gap cannot tell, so the
// evidence of all is added up.
static bool is_in_prices(Paper *paper, const PriceScreen *screen, Restatement event, const Bar *bar) {
    double size = exact_log(event.divisor / event.shares), noise = max_of(screen_typical_move(screen), LEAST_NOISE);
    double fall = exact_log(screen->believed / event.shares / first_price(screen, bar));
    if (screen->weight > 0)
        paper->dividend_evidence +=
            clamp(size * (fall - size / 2) / (noise * noise), -MOST_OF_ONE_EVENT, MOST_OF_ONE_EVENT);
    return settings_read_options(&paper->policy->settings).adjust == ADJUST_ALWAYS ||
           paper->dividend_evidence + TRUST_IN_DIVIDENDS > 0;
}

static Restatement with_dividend(const PriceScreen *screen, double shares, double dividend) {
    double close = screen->believed / shares;
    return (Restatement){shares, dividend < close ? shares * (close / (close - dividend)) : shares};
}

// As in a file, a cell that stands in row after row is a running figure, and a factor takes in the row's other events.
static Restatement read_cells(Paper *paper, const Track *track, const Bar *bar, EventCells cells) {
    const PriceScreen *screen = &track->screen;
    const EventCells *before = &track->cells;
    double factor = cells.factor > 0 && before->factor > 0 ? cells.factor / before->factor : 1;
    double implied =
        factor == 1 && !screen->suspects.count ? return_event(screen->believed, cells.base, bar->time - track->fed) : 1;
    if (implied != 1) factor = implied;
    double ratio = factor != 1 ? factor : cells.split > 0 && cells.split != before->split ? cells.split : 1;
    double shares = ratio != 1 && (factor == 1 || is_large(factor)) ? shown_split(screen, ratio, bar) : 1;
    Restatement event = {shares, shares};
    if (factor == 1 && cells.dividend != before->dividend) event = with_dividend(screen, shares, cells.dividend);
    if (factor != 1 && !is_large(factor)) event.divisor = implied != 1 ? implied : max_of(factor, 1 / factor);
    if (event.divisor != shares && (track->adjusted || !is_in_prices(paper, screen, event, bar)))
        event.divisor = shares;
    return event;
}

static bool restate(Paper *paper, int index, Restatement event, Listener listener) {
    const Track *track = paper->tracks[index];
    if (event.divisor == 1 && event.shares == 1) return false;
    paper_restate(paper, index, event);
    if (track->trading && event.shares != 1 && track->fed >= track->agent->latest.time)
        tell(listener, TOLD_NOTE, "a split%s%s gave %.6g shares for each, and the position and the features follow it",
             *track->symbol ? " of " : "", shown(span_of(track->symbol)).text, event.shares);
    return true;
}

// A large split that is told twice, or too early, does no harm, since the prices do not show it.
bool events_take(Paper *paper, int index, const Bar *bar, EventCells cells, Listener listener) {
    Track *track = paper->tracks[index];
    const PriceScreen *screen = &track->screen;
    const EventCells told = track->told;
    Restatement event = {1, 1};
    if (screen->believed > 0) {
        event = read_cells(paper, track, bar, cells);
        double shares = !(told.split > 0)      ? event.shares
                        : is_large(told.split) ? shown_split(screen, told.split, bar)
                                               : told.split;
        if (shares == 1 && told.split > 0 && told.split != 1)
            tell(listener, TOLD_NOTE, "the prices%s%s show no split of %.6g, so it is passed over",
                 *track->symbol ? " of " : "", shown(span_of(track->symbol)).text, told.split);
        event = told.dividend > 0 ? with_dividend(screen, shares, told.dividend)
                                  : (Restatement){shares, event.divisor / event.shares * shares};
    }
    if (!(cells.factor > 0)) cells.factor = track->cells.factor;
    track->cells = cells;
    track->told = (EventCells){0};
    track->adjusted = false;
    return restate(paper, index, event, listener);
}

// An adjustment moves the open and the close alike, and a revision does not.
bool events_follow_vendor(Paper *paper, int index, const Bar *again, Listener listener) {
    Track *track = paper->tracks[index];
    PriceScreen *screen = &track->screen;
    double divisor = screen->close / again->close, size = exact_log(divisor);
    double apart = fabs(exact_log(screen->open / again->open) - size);
    if (screen->suspects.count || fabs(size) < LEAST_RESTATEMENT || apart > min_of(fabs(size) / 4, 0.005)) return false;
    double usual = usual_split(size, 0.03), shares = !is_large(divisor) ? 1 : usual > 0 ? usual : divisor;
    restate(paper, index, (Restatement){shares, divisor}, listener);
    screen->open = again->open;
    screen->close = screen->believed = again->close;
    Bar *last = &track->history.habits.last;
    last->open = again->open;
    last->high = again->high;
    last->low = again->low;
    last->close = again->close;
    last->volume = again->volume;
    track->adjusted = true;
    return true;
}
