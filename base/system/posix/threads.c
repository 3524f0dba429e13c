// Threads and monitors.
#define _GNU_SOURCE // NOLINT: for a thread's affinity
#include "base/system/system.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct Thread {
    pthread_t handle;
    void (*work)(void *context);
    void *context;
};

// Under OMP_PROC_BIND the first thread is bound to one core, and each thread that it starts would inherit that.
static void take_all_places(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int numbers[CPU_SETSIZE];
        int count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE) return;
        omp_get_place_proc_ids(place, numbers);
        for (int i = 0; i < count; i++) CPU_SET((size_t)numbers[i], &cores);
    }
    if (CPU_COUNT(&cores)) sched_setaffinity(0, sizeof cores, &cores);
}

static void *run_thread(void *argument) {
    take_all_places();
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
