// An env's row mostly follows from its row before: the bar is the next one, the account starts as the last step left
// it, and few of its features move. So only what a guess gets wrong is stored. The guesses are part of the file format.
//
//   the ring    the number of rows, in 8 bytes; then the rows, in the ring's order; then zeros
//   a row       a head of 3 bytes: the action (3 bits), a break (1 bit), and 2 bits for the size of each miss
//               after a break, where the row does not follow from the one before: its bar and its account before
//               the misses of its account after and of its reward: the low 0, 2, 3 or 4 bytes of value XOR guess
//
// Floats are handled as their bits, and numbers are little-endian, as on every machine that the program supports.
#include "trainer/stored/replay.h"

#include "base/system/system.h"
#include "env/world/replay_row.h"

#include <stdlib.h>
#include <string.h>

enum { FEATURES = 8, REWARD = FEATURES, MISSES, ACTION_CODES = 8, BREAK_BIT = 8, FIRST_SIZE_BIT = 4 };
enum { HEAD_BYTES = 3, WORD_BYTES = 4, BREAK_BYTES = WORD_BYTES * (1 + FEATURES), SLACK_BYTES = 8 };
enum { MOST_ROW_BYTES = HEAD_BYTES + BREAK_BYTES + WORD_BYTES * MISSES };
enum { FEE_MEMORY = 1 << 20, HELD_BITS = 14 };
_Static_assert((int)ACCOUNT_FEATURES == FEATURES, "other features need another format");

static const uint8_t MISS_BYTES[] = {0, 2, 3, 4};
static const uint32_t MISS_MASKS[] = {0, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF};

typedef struct {
    uint32_t before[FEATURES], after[FEATURES];
} AccountBits;

typedef struct {
    int64_t rows, envs;
    uint32_t *bar, *action, *reward; // [rows]
    AccountBits *accounts;           // [rows]
} Ring;

// What the rows so far have shown.
typedef struct {
    uint32_t fee[FEE_MEMORY]; // by bar; 0 where it has not been met
    struct {
        uint32_t log_held, deficit;
    } held[1 << HELD_BITS];        // after a step, by the action and the account before
    uint32_t reward[ACTION_CODES]; // the latest of a flat account, by action
} Hindsight;

static uint32_t held_key(const uint32_t *before, uint32_t action) {
    uint32_t side = (before[ACCOUNT_LONG] != 0) + 2U * (before[ACCOUNT_SHORT] != 0);
    return ((before[ACCOUNT_LOG_HELD] ^ (action + ACTION_CODES * side) << 27U) * 0x9E3779B1U) >> (32U - HELD_BITS);
}

static void guess_row(const Hindsight *seen, const Ring *ring, int64_t row, uint32_t guess[MISSES]) {
    const uint32_t *before = ring->accounts[row].before;
    uint32_t fee = seen->fee[ring->bar[row] % FEE_MEMORY], key = held_key(before, ring->action[row]);
    memcpy(guess, before, FEATURES * sizeof *guess);
    guess[ACCOUNT_FEE] = fee ? fee : before[ACCOUNT_FEE];
    guess[ACCOUNT_LOG_HELD] = seen->held[key].log_held;
    guess[ACCOUNT_HOLD_DEFICIT] = seen->held[key].deficit;
    guess[REWARD] = seen->reward[ring->action[row]];
}

static void learn_row(Hindsight *seen, const Ring *ring, int64_t row) {
    const uint32_t *before = ring->accounts[row].before, *after = ring->accounts[row].after;
    uint32_t key = held_key(before, ring->action[row]);
    seen->fee[ring->bar[row] % FEE_MEMORY] = after[ACCOUNT_FEE];
    seen->held[key].log_held = after[ACCOUNT_LOG_HELD];
    seen->held[key].deficit = after[ACCOUNT_HOLD_DEFICIT];
    if (!(before[ACCOUNT_LONG] | before[ACCOUNT_SHORT] | after[ACCOUNT_LONG] | after[ACCOUNT_SHORT]))
        seen->reward[ring->action[row]] = ring->reward[row];
}

// A row that was never written is all zeros, and so is the one after it.
static uint32_t following_bar(const Ring *ring, int64_t row) {
    uint32_t bar = ring->bar[row - ring->envs];
    return bar + (bar != 0);
}

static bool follows(const Ring *ring, int64_t row) {
    return row >= ring->envs && ring->bar[row] == following_bar(ring, row) &&
           !memcmp(ring->accounts[row].before, ring->accounts[row - ring->envs].after, sizeof ring->accounts->after);
}

// Returns the row's end. It may write a few bytes beyond, but within MOST_ROW_BYTES.
static uint8_t *pack_row(const Hindsight *seen, const Ring *ring, int64_t row, uint8_t *start) {
    uint8_t *at = start + HEAD_BYTES;
    uint32_t head = ring->action[row], guess[MISSES];
    if (!follows(ring, row)) {
        head |= BREAK_BIT;
        memcpy(at, &ring->bar[row], WORD_BYTES);
        memcpy(at + WORD_BYTES, ring->accounts[row].before, BREAK_BYTES - WORD_BYTES);
        at += BREAK_BYTES;
    }
    guess_row(seen, ring, row, guess);
    for (unsigned i = 0; i < MISSES; i++) {
        uint32_t miss = guess[i] ^ (i == REWARD ? ring->reward[row] : ring->accounts[row].after[i]);
        uint32_t size = (miss > MISS_MASKS[0]) + (miss > MISS_MASKS[1]) + (miss > MISS_MASKS[2]);
        head |= size << (FIRST_SIZE_BIT + 2 * i);
        memcpy(at, &miss, WORD_BYTES);
        at += MISS_BYTES[size];
    }
    memcpy(start, &head, HEAD_BYTES);
    return at;
}

// Returns the row's end, or NULL where it is no row. MOST_ROW_BYTES from `at` must be readable.
static const uint8_t *unpack_row(const Hindsight *seen, const Ring *ring, int64_t row, const uint8_t *at) {
    uint32_t head = 0, guess[MISSES];
    memcpy(&head, at, HEAD_BYTES);
    at += HEAD_BYTES;
    ring->action[row] = head % ACTION_CODES;
    if (head & BREAK_BIT) {
        memcpy(&ring->bar[row], at, WORD_BYTES);
        memcpy(ring->accounts[row].before, at + WORD_BYTES, BREAK_BYTES - WORD_BYTES);
        at += BREAK_BYTES;
    } else {
        if (row < ring->envs) return NULL;
        ring->bar[row] = following_bar(ring, row);
        memcpy(ring->accounts[row].before, ring->accounts[row - ring->envs].after, sizeof ring->accounts->after);
    }
    guess_row(seen, ring, row, guess);
    for (unsigned i = 0; i < MISSES; i++) {
        uint32_t miss = 0, size = head >> (FIRST_SIZE_BIT + 2 * i) & 3U;
        memcpy(&miss, at, WORD_BYTES);
        at += MISS_BYTES[size];
        *(i == REWARD ? &ring->reward[row] : &ring->accounts[row].after[i]) = guess[i] ^ (miss & MISS_MASKS[size]);
    }
    return at;
}

// With `adding`, the four arrays are first added as zeros.
static int find_ring(ArrayList *arrays, int64_t rows, bool adding, Ring *ring, Error *error) {
    const Array *envs = arrays_find(arrays, "env", "bar");
    if (!envs || envs->shape.extent[0] < 1) return REFUSE(error, "the array env/bar is missing");
    ReplayColumns columns;
    TRY(replay_columns(arrays, rows, adding, &columns, error));
    *ring = (Ring){rows,
                   envs->shape.extent[0],
                   (uint32_t *)columns.bar,
                   (uint32_t *)columns.action,
                   (uint32_t *)columns.reward,
                   (AccountBits *)columns.accounts};
    return STATUS_OK;
}

// To learn from a row is far quicker than to pack it. So each thread packs a share of the ring, once it has learned
// from all the rows before that, and the bytes are those of a single pass.
enum { MOST_SHARES = 4, ROWS_WORTH_A_SHARE = 1 << 16 };

typedef struct {
    Ring ring;
    int shares;
    uint8_t *starts[MOST_SHARES], *ends[MOST_SHARES];
} Packing;

static Range share_of(const Packing *packing, int share) {
    return (Range){packing->ring.rows * share / packing->shares, packing->ring.rows * (share + 1) / packing->shares};
}

static int pack_share(void *context, int share, Error *error) {
    Packing *packing = context;
    const Ring ring = packing->ring;
    Range own = share_of(packing, share);
    Hindsight *seen = calloc(1, sizeof *seen);
    if (!seen) return FAIL(error, "out of memory");
    uint8_t *at = packing->starts[share];
    int64_t row = 0;
    for (; row < own.end && ring.action[row] < ACTION_CODES; row++) {
        if (row >= own.begin) at = pack_row(seen, &ring, row, at);
        learn_row(seen, &ring, row);
    }
    packing->ends[share] = at;
    free(seen);
    return row == own.end ? STATUS_OK : FAIL(error, "replay/action holds %u", ring.action[row]);
}

int replay_pack(const ArrayList *arrays, Array *packed, Error *error) {
    Packing packing;
    ArrayList unchanged = *arrays;
    int64_t rows = arrays_find(arrays, "replay", "bar")->shape.extent[0];
    TRY(find_ring(&unchanged, rows, false, &packing.ring, error));
    packing.shares = (int)least(least(divide_up(rows, ROWS_WORTH_A_SHARE), system_threads()), MOST_SHARES);
    // Pages that are never written cost nothing.
    size_t room = sizeof rows + (size_t)(rows + 1) * MOST_ROW_BYTES + SLACK_BYTES;
    uint8_t *start = system_expect_filling(malloc(room), room);
    if (!start) return FAIL(error, "out of memory");
    *packed = (Array){.name = PACKED_REPLAY, .data = start};
    memcpy(start, &rows, sizeof rows);
    for (int share = 0; share < packing.shares; share++)
        packing.starts[share] = start + sizeof rows + share_of(&packing, share).begin * MOST_ROW_BYTES;
    TRY(system_try_parallel(packing.shares, packing.shares, pack_share, &packing, error));
    uint8_t *at = start + sizeof rows;
    for (int share = 0; share < packing.shares; share++) {
        size_t bytes = (size_t)(packing.ends[share] - packing.starts[share]);
        memmove(at, packing.starts[share], bytes);
        at += bytes;
    }
    memset(at, 0, MOST_ROW_BYTES + SLACK_BYTES);
    packed->shape = vector_of(ARRAY_I32, divide_up(at - start + MOST_ROW_BYTES, WORD_BYTES));
    return STATUS_OK;
}

static int corrupted(Error *error) { return REFUSE(error, "the file is corrupted (" PACKED_REPLAY " is no ring)"); }

int replay_unpack(ArrayList *arrays, Error *error) {
    const Array *packed = arrays_find(arrays, NULL, PACKED_REPLAY);
    int64_t rows = 0, bytes = (int64_t)array_bytes(packed->shape);
    if (bytes < (int64_t)sizeof rows + MOST_ROW_BYTES) return corrupted(error);
    const uint8_t *at = packed->data, *end = at + bytes - MOST_ROW_BYTES;
    memcpy(&rows, at, sizeof rows);
    at += sizeof rows;
    if (rows < 1 || rows > bytes / HEAD_BYTES) return corrupted(error);
    Ring ring;
    TRY(find_ring(arrays, rows, true, &ring, error));
    Hindsight *seen = calloc(1, sizeof *seen);
    if (!seen) return FAIL(error, "out of memory");
    for (int64_t row = 0; row < rows && at; row++) {
        at = at < end ? unpack_row(seen, &ring, row, at) : NULL;
        learn_row(seen, &ring, row);
    }
    free(seen);
    return at && at <= end && end - at < WORD_BYTES ? STATUS_OK : corrupted(error);
}
