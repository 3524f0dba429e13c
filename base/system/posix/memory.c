// How much memory is left, as Linux tells it, and how large amounts are best taken.
#include "base/system/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_BYTES];
    Error unused;
    return system_join(path, folder, name, &unused) ? NULL : fopen(path, "r");
}

// The number after `label` at the start of a line, or `otherwise` where there is none.
static size_t figure_in(const char *folder, const char *name, const char *label, size_t otherwise) {
    FILE *file = open_in(folder, name);
    char line[256];
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0) continue;
        char *start = line + strlen(label), *end = NULL;
        size_t number = strtoull(start, &end, 10);
        if (end != start) otherwise = number;
        break;
    }
    if (file) fclose(file);
    return otherwise;
}

static size_t left_of(size_t limit, size_t used) { return limit > used ? limit - used : 0; }
static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

// The two versions of control groups. `entry` stands before the group's path in /proc/self/cgroup.
typedef struct {
    const char *entry, *mount, *limit, *usage, *cache[2];
} Groups;

static const Groups GROUPS[] = {
    {"::", "sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

// Usage counts cached files, which the kernel gives up before it kills.
static size_t left_in_group(const Groups *groups, const char *folder) {
    size_t used = figure_in(folder, groups->usage, "", 0);
    for (int i = 0; i < 2; i++) used = left_of(used, figure_in(folder, "memory.stat", groups->cache[i], 0));
    return left_of(figure_in(folder, groups->limit, "", SIZE_MAX), used);
}

// Any group above the process's own may set the limit: Slurm sets it on the job, and a container sees only the top.
static size_t left_in_groups(const char *root, const Groups *groups) {
    FILE *file = open_in(root, "proc/self/cgroup");
    char line[PATH_BYTES], folder[2 * PATH_BYTES];
    const char *own = NULL;
    while (file && !own && fgets(line, sizeof line, file)) own = strstr(line, groups->entry);
    if (file) fclose(file);
    own = own ? own + strlen(groups->entry) : "";
    size_t left = SIZE_MAX;
    for (int length = (int)strcspn(own, "\n"); length >= 0; length--) {
        if (length && own[length] != '/' && own[length] != '\n') continue;
        snprintf(folder, sizeof folder, "%s/%s%.*s", root, groups->mount, length, own);
        left = smaller(left, left_in_group(groups, folder));
    }
    return left;
}

static size_t left_of_limit(const char *root, const char *limit, const char *kibibytes) {
    return left_of(figure_in(root, "proc/self/limits", limit, SIZE_MAX),
                   1024 * figure_in(root, "proc/self/status", kibibytes, 0));
}

size_t system_free_memory_under(const char *root) {
    size_t left = 1024 * figure_in(root, "proc/meminfo", "MemAvailable:", SIZE_MAX / 1024);
    left = smaller(left, left_of_limit(root, "Max address space", "VmSize:"));
    left = smaller(left, left_of_limit(root, "Max data size", "VmData:"));
    return smaller(left, smaller(left_in_groups(root, &GROUPS[0]), left_in_groups(root, &GROUPS[1])));
}

size_t system_free_memory(void) { return system_free_memory_under("/"); }

// The advice covers whole pages, so that a block's mapping stays in one piece and realloc can still move it.
void *system_expect_filling(void *memory, size_t bytes) {
    enum { WORTH_LARGE_PAGES = 4 << 20 };
    size_t before = (uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE);
    if (memory && bytes >= WORTH_LARGE_PAGES) madvise((char *)memory - before, before + bytes, MADV_HUGEPAGE);
    return memory;
}

void *system_aligned_alloc(size_t alignment, size_t bytes) {
    return aligned_alloc(alignment, (size_t)round_up((int64_t)bytes, (int64_t)alignment));
}

void system_aligned_free(void *memory) { free(memory); }
