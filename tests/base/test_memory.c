// Free memory is the least that any limit leaves, as a made-up proc and sys tell it.
#include "base/system/system.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
    const char *name, *text;
} File;

static size_t free_given(const File *files, int count) {
    char root[] = "/tmp/memory-XXXXXX", path[PATH_BYTES];
    Error error;
    assert_non_null(mkdtemp(root));
    for (int i = 0; i < count; i++) {
        assert_int_equal(system_join(path, root, files[i].name, &error), 0);
        char *slash = strrchr(path, '/');
        *slash = 0;
        assert_int_equal(system_make_folders(path, &error), 0);
        *slash = '/';
        assert_int_equal(system_replace_file(path, files[i].text, strlen(files[i].text), &error), 0);
    }
    size_t bytes = system_free_memory_under(root);
    for (int i = 0; i < count; i++) {
        assert_int_equal(system_join(path, root, files[i].name, &error), 0);
        while (strlen(path) >= strlen(root) && !remove(path)) *strrchr(path, '/') = 0;
    }
    return bytes;
}

#define FREE_GIVEN(...) free_given((File[]){__VA_ARGS__}, COUNT_OF(((File[]){__VA_ARGS__})))
#define MACHINE                                                                                                        \
    { "proc/meminfo", "MemTotal: 4000 kB\nMemAvailable:   1000 kB\n" }

static void without_limits_it_is_the_machine_s(void **state) {
    (void)state;
    assert_int_equal(FREE_GIVEN(MACHINE, {"proc/self/limits", "Max address space   unlimited  unlimited  bytes\n"},
                                {"sys/fs/cgroup/memory.max", "max\n"}, {"sys/fs/cgroup/memory.current", "500\n"}),
                     1024000);
}

static void a_container_s_use_counts_but_not_its_cache(void **state) {
    (void)state;
    assert_int_equal(FREE_GIVEN(MACHINE, {"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "9000\n"},
                                {"sys/fs/cgroup/memory.current", "8000\n"},
                                {"sys/fs/cgroup/memory.stat", "file 5000\ninactive_file 3000\nactive_file 200\n"}),
                     4200);
    assert_int_equal(
        FREE_GIVEN(MACHINE, {"sys/fs/cgroup/memory.max", "9000\n"}, {"sys/fs/cgroup/memory.current", "9001\n"}), 0);
}

static void a_group_above_the_process_s_own_may_set_the_limit(void **state) {
    (void)state;
    assert_int_equal(
        FREE_GIVEN(MACHINE, {"proc/self/cgroup", "0::/job/task\n"}, {"sys/fs/cgroup/job/task/memory.max", "max\n"},
                   {"sys/fs/cgroup/job/memory.max", "700\n"}, {"sys/fs/cgroup/job/memory.current", "100\n"}),
        600);
    assert_int_equal(FREE_GIVEN(MACHINE, {"proc/self/cgroup", "5:cpu:/other\n4:memory:/job/task\n0::/\n"},
                                {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "700\n"},
                                {"sys/fs/cgroup/memory/job/memory.usage_in_bytes", "400\n"},
                                {"sys/fs/cgroup/memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 50\n"}),
                     350);
}

static void ulimit_counts_what_is_mapped(void **state) {
    (void)state;
    File status = {"proc/self/status", "VmSize:\t  3 kB\nVmData:\t  1 kB\n"};
    assert_int_equal(FREE_GIVEN(MACHINE, status, {"proc/self/limits", "Max address space  5000  9000  bytes\n"}), 1928);
    assert_int_equal(FREE_GIVEN(MACHINE, status, {"proc/self/limits", "Max data size  5000  9000  bytes\n"}), 3976);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_limits_it_is_the_machine_s),
        cmocka_unit_test(a_container_s_use_counts_but_not_its_cache),
        cmocka_unit_test(a_group_above_the_process_s_own_may_set_the_limit),
        cmocka_unit_test(ulimit_counts_what_is_mapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
