// One process's work on an account, which `act` and `orders` share: when the state is saved, when answers leave, and
// what is told of the feed.
#pragma once
#include "base/system/system.h"
#include "trainer/live/feed/backlog.h"
#include "trainer/live/lines.h"
#include "trainer/live/options.h"

typedef struct {
    const LiveOptions *options;
    LiveOutput output;
    LineForm form;
    ReadOptions reading;
    LiveState state;
    Intake intake;
    FileLock lock;
    char journal[PATH_BYTES];
    BarStream *stream;
    Backlog backlog;
    BrokerReport told; // by the flags. It is the caller's to pass on
    bool serving;      // notes go with the answers, where those are JSON

    Text outbox;          // lines that wait for the state to be saved
    bool unsaved;         // the file is behind `state`
    bool answered;        // in this process
    int64_t sound, taken; // bars in this process, and the new ones among them
    int64_t old, faults;  // in a row
    Error fault;          // the latest
    Notes said;           // of the stream's
} Live;

#define NOTE(live, ...) tell((live)->intake.listener, TOLD_NOTE, __VA_ARGS__)

// Locks and restores the state, and opens the stream. Close it whatever the status.
int session_open(Live **session, const Policy *policy, const LiveOptions *options, LiveOutput output, Error *error);
// Delivers and saves, whatever the `status` of the work. Returns that, or else its own.
int session_finish(Live *live, int status, Error *error);
void session_close(Live *live);

int session_take_bar(Live *live, const Arrival *arrival, const double *columns, Error *error);
// Those bars of the backlog. `warming` goes on to hold for later bars.
int session_take_backlog(Live *live, int64_t begin, int64_t end, bool warming, Error *error);
// A line that was no bar. Too many in a row end the session.
int session_count_fault(Live *live, const Error *fault, Error *error);
int session_tell(Live *live, const BrokerReport *report, Error *error);
// At the feed's end: refuses one that was mostly garbage.
int session_check_end(const Live *live, Error *error);
int session_check_signal(Error *error);

int session_save(Live *live, Error *error);
// Saves, and then sends the outbox.
int session_deliver(Live *live, Error *error);
void session_tell_mends(Live *live, bool at_end);
