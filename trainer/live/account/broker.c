// What the broker's figures, a split or a dividend change in the accounts.
#include "trainer/live/account/paper.h"

// The broker's equity, and the factor by which the marks of earlier equity grow. A deposit is no profit, and nor is
// the step from paper money to real.
typedef struct {
    double equity, scale;
    bool told, first; // it is not reckoned from a deposit alone; none was told before
} Statement;

static bool take_statement(Paper *paper, Statement *statement) {
    bool told = !isnan(paper->told_equity);
    if (!told && paper->told_deposit == 0) return false;
    double reckoned = paper_equity(paper), equity = told ? paper->told_equity : reckoned + paper->told_deposit;
    double before = told && paper->real ? equity - paper->told_deposit : reckoned;
    *statement = (Statement){equity, before > 0 && equity > 0 ? equity / before : 1, told, !paper->real};
    if (before > 0 && reckoned > 0) paper->drift += exact_log(before / reckoned);
    paper_set_capital(paper, paper->capital * statement->scale);
    paper->real |= told;
    paper->told_equity = NAN;
    paper->told_deposit = 0;
    return true;
}

// A halt that no told equity has borne out is lifted, and judged again by told figures alone.
static void review_halt(Paper *paper, Statement statement, int64_t *halted, double *highest) {
    const PortfolioRules *rules = &paper->portfolio.rules;
    paper->told_highest *= statement.scale;
    if (!statement.told) return;
    if (*halted && !paper->halt_told) {
        *halted = FORCED_NOT;
        if (statement.first) paper_set_capital(paper, *highest = statement.equity);
        if (paper->told_highest > 0) *highest = paper->told_highest;
    }
    paper->told_highest = max_of(paper->told_highest, statement.equity);
    paper->halt_told =
        *halted || halt_reason(paper->capital, rules->ruin, rules->max_drawdown, *highest, statement.equity);
}

// The equity that the fill arrived at was only a guess, so it leaves no mark.
void paper_take_own_equity(Paper *paper, const Account *before, bool afresh) {
    Holding *holding = paper->portfolio.holdings;
    Account *account = &holding->account;
    Statement statement;
    if (!take_statement(paper, &statement)) return;
    account->highest = before->highest * statement.scale;
    account->peak = afresh ? 0 : before->peak * statement.scale;
    account->deepest = afresh ? 0 : before->deepest;
    account->halted = before->halted;
    account->entry_equity *= statement.scale;
    review_halt(paper, statement, &account->halted, &account->highest);
    if (before->halted && !account->halted) account->peak = account->deepest = 0;
    mark_equity(&holding->rules, account, statement.equity);
}

bool paper_take_equity(Paper *paper) {
    Portfolio *portfolio = &paper->portfolio;
    Statement statement;
    if (!take_statement(paper, &statement)) return false;
    portfolio->highest *= statement.scale;
    review_halt(paper, statement, &portfolio->halted, &portfolio->highest);
    portfolio->holdings->pnl += statement.equity - paper_equity(paper);
    portfolio->equity = statement.equity;
    paper->profits_known = false;
    return true;
}

// On paper, as in a backtest, its position counts as closed at its last close, which silence has now shown to be 0 if
// its last row said so. The policy sides gives one answer for each bar, and so this one only to a broker that says it
// still holds some.
bool paper_close_out(Paper *paper, int index) {
    Track *track = paper->tracks[index];
    Holding *holding = &paper->portfolio.holdings[index];
    if (!holding->ended) return false;
    if (!track->closed) track->closed = holding->latest.ends ? holding->latest.time : paper->portfolio.time;
    bool open = paper->sizes && (holding->order.units != 0 || (holding->account.units != 0 && !holding->order.forced));
    if (track->worthless && !paper->real) {
        holding->pnl -= holding_value(holding);
        holding->account.units = 0;
        paper->profits_known = false;
    }
    if (!isnan(track->told_units)) {
        open = track->told_units != 0;
        holding->pnl -= holding_closing_fee(holding);
        holding->account.units = 0;
        track->told_units = NAN;
        paper->profits_known = false;
    }
    holding->order = forced_order(FORCED_UNIVERSE);
    if (open) track->answer = plain_answer(paper->portfolio.time, holding->order, FORCED_UNIVERSE, paper_equity(paper));
    return open;
}

static void restate_bar(Bar *bar, Restatement event) {
    bar->open /= event.divisor;
    bar->high /= event.divisor;
    bar->low /= event.divisor;
    bar->close /= event.divisor;
    bar->spread = (float)((double)bar->spread / event.divisor);
    bar->volume *= event.shares;
}

void paper_restate(Paper *paper, int index, Restatement event) {
    Track *track = paper->tracks[index];
    Holding *real = &paper->portfolio.holdings[index];
    features_restate(track->features, event.divisor, event.shares);
    track->screen.believed /= event.divisor;
    track->screen.volume *= event.shares;
    restate_bar(&track->resampler.bar, event);
    track->opening.count = OPENING_BARS;                // which are no longer of use
    if (track->fed < track->agent->latest.time) return; // a new policy meets an event that the account has been through
    double ordered = real->order.units;
    holding_restate(real, event.divisor, event.shares);
    if (track->agent != real) holding_restate(track->agent, event.divisor, event.shares);
    if (track->answer.units == ordered) track->answer.units = real->order.units;
}
