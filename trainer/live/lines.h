// What passes over act's pipes besides bars: answers going out, and the broker's figures coming in.
#pragma once
#include "env/bars/csv/cells.h"
#include "trainer/live/feed/intake.h"

typedef struct {
    bool json, values, basket;
} LineForm;

// Each adds one whole line. JSON has no header.
void line_of_header(Text *text, LineForm form);
void line_of_answer(Text *text, LineForm form, const Track *track);
void line_of_sync(Text *text, LineForm form);
// In JSON.
void line_of_note(Text *text, const char *note, bool refused);

typedef enum { LINE_OTHER, LINE_SYNC, LINE_END, LINE_HISTORY, LINE_LIVE, LINE_END_PERIOD, LINE_ACCOUNT } LineKind;

LineKind line_kind(Span line);
// "account position=3 equity=52000 deposit=1000 symbol=ES", with any of a BrokerReport's figures. The symbol takes the
// line's rest.
int line_read_account(Span line, bool basket, BrokerReport *report, Error *error);
