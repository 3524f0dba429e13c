// Splits and dividends. A file is adjusted backward from its end. A feed gets the same result by restating all that is
// kept of an instrument's earlier bars, just before the bar that shows the event.
#pragma once
#include "env/bars/stream.h"
#include "trainer/live/account/paper.h"

// Each returns whether it restated the track, and tells what it did.

// By what the user has told, or else by `cells` where the prices bear them out. `bar` is the first after the event.
bool events_take(Paper *paper, int index, const Bar *bar, EventCells cells, Listener listener);
// The latest bar has come again with the history, which its vendor may have adjusted since.
bool events_follow_vendor(Paper *paper, int index, const Bar *again, Listener listener);

// The new shares for each old one, where the gap before this bar is that of a usual split; otherwise 0.
double events_suspected_split(const PriceScreen *screen, const Bar *bar);
