// The process's count of threads, and loops spread over them.
#include "base/system/system.h"

#include <omp.h>
#include <stdatomic.h>

int system_cores(void) { return omp_get_num_procs(); }

static atomic_int thread_count;

int system_threads(void) { return thread_count ? thread_count : omp_get_max_threads(); }

void system_set_threads(int threads) { thread_count = threads; }

typedef struct {
    atomic_int next;
    int count;
    void (*work)(void *context, int index);
    void *context;
} WorkQueue;

static void drain(void *argument) {
    WorkQueue *queue = argument;
    for (int index = queue->next++; index < queue->count; index = queue->next++) queue->work(queue->context, index);
}

// Where a thread cannot be had, those that could do its share.
void system_parallel(int count, int threads, void (*work)(void *context, int index), void *context) {
    enum { MOST_HELPERS = 255 };
    WorkQueue queue = {0, count, work, context};
    Thread *helpers[MOST_HELPERS];
    Error unused;
    int started = 0, wanted = (int)least(least(count, least(threads, system_threads())) - 1, MOST_HELPERS);
    while (started < wanted && !system_thread_start(&helpers[started], drain, &queue, &unused)) started++;
    drain(&queue);
    while (started) system_thread_join(helpers[--started]);
}

typedef struct {
    int (*work)(void *context, int index, Error *error);
    void *context;
    atomic_flag noting; // held while the three below change
    int index, status;
    Error *error;
} Attempts;

static void attempt(void *context, int index) {
    Attempts *attempts = context;
    Error error;
    int status = attempts->work(attempts->context, index, &error);
    if (!status) return;
    while (atomic_flag_test_and_set(&attempts->noting)) system_sleep(1e-5);
    if (index < attempts->index) {
        attempts->index = index;
        attempts->status = status;
        *attempts->error = error;
    }
    atomic_flag_clear(&attempts->noting);
}

int system_try_parallel(int count, int threads, int (*work)(void *context, int index, Error *error), void *context,
                        Error *error) {
    Attempts attempts = {work, context, ATOMIC_FLAG_INIT, count, STATUS_OK, error};
    system_parallel(count, threads, attempt, &attempts);
    return attempts.status;
}

enum { PAGE_BYTES = 4096, STRETCH_BYTES = 4 << 20 };

typedef struct {
    volatile char *start;
    int64_t bytes;
} Pages;

static void touch_stretch(void *context, int stretch) {
    const Pages *pages = context;
    int64_t first = (int64_t)stretch * STRETCH_BYTES;
    for (int64_t at = first; at < least(first + STRETCH_BYTES, pages->bytes); at += PAGE_BYTES) pages->start[at] = 0;
}

void *system_take_pages(void *memory, size_t bytes, int threads) {
    Pages pages = {system_expect_filling(memory, bytes), (int64_t)bytes};
    if (memory) system_parallel((int)divide_up(pages.bytes, STRETCH_BYTES), threads, touch_stretch, &pages);
    return memory;
}
