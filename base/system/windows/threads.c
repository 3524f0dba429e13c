// Threads and monitors.
#include "base/system/windows/win32.h"

#include <errno.h>
#include <process.h>
#include <stdlib.h>

struct Thread {
    HANDLE handle;
    void (*work)(void *context);
    void *context;
};

static unsigned __stdcall run_thread(void *argument) {
    Thread *thread = argument;
    thread->work(thread->context);
    return 0;
}

int system_thread_start(Thread **thread, void (*work)(void *context), void *context, Error *error) {
    *thread = NULL;
    Thread *made = malloc(sizeof *made);
    if (!made) return FAIL(error, "out of memory for a thread");
    *made = (Thread){.work = work, .context = context};
    made->handle = (HANDLE)_beginthreadex(NULL, 0, run_thread, made, 0, NULL);
    if (!made->handle) {
        free(made);
        return FAIL(error, "cannot start a thread: %s", strerror(errno));
    }
    *thread = made;
    return STATUS_OK;
}

void system_thread_join(Thread *thread) {
    if (!thread) return;
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    free(thread);
}

struct Monitor {
    SRWLOCK lock;
    CONDITION_VARIABLE condition;
};

int monitor_create(Monitor **monitor, Error *error) {
    *monitor = malloc(sizeof **monitor);
    if (!*monitor) return FAIL(error, "out of memory for a lock");
    **monitor = (Monitor){SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
    return STATUS_OK;
}

void monitor_destroy(Monitor *monitor) { free(monitor); }
void monitor_enter(Monitor *monitor) { AcquireSRWLockExclusive(&monitor->lock); }
void monitor_wait(Monitor *monitor) { SleepConditionVariableSRW(&monitor->condition, &monitor->lock, INFINITE, 0); }
void monitor_wake(Monitor *monitor) { WakeAllConditionVariable(&monitor->condition); }
void monitor_leave(Monitor *monitor) { ReleaseSRWLockExclusive(&monitor->lock); }

Monitor *monitor_of_process(void) {
    static Monitor monitor = {SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
    return &monitor;
}
