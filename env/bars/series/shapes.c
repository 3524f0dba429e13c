// Bars whose four prices do not stand to one another as a market's do.
#include "env/bars/series/rows.h"

// Columns taken by their order must behave as open, high, low and close do: the middle two hold the outer two, and
// a bar opens nearer the close before it than it closes to the open before it. So must a header's open
// and close, unless data.columns vouches for them.
int rows_check_columns(Rows *rows, Range range, Error *error) {
    const File *file = row_file(rows, range.begin);
    int64_t widened = 0, first = range.begin, forward = 0, backward = 0, count = range.end - range.begin;
    for (int64_t i = range.end - 1; i >= range.begin; i--) {
        const Bar *bar = &rows->bars[i];
        if (rows->origins[i].flags & ROW_WIDENED) {
            widened++;
            first = i;
        }
        if (i == range.begin) continue;
        double gap = fabs(bar->open - bar[-1].close), swapped = fabs(bar->close - bar[-1].open);
        forward += gap < swapped;
        backward += swapped < gap;
    }
    bool outside = widened > 1 + count / 20 || 2 * widened > count;
    bool reversed = backward >= 8 + 3 * forward;
    if (reversed && !file->by_order && !given(rows->reading->options.columns))
        return REFUSE_AT(
            row_place(rows, range.begin), error,
            "the opens and closes look swapped: bars close at the open before them, and do not open at the "
            "close before. Give the true order in data.columns, as in time,close,high,low,open,volume");
    if (reversed && !file->by_order) mends_add(rows->mends, MEND_SWAPPED, row_place(rows, range.begin), 1);
    if (!file->by_order || !(outside || reversed)) return STATUS_OK;
    return REFUSE_AT(row_place(rows, first), error,
                     "no name tells the columns, and the prices do not bear out open, high, low, close: %s. "
                     "Give their order in data.columns, as in time,open,close,high,low,volume",
                     outside ? "the high and low often fail to hold the other two" : "the first looks like the close");
}

// A market opens near the close before, and seldom in the middle of that bar's body.
static int check_candles(const Rows *rows, Range range, Error *error) {
    int64_t bodies = 0, middles = 0, first = 0;
    for (int64_t i = range.end - 1; i > range.begin; i--) {
        if (3 * (bodies - middles) > range_length(range)) return STATUS_OK;
        const Bar *before = &rows->bars[i - 1];
        double body = fabs(before->close - before->open);
        bodies += body > 0;
        if (!(fabs(rows->bars[i].open - (before->open + before->close) / 2) < 0.15 * body)) continue;
        middles++;
        first = i;
    }
    if (bodies < 6 || (double)middles < 0.7 * (double)bodies + 1) return STATUS_OK;
    return REFUSE_AT(row_place(rows, first), error,
                     "every open is the mean of the open and close before: these are averaged (Heikin-Ashi) candles, "
                     "at whose prices nothing trades. Export plain bars");
}

// A settlement may lie outside the day's range, on either side, and the next bar opens near it. A close that alone is
// adjusted keeps to one side, and the next bar opens back among the other prices.
static int check_closes(const Rows *rows, Range range, Error *error) {
    int64_t outside[2] = {0}, left[2] = {0}, first[2] = {0};
    for (int64_t i = range.end - 2; i >= range.begin; i--) {
        if (!(rows->origins[i].flags & (ROW_CLOSE_UNDER | ROW_CLOSE_OVER))) continue;
        bool over = rows->origins[i].flags & ROW_CLOSE_OVER;
        double gap = rows->bars[i + 1].open / rows->bars[i].close - 1;
        outside[over]++;
        left[over] += (over ? -gap : gap) > NEAR_PRICE;
        first[over] = i;
    }
    bool over = outside[1] > outside[0];
    int64_t count = outside[over];
    if (count < most(4, range_length(range) / 10) || 5 * outside[!over] > count || 5 * left[over] < 4 * count)
        return STATUS_OK;
    const Bar *bar = &rows->bars[first[over]];
    return REFUSE_AT(
        row_place(rows, first[over]), error,
        "the closes lie %s, here %.0f%% from the open, in %lld of %lld bars: the close is adjusted and the "
        "other prices are not, or the reverse. Export all four alike, or both closes (see data.adjust)",
        over ? "over the high" : "under the low", 100 * fabs(bar->close / bar->open - 1), (long long)count,
        (long long)range_length(range) - 1);
}

int rows_check_prices(const Rows *rows, Range range, Error *error) {
    TRY(check_candles(rows, range, error));
    return check_closes(rows, range, error);
}
