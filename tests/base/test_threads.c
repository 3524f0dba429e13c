// Loops over threads.
#include "base/system/system.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TASKS = 8, FIRST_FAILURE = 2 };

// The first to fail is the last to say so.
static int fail_from_the_third(void *done, int index, Error *error) {
    ((bool *)done)[index] = true;
    if (index < FIRST_FAILURE) return STATUS_OK;
    if (index > FIRST_FAILURE) return FAIL(error, "task %d", index);
    system_sleep(0.01);
    return REFUSE(error, "task %d", index);
}

static void the_lowest_failure_is_reported_on_any_count_of_threads(void **state) {
    (void)state;
    system_set_threads(4);
    for (int threads = 1; threads <= 4; threads++) {
        bool done[TASKS] = {false};
        Error error = {"untouched"};
        assert_int_equal(system_try_parallel(FIRST_FAILURE, threads, fail_from_the_third, done, &error), STATUS_OK);
        assert_string_equal(error.text, "untouched");
        assert_int_equal(system_try_parallel(TASKS, threads, fail_from_the_third, done, &error), STATUS_BAD_INPUT);
        assert_string_equal(error.text, "task 2");
        for (int i = 0; i < TASKS; i++) assert_true(done[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lowest_failure_is_reported_on_any_count_of_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
