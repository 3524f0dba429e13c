#include "base/system/crew.h"

#include "base/cache.h"
#include "base/system/system.h"

#include <stdatomic.h>
#include <stdlib.h>

static const double SPIN_SECONDS = 2e-4, STALL_SECONDS = 1e-3;
static const double REST_STALLS = 40; // a thread that stalled the rest sits out so many times as long

typedef struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t tasks; // the first that is left, and above it their end
    Crew *crew;
    Thread *thread;
} Hand;

struct Crew {
    _Alignas(CACHE_LINE) _Atomic int64_t round;
    atomic_int active, sleepers;
    atomic_bool closing;
    void (*work)(const void *context, Range tasks); // these two are read only by who holds a task
    const void *context;
    Monitor *monitor;
    int size;
    double rest, rest_until;
    _Alignas(CACHE_LINE) _Atomic int64_t left; // tasks that are not finished
    Hand hands[];
};

// Half of what is left: the owner's from the front, and anyone else's from the back.
static Range take(Hand *hand, bool own) {
    for (uint64_t tasks = hand->tasks;;) {
        Range left = {(int64_t)(tasks & UINT32_MAX), (int64_t)(tasks >> 32U)};
        int64_t half = divide_up(range_length(left), 2);
        if (!half) return left;
        uint64_t rest = own ? tasks + (uint64_t)half : tasks - ((uint64_t)half << 32U);
        if (atomic_compare_exchange_weak(&hand->tasks, &tasks, rest))
            return own ? (Range){left.begin, left.begin + half} : (Range){left.end - half, left.end};
    }
}

static void wake(Crew *crew) {
    if (!crew->sleepers) return;
    monitor_enter(crew->monitor);
    monitor_wake(crew->monitor);
    monitor_leave(crew->monitor);
}

// Returns whether it finished the round.
static bool drain(Crew *crew, int index) {
    int64_t done = 0;
    for (int i = 0, active = crew->active; i < active; i++) {
        Hand *hand = &crew->hands[(index + i) % active];
        for (Range tasks = take(hand, !i); range_length(tasks); tasks = take(hand, !i)) {
            crew->work(crew->context, tasks);
            done += range_length(tasks);
        }
    }
    return done && atomic_fetch_sub(&crew->left, done) == done;
}

// Until `value` is no longer `old` or, where `old` is -1, until it is 0.
static void await(Crew *crew, const _Atomic int64_t *value, int64_t old) {
    for (double until = system_seconds() + SPIN_SECONDS; old < 0 ? *value != 0 : *value == old;) {
        if (system_seconds() < until) continue;
        monitor_enter(crew->monitor);
        crew->sleepers++;
        while (old < 0 ? *value != 0 : *value == old) monitor_wait(crew->monitor);
        crew->sleepers--;
        monitor_leave(crew->monitor);
    }
}

static void help(void *context) {
    Hand *hand = context;
    Crew *crew = hand->crew;
    for (int64_t round = crew->round; !crew->closing; round = crew->round) {
        if (hand - crew->hands >= crew->active) {
            system_sleep(STALL_SECONDS);
            continue;
        }
        if (drain(crew, (int)(hand - crew->hands))) wake(crew);
        await(crew, &crew->round, round);
    }
}

void crew_run(Crew *crew, int64_t count, void (*work)(const void *context, Range tasks), const void *context) {
    bool shared = crew && count > 1 && crew->size > 1;
    double start = shared ? system_seconds() : 0;
    if (shared && crew->active < crew->size && start > crew->rest_until) {
        crew->active++;
        crew->rest_until = start + crew->rest;
    }
    if (!shared || crew->active == 1) {
        work(context, (Range){0, count});
        return;
    }
    crew->work = work;
    crew->context = context;
    crew->left = count;
    for (int64_t i = 0, active = crew->active; i < active; i++)
        crew->hands[i].tasks = (uint64_t)(count * i / active) | (uint64_t)(count * (i + 1) / active) << 32U;
    crew->round++;
    wake(crew);
    if (drain(crew, 0)) return;
    double drained = system_seconds();
    await(crew, &crew->left, -1);
    double now = system_seconds();
    if (now - drained < STALL_SECONDS + (drained - start)) return;
    crew->active--;
    crew->rest = REST_STALLS * (now - drained);
    crew->rest_until = now + crew->rest;
}

int crew_create(Crew **crew, int threads, Error *error) {
    *crew = NULL;
    if (threads < 2) return STATUS_OK;
    size_t bytes = sizeof(Crew) + (size_t)threads * sizeof(Hand);
    Crew *made = system_aligned_alloc(_Alignof(Crew), bytes);
    if (!made) return FAIL(error, "out of memory for %d threads", threads);
    memset((void *)made, 0, bytes);
    made->active = made->size = threads;
    int status = monitor_create(&made->monitor, error);
    for (Hand *hand = made->hands + 1; !status && hand < made->hands + threads; hand++) {
        hand->crew = made;
        status = system_thread_start(&hand->thread, help, hand, error);
    }
    if (status)
        crew_destroy(made);
    else
        *crew = made;
    return status;
}

void crew_destroy(Crew *crew) {
    if (!crew) return;
    crew->closing = true;
    crew->round++;
    wake(crew);
    for (int i = 1; i < crew->size; i++) system_thread_join(crew->hands[i].thread);
    monitor_destroy(crew->monitor);
    system_aligned_free(crew);
}
