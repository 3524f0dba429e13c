// The command line as parsed, and the commands. Each returns the program's exit status; main prints the error where
// its text is not empty.
#pragma once
#include "base/error.h"

// Words of the command line, in the order given.
typedef struct {
    const char **items;
    int count;
} Words;

// What was not given is NULL, false or empty. The parser has refused flags that the command does not take, and has
// seen to those it needs and to the number of operands.
typedef struct {
    Words operands;     // eval and act: the checkpoint; bars: one file or more; isv: one folder or more
    Words sets;         // --set section.key=value, for settings_load or settings_assign
    const char *config; // train, sweep, bars
    const char *out;    // train, sweep, eval
    bool resume;        // train
    bool force;         // train, sweep, eval
    bool dry_run;       // train, sweep

    const char *seeds; // sweep: as typed, such as 1-16 or 1,5,9-12
    const char *shard; // sweep: I/N, as typed
    Words grids;       // sweep: section.key=a,b

    const char *data;      // eval
    const char *from, *to; // eval; act takes --from
    const char *state;     // act

    // act
    const char *position, *equity, *feed_interval, *max_move;
    bool take_over, values;

    // orders, which takes --data and most of act's too
    const char *positions, *deposit;
    Words splits;
    bool end_period;

    const char *backtest; // monitor

    const char *slot;         // isv
    bool follow, json, check; // isv

    const char *device; // audit
    bool quick;         // audit
    Words shapes;       // bench
} Arguments;

int command_train(const Arguments *arguments, Error *error);
int command_sweep(const Arguments *arguments, Error *error);
int command_eval(const Arguments *arguments, Error *error);
int command_explain(const Arguments *arguments, Error *error);
int command_act(const Arguments *arguments, Error *error);
int command_orders(const Arguments *arguments, Error *error);
int command_monitor(const Arguments *arguments, Error *error);
int command_deploy(const Arguments *arguments, Error *error);
int command_bars(const Arguments *arguments, Error *error);
int command_isv(const Arguments *arguments, Error *error);
int command_audit(const Arguments *arguments, Error *error);
int command_bench(const Arguments *arguments, Error *error);
int command_info(const Arguments *arguments, Error *error);
