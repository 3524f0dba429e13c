// A row of the replay ring. Rows are drawn at random, so each is 64 bytes, which memory delivers in one piece.
#pragma once
#include "base/arrays.h"
#include "env/market/market.h"
BEGIN_C

enum { BEFORE_STEP, AFTER_STEP };
enum { ACCOUNT_MEASURES = ACCOUNT_FEATURES - ACCOUNT_LOG_HELD }; // the features that follow its side

// It holds its bar's index, never the market's features.
typedef struct {
    int32_t bar;
    int32_t action; // as chosen; ACTIONS more where the step halted the account or ended the instrument
    float reward;
    struct {
        uint8_t is_long, is_short;
    } sides[2];
    float measures[2][ACCOUNT_MEASURES];
} ReplayRow;

RULE void row_put_account(ReplayRow *row, int when, const float account[ACCOUNT_FEATURES]) {
    row->sides[when].is_long = account[ACCOUNT_LONG] != 0;
    row->sides[when].is_short = account[ACCOUNT_SHORT] != 0;
    memcpy(row->measures[when], account + ACCOUNT_LOG_HELD, sizeof row->measures[when]);
}

RULE void row_get_account(const ReplayRow *row, int when, float account[ACCOUNT_FEATURES]) {
    account[ACCOUNT_LONG] = (float)row->sides[when].is_long;
    account[ACCOUNT_SHORT] = (float)row->sides[when].is_short;
    memcpy(account + ACCOUNT_LOG_HELD, row->measures[when], sizeof row->measures[when]);
}

// A saved state has the ring as four arrays under replay/.
typedef struct {
    int32_t *bar, *action;
    float *reward;
    float (*accounts)[2][ACCOUNT_FEATURES];
} ReplayColumns;

// With `adding`, they are first added as zeros.
int replay_columns(ArrayList *arrays, int64_t rows, bool adding, ReplayColumns *columns, Error *error);
// `rows` holds those of `range`.
void replay_to_columns(const ReplayRow *rows, Range range, ReplayColumns columns);
void replay_from_columns(ReplayRow *rows, Range range, ReplayColumns columns);

END_C
