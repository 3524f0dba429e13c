// What passes over act's pipes besides bars: answers going out, and the broker's figures coming in.
#pragma once
#include "env/bars/csv/cells.h"
#include "trainer/live/account/paper.h"

typedef struct {
    bool json, values, basket;
} LineForm;

// Each adds one whole line. JSON has no header.
void line_of_header(Text *text, LineForm form);
void line_of_answer(Text *text, LineForm form, const Track *track);
void line_of_sync(Text *text, LineForm form);
// In JSON.
void line_of_note(Text *text, const char *note, bool refused);

// NaN, or "", for what it does not tell.
typedef struct {
    double position, equity, deposit;
    char symbol[SYMBOL_BYTES];
} BrokerReport;

typedef enum { LINE_OTHER, LINE_SYNC, LINE_END, LINE_ACCOUNT } LineKind;

LineKind line_kind(Span line);
// "account position=3 equity=52000 deposit=1000 symbol=ES", with any of the four. The symbol takes the line's rest.
int line_read_account(Span line, bool basket, BrokerReport *report, Error *error);
// One of those figures, or of the flags that stand for them. `name` is for the message.
int read_figure(const char *name, Span text, bool positive, double *value, Error *error);
