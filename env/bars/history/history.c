#include "env/bars/history/history.h"

#include <math.h>

// A row that is no bar leaves its payment to the next, unless that cell was filled forward with its prices.
static void pay_funding(Funding *funding, HistoryRules rules, Bar *bar, int64_t gap, const BarPlace *place, bool kept) {
    if (bar->funding == 0 && funding->cell == 0 && funding->owed == 0 && funding->unpaid == 0) return;
    if (rules.payments || (!kept && !rules.settlement && bar->funding == funding->cell)) return;
    bar->funding = funding->owed + funding_payment(funding, bar->funding, bar->time, gap, rules.settlement, place);
    funding->owed = kept ? 0 : bar->funding;
}

int history_take(History *history, HistoryRules rules, Bar *bar, const BarPlace *place, bool *kept, Error *error) {
    static const char *const CAUSES[] = {[ROW_MARKED] = "the row says so",
                                         [ROW_WITHOUT_VOLUME] = "no volume and no range",
                                         [ROW_LOCKED] = "locked at a limit"};
    int64_t gap = history->met ? most(bar->time - history->time, 0) : 0;
    bool ends_again = bar->ends && bar->ending == history->habits.last.ending;
    history->met = true;
    history->time = bar->time;
    if (isnan(bar->cash_rate)) bar->cash_rate = history->cash_rate;
    history->cash_rate = bar->cash_rate;

    RowKind kind = habits_judge(&history->habits, bar, gap, rules.factor != 0 && rules.factor != history->factor);
    history->factor = rules.factor;
    *kept = kind != ROW_REPEATED;
    pay_funding(&history->funding, rules, bar, gap, place, *kept);
    if (!*kept) {
        mends_add(rules.mends, MEND_REPEATED, *place, 1);
        return STATUS_OK;
    }
    if (ends_again)
        return REFUSE_AT(
            *place, error,
            "this row has the delisting return of the row before: keep it in the instrument's last row alone");
    bar->untradable = kind != ROW_TRADED;
    if (bar->untradable) mends_describe(rules.mends, MEND_UNTRADABLE, *place, "%s", CAUSES[kind]);
    if (bar->ends) mends_describe(rules.mends, MEND_ENDING, *place, "%.4g%%", 100.0 * bar->ending);
    return STATUS_OK;
}
