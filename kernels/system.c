#include "kernels/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void system_sleep(double seconds) {
    struct timespec span = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    nanosleep(&span, NULL);
}

// The number after `label` at the start of a line, times `unit`; SIZE_MAX where there is none.
static size_t figure_in(const char *path, const char *label, size_t unit) {
    FILE *file = fopen(path, "r");
    size_t figure = SIZE_MAX;
    char line[256];
    while (file && figure == SIZE_MAX && fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0) continue;
        char *start = line + strlen(label), *end = NULL;
        size_t number = strtoull(start, &end, 10);
        if (end != start) figure = number * unit;
    }
    if (file) fclose(file);
    return figure;
}

size_t system_free_memory(void) {
    size_t available = figure_in("/proc/meminfo", "MemAvailable:", 1024);
    size_t container = figure_in("/sys/fs/cgroup/memory.max", "", 1);
    struct rlimit limit;
    if (container < available) available = container;
    if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur < available) available = limit.rlim_cur;
    return available;
}
