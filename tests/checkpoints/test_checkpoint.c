// Checkpoints give back what they were given, and damage of any kind is refused rather than misread.
#include "base/system/system.h"
#include "checkpoints/checkpoint.h"
#include "kernels/maths/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

static char folder[] = "/tmp/checkpoint-XXXXXX", path[PATH_BYTES];
static Error error;

static void add_noise(ArrayList *list, const char *name, ArrayShape shape) {
    assert_int_equal(arrays_add(list, NULL, name, shape, NULL, &error), 0);
    unsigned char *bytes = list->items[list->count - 1].data;
    for (size_t i = 0; i < array_bytes(shape); i++)
        bytes[i] = (unsigned char)roll_dice(1, (int64_t)i, list->count, FOR_CHECKS).first;
}

static ArrayList sample(int64_t rows) {
    ArrayList list = {0};
    add_noise(&list, "weights/encoder.w", matrix_of(ARRAY_F32, rows, 33));
    add_noise(&list, "weights/encoder.b", vector_of(ARRAY_F32, 33));
    add_noise(&list, "best/isv/dd_floor", scalar_of(ARRAY_F64));
    add_noise(&list, "step", scalar_of(ARRAY_I64));
    add_noise(&list, "replay/bar", vector_of(ARRAY_I32, 7));
    add_noise(&list, "trace/none", matrix_of(ARRAY_F64, 0, 5));
    add_noise(&list, "trace/blank", vector_of(ARRAY_TEXT, 0));
    assert_int_equal(arrays_add(&list, NULL, "settings", vector_of(ARRAY_TEXT, 7), "a = µs", &error), 0);
    return list;
}

static void assert_same(const ArrayList *got, const ArrayList *wanted) {
    assert_int_equal(got->count, wanted->count);
    for (int i = 0; i < wanted->count; i++) {
        const Array *array = &wanted->items[i];
        const void *data = NULL;
        assert_int_equal(arrays_view(got, NULL, array->name, array->shape, &data, &error), 0);
        assert_memory_equal(data, array->data, array_bytes(array->shape) + 1);
    }
}

static void assert_file_holds(const char *file, const ArrayList *wanted) {
    ArrayList got = {0};
    if (checkpoint_read(file, "last", &got, &error)) fail_msg("%s", error.text);
    assert_same(&got, wanted);
    arrays_free(&got);
}

static void assert_refused(const char *file, const char *kind, const char *cause) {
    ArrayList got = {0};
    assert_int_equal(checkpoint_read(file, kind, &got, &error), STATUS_BAD_INPUT);
    if (!strstr(error.text, cause) || !strstr(error.text, file)) fail_msg("no '%s' in: %s", cause, error.text);
    assert_null(got.items);
}

static char *written_bytes(const ArrayList *list, size_t *size) {
    char *bytes = NULL;
    if (checkpoint_write(path, "last", list, &error)) fail_msg("%s", error.text);
    assert_int_equal(system_read_file(path, SIZE_MAX, &bytes, size, &error), 0);
    return bytes;
}

static void overwrite(const char *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
}

static void arrays_come_back_and_can_be_peeked_at(void **state) {
    (void)state;
    ArrayList list = sample(10007), weights = {0}; // three chunks, the last ragged
    assert_int_equal(checkpoint_write(path, "last", &list, &error), 0);
    assert_file_holds(path, &list);
    assert_int_equal(checkpoint_peek(path, NULL, "weights/", &weights, NULL, &error), 0);
    assert_int_equal(weights.count, 2);
    assert_true(checkpoint_hash(&weights, "") == checkpoint_hash(&list, "weights/"));
    assert_true(checkpoint_hash(&weights, "") != checkpoint_hash(&list, ""));
    arrays_free(&weights);
    arrays_free(&list);
}

static void equal_lists_give_equal_files_at_any_time(void **state) {
    (void)state;
    ArrayList list = sample(5);
    size_t first_size = 0, second_size = 0;
    char *first = written_bytes(&list, &first_size);
    system_sleep(1.05); // HDF5's times are whole seconds
    char *second = written_bytes(&list, &second_size);
    assert_int_equal(first_size, second_size);
    assert_memory_equal(first, second, first_size);
    free(first);
    free(second);
    arrays_free(&list);
}

static void wrong_files_are_refused_with_the_cause(void **state) {
    (void)state;
    ArrayList list = sample(5);
    assert_int_equal(checkpoint_write(path, "last", &list, &error), 0);
    assert_refused(path, "best", "of the kind 'last'");
    overwrite("time,open\n", 10);
    assert_refused(path, "last", "not an HDF5 file");
    assert_refused(folder, "last", "directory");
    unlink(path);
    assert_refused(path, "last", "No such file");
    arrays_free(&list);
}

// Where a file ends depends on how many groups and arrays it has.
static void a_cut_of_any_length_is_refused(void **state) {
    (void)state;
    ArrayList list = sample(5);
    for (int added = 0; added <= 12; added++) {
        size_t size = 0;
        free(written_bytes(&list, &size));
        for (size_t kept = size; kept > 0;) {
            kept -= 1 + least((int64_t)(size - kept), (int64_t)kept) / 2; // in small steps at both ends
            assert_int_equal(truncate(path, (off_t)kept), 0);
            assert_refused(path, "last", "truncated");
        }
        char name[32];
        snprintf(name, sizeof name, "group%d/array%d", added % 3, added);
        add_noise(&list, name, added % 2 ? scalar_of(ARRAY_F64) : vector_of(ARRAY_F32, 9));
    }
    arrays_free(&list);
}

// Some bytes are padding, so a damaged file may also read as the whole one.
static void damage_is_never_misread(void **state) {
    (void)state;
    ArrayList list = sample(5);
    size_t size = 0;
    char *bytes = written_bytes(&list, &size), *damaged = test_malloc(size);
    int trials = 1500, refused = 0;
    for (int trial = 0; trial < trials; trial++) {
        Dice dice = roll_dice(2, trial, 0, FOR_CHECKS);
        int64_t at = index_below(dice.first, (int64_t)size);
        memcpy(damaged, bytes, size);
        if (trial % 3)
            damaged[at] = (char)(damaged[at] ^ (1 << index_below(dice.second, 8)));
        else
            memset(damaged + at, trial % 2 ? 0 : 255, least(1 + index_below(dice.second, 512), (int64_t)size - at));
        overwrite(damaged, size);
        ArrayList got = {0};
        int status = checkpoint_read(path, "last", &got, &error);
        if (status)
            assert_int_equal(status, STATUS_BAD_INPUT);
        else
            assert_same(&got, &list);
        refused += status != 0;
        arrays_free(&got);
    }
    assert_true(refused > trials / 4);
    test_free(damaged);
    free(bytes);
    arrays_free(&list);
}

static void a_failed_write_keeps_the_old_file(void **state) {
    (void)state;
    ArrayList small = sample(5), large = sample(5000);
    assert_int_equal(checkpoint_write(path, "last", &small, &error), 0);
    struct rlimit before, limit;
    getrlimit(RLIMIT_FSIZE, &before);
    limit = before;
    limit.rlim_cur = 100000;
    system_catch_signals();
    setrlimit(RLIMIT_FSIZE, &limit);
    int status = checkpoint_write(path, "last", &large, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(status, STATUS_FAILED);
    assert_non_null(strstr(error.text, "last.h5: File too large"));
    assert_file_holds(path, &small);
    arrays_free(&small);
    arrays_free(&large);
}

typedef struct {
    ArrayList list;
    bool same[8];
} Crowd;

static void write_and_read(void *context, int index) {
    Crowd *crowd = context;
    char own[PATH_BYTES];
    ArrayList got = {0};
    Error unused;
    snprintf(own, sizeof own, "%s/%d.h5", folder, index);
    crowd->same[index] = !checkpoint_write(own, "last", &crowd->list, &unused) &&
                         !checkpoint_read(own, "last", &got, &unused) &&
                         checkpoint_hash(&got, "") == checkpoint_hash(&crowd->list, "");
    arrays_free(&got);
    unlink(own);
}

static void threads_may_write_and_read_at_once(void **state) {
    (void)state;
    Crowd crowd = {.list = sample(5000)};
    system_parallel(COUNT_OF(crowd.same), 4, write_and_read, &crowd);
    for (int i = 0; i < COUNT_OF(crowd.same); i++) assert_true(crowd.same[i]);
    arrays_free(&crowd.list);
}

static int make_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || system_join(path, folder, "last.h5", &error);
}

// Fails where a temporary file was left behind.
static int remove_folder(void **state) {
    (void)state;
    unlink(path);
    return rmdir(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_come_back_and_can_be_peeked_at),
        cmocka_unit_test(equal_lists_give_equal_files_at_any_time),
        cmocka_unit_test(wrong_files_are_refused_with_the_cause),
        cmocka_unit_test(a_cut_of_any_length_is_refused),
        cmocka_unit_test(damage_is_never_misread),
        cmocka_unit_test(a_failed_write_keeps_the_old_file),
        cmocka_unit_test(threads_may_write_and_read_at_once),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
