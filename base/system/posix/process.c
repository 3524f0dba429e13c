// The clock and signals.
#include "base/system/system.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

int system_start(Error *error) {
    (void)error;
    return STATUS_OK;
}

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void system_sleep(double seconds) {
    struct timespec span = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    nanosleep(&span, NULL);
}

bool system_is_terminal(FILE *stream) { return isatty(fileno(stream)); }

static atomic_int stop_signal;
static atomic_llong stop_millisecond;

// `timeout` and job schedulers signal a process and then its group, so a quick repeat is the same request.
static void on_signal(int number) {
    long long now = (long long)(1000 * system_seconds()) + 1, first = 0;
    if (atomic_compare_exchange_strong(&stop_millisecond, &first, now)) {
        stop_signal = number;
    } else if (now - first >= 1000) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void system_catch_signals(void) {
    struct sigaction action = {.sa_flags = SA_RESTART}, hangup;
    action.sa_handler = on_signal;
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, NULL); // nohup
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int system_stop_signal(void) { return stop_signal; }
