// The packed ring gives back every bit, whether or not its rows are what training makes, and damage is refused.
#include "base/system/system.h"
#include "kernels/maths/random.h"
#include "tests/support/near.h"
#include "trainer/stored/replay.h"

#include <stdlib.h>

// So many rows are packed in three shares.
enum { ENVS = 7, ROWS = 20000 * ENVS, FEATURES = 8, ROW_BYTES = 4 * (3 + 2 * FEATURES) };
static const char *const PARTS[] = {"bar", "action", "reward", "accounts"};

static uint32_t draw(int64_t row, uint32_t column) { return (uint32_t)roll_dice(1, row, column, FOR_BATCHES).first; }

// One word in `wildness` is any bits at all, NaNs among them. The others are as the row before left them.
static ArrayList make_ring(uint32_t wildness) {
    static uint32_t bar[ROWS], action[ROWS], reward[ROWS], accounts[ROWS][2 * FEATURES];
    for (int64_t row = 0; row < ROWS; row++) {
        bool first = row < ENVS;
        bar[row] = first || draw(row, 100) % wildness == 0 ? draw(row, 101) : bar[row - ENVS] + 1;
        action[row] = draw(row, 102) % 8;
        reward[row] = draw(row, 103) % wildness ? 0 : draw(row, 104);
        for (uint32_t i = 0; i < 2 * FEATURES; i++) {
            uint32_t kept = i >= FEATURES ? accounts[row][i - FEATURES]
                            : first       ? 0
                                          : accounts[row - ENVS][i + FEATURES];
            accounts[row][i] = draw(row, i) % wildness ? kept : kept ^ draw(row, 50 + i) >> draw(row, 70 + i) % 32;
        }
    }
    ArrayList ring = {0};
    Error error;
    assert_int_equal(arrays_add(&ring, "env", "bar", vector_of(ARRAY_I32, ENVS), NULL, &error), 0);
    assert_int_equal(arrays_add(&ring, "replay", "bar", vector_of(ARRAY_I32, ROWS), bar, &error), 0);
    assert_int_equal(arrays_add(&ring, "replay", "action", vector_of(ARRAY_I32, ROWS), action, &error), 0);
    assert_int_equal(arrays_add(&ring, "replay", "reward", vector_of(ARRAY_F32, ROWS), reward, &error), 0);
    ArrayShape wide = matrix_of(ARRAY_F32, ROWS, 2 * (int64_t)FEATURES);
    assert_int_equal(arrays_add(&ring, "replay", "accounts", wide, accounts, &error), 0);
    return ring;
}

// From the first `words` of the packed array.
static int unpack(const Array *packed, int64_t words, ArrayList *ring) {
    Error error;
    assert_int_equal(arrays_add(ring, "env", "bar", vector_of(ARRAY_I32, ENVS), NULL, &error), 0);
    assert_int_equal(arrays_add(ring, NULL, packed->name, vector_of(ARRAY_I32, words), packed->data, &error), 0);
    return replay_unpack(ring, &error);
}

static void every_bit_comes_back(void **state) {
    (void)state;
    const uint32_t WILDNESS[] = {1, 5, 1000};
    for (int trial = 0; trial < COUNT_OF(WILDNESS); trial++) {
        ArrayList ring = make_ring(WILDNESS[trial]), back = {0};
        Array packed;
        Error error;
        assert_int_equal(replay_pack(&ring, &packed, &error), 0);
        assert_int_equal(unpack(&packed, packed.shape.extent[0], &back), 0);
        for (int part = 0; part < COUNT_OF(PARTS); part++) {
            const Array *given = arrays_find(&ring, "replay", PARTS[part]);
            assert_memory_equal(arrays_find(&back, "replay", PARTS[part])->data, given->data,
                                array_bytes(given->shape));
        }
        if (WILDNESS[trial] == 1000) assert_true(array_bytes(packed.shape) < ROWS * ROW_BYTES / 10);
        free(packed.data);
        arrays_free(&ring);
        arrays_free(&back);
    }
}

static void threads_change_no_byte(void **state) {
    (void)state;
    ArrayList ring = make_ring(5);
    Array packed[2];
    Error error;
    for (int i = 0; i < 2; i++) {
        system_set_threads(i ? 3 : 1);
        assert_int_equal(replay_pack(&ring, &packed[i], &error), 0);
    }
    assert_int_equal(packed[0].shape.extent[0], packed[1].shape.extent[0]);
    assert_memory_equal(packed[0].data, packed[1].data, array_bytes(packed[0].shape));
    for (int i = 0; i < 2; i++) free(packed[i].data);
    arrays_free(&ring);
}

static void a_ring_that_is_cut_short_is_refused(void **state) {
    (void)state;
    ArrayList ring = make_ring(5);
    Array packed;
    Error error;
    assert_int_equal(replay_pack(&ring, &packed, &error), 0);
    for (int64_t words = packed.shape.extent[0] - 1; words >= 0; words -= 1 + words / 4) {
        ArrayList back = {0};
        assert_int_equal(unpack(&packed, words, &back), STATUS_BAD_INPUT);
        arrays_free(&back);
    }
    free(packed.data);
    arrays_free(&ring);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_bit_comes_back), cmocka_unit_test(threads_change_no_byte),
                                       cmocka_unit_test(a_ring_that_is_cut_short_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
