// Threads, monitors and signals.
#include "base/system/system.h"

#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int system_cores(void) { return omp_get_num_procs(); }

static atomic_int thread_count;

int system_threads(void) { return thread_count ? thread_count : omp_get_max_threads(); }

void system_set_threads(int threads) { thread_count = threads; }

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

struct Thread {
    pthread_t handle;
    void (*work)(void *context);
    void *context;
};

static void *run_thread(void *argument) {
    Thread *thread = argument;
    thread->work(thread->context);
    return NULL;
}

int system_thread_start(Thread **thread, void (*work)(void *context), void *context, Error *error) {
    *thread = NULL;
    Thread *made = malloc(sizeof *made);
    if (!made) return FAIL(error, "out of memory for a thread");
    *made = (Thread){.work = work, .context = context};
    int cause = pthread_create(&made->handle, NULL, run_thread, made);
    if (cause) {
        free(made);
        return FAIL(error, "cannot start a thread: %s", strerror(cause));
    }
    *thread = made;
    return STATUS_OK;
}

void system_thread_join(Thread *thread) {
    if (thread) pthread_join(thread->handle, NULL);
    free(thread);
}

typedef struct {
    atomic_int next;
    int count;
    void (*work)(void *context, int index);
    void *context;
} Queue;

static void drain(void *argument) {
    Queue *queue = argument;
    for (int index = queue->next++; index < queue->count; index = queue->next++) queue->work(queue->context, index);
}

// Where a thread cannot be had, those that could do its share.
void system_parallel(int count, int threads, void (*work)(void *context, int index), void *context) {
    enum { MOST_HELPERS = 255 };
    Queue queue = {0, count, work, context};
    Thread *helpers[MOST_HELPERS];
    Error unused;
    int started = 0, wanted = (int)least(least(count, least(threads, system_threads())) - 1, MOST_HELPERS);
    while (started < wanted && !system_thread_start(&helpers[started], drain, &queue, &unused)) started++;
    drain(&queue);
    while (started) system_thread_join(helpers[--started]);
}

struct Monitor {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
};

int monitor_create(Monitor **monitor, Error *error) {
    *monitor = malloc(sizeof **monitor);
    if (!*monitor) return FAIL(error, "out of memory for a lock");
    pthread_mutex_init(&(*monitor)->mutex, NULL);
    pthread_cond_init(&(*monitor)->condition, NULL);
    return STATUS_OK;
}

void monitor_destroy(Monitor *monitor) {
    if (!monitor) return;
    pthread_cond_destroy(&monitor->condition);
    pthread_mutex_destroy(&monitor->mutex);
    free(monitor);
}

void monitor_enter(Monitor *monitor) { pthread_mutex_lock(&monitor->mutex); }
void monitor_wait(Monitor *monitor) { pthread_cond_wait(&monitor->condition, &monitor->mutex); }
void monitor_wake(Monitor *monitor) { pthread_cond_broadcast(&monitor->condition); }
void monitor_leave(Monitor *monitor) { pthread_mutex_unlock(&monitor->mutex); }

Monitor *monitor_of_process(void) {
    static Monitor monitor = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return &monitor;
}
