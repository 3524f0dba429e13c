#include "env/world/world.h"

#include "env/world/collect.h"

int64_t world_replay_rows(const World *world) { return world->replay_steps * world->producers.envs; }

void world_plan(World *world, Arena *arena) {
    int envs = world->producers.envs;
#define X(type, array_type, name)                                                                                      \
    arena_add(arena, "env/" #name, BUFFER_STATE, vector_of(array_type, envs), &world->accounts.name);
    ACCOUNT_FIELDS(X)
#undef X
    arena_add(arena, "env/bar", BUFFER_STATE, vector_of(ARRAY_I32, envs), &world->bar);
    if (!world->sizes)
        arena_add(arena, "replay/rows", BUFFER_PACKED, BYTES_OF(ReplayRow, world_replay_rows(world)), &world->replay);
    arena_add(arena, "state/best_epoch", BUFFER_STATE, scalar_of(ARRAY_I64), &world->best_epoch);
    arena_add(arena, "state/best_figures", BUFFER_STATE, vector_of(ARRAY_F64, 2), &world->best_figures);
    arena_add(arena, "state/champion", BUFFER_STATE, vector_of(ARRAY_F64, 2), &world->champion);
    arena_add(arena, "members", BUFFER_DERIVED, BYTES_OF(Member, world->member_count), &world->members);
    arena_add(arena, "best/isv", BUFFER_PACKED, BYTES_OF(Isv, 1), &world->best_isv);
    arena_add(arena, "spec", BUFFER_DERIVED, BYTES_OF(RunSpec, 1), &world->spec);
    arena_add(arena, "seen", BUFFER_SCRATCH, matrix_of(ARRAY_F32, envs, ACCOUNT_FEATURES), &world->seen);
    arena_add(arena, "segments", BUFFER_SCRATCH, BYTES_OF(Segment, world->segment_count), &world->segments);
}

void world_connect(World *world, size_t stride) {
    Producers *producers = &world->producers;
    world->stride = world->net.stride = producers->stride = stride;
    world->net.settings = &world->spec->optimiser;
    producers->settings = &world->spec->isv;
    producers->wins = world->accounts.wins;
    producers->losses = world->accounts.losses;
    producers->sum_wins = world->accounts.sum_wins;
    producers->sum_losses = world->accounts.sum_losses;
    producers->deepest = world->accounts.deepest;
    producers->loss_sums = world->net.losses;
    producers->loss_count = world->net.loss_count;
    producers->input_squares = world->net.input_squares;
    producers->orders = world->net.orders;
}

// A column with the same 8 bytes for every env.
static int add_column(ArrayList *arrays, const char *name, ArrayShape shape, const void *value, Error *error) {
    TRY(arrays_add(arrays, "env", name, shape, NULL, error));
    char *column = arrays->items[arrays->count - 1].data;
    for (int64_t env = 0; env < shape.extent[0]; env++) memcpy(column + 8 * env, value, 8);
    return STATUS_OK;
}

int world_begin(const World *world, const RunSpec *spec, const int32_t *choices, ArrayList *arrays, Error *error) {
    int envs = world->producers.envs;
    const Rules *rules = &spec->members->rules; // all members start with the same capital, and have equal episodes
    Account fresh = account_open(rules);
#define X(type, array_type, name) TRY(add_column(arrays, #name, vector_of(array_type, envs), &fresh.name, error));
    ACCOUNT_FIELDS(X)
#undef X
    TRY(arrays_add(arrays, "env", "bar", vector_of(ARRAY_I32, envs), NULL, error));
    int32_t *bar = arrays_find(arrays, "env", "bar")->data;
    int64_t *age = arrays_find(arrays, "env", "age")->data;
    for (int env = 0; env < envs; env++) { // ages are spread, so that episodes do not all end together
        Dice dice = episode_dice(spec, 0, env);
        bar[env] = first_bar(spec, choices, dice);
        age[env] = index_below(dice.second, rules->episode_bars);
    }
    const Orders orders[2] = {first_orders(&spec->isv), first_orders(&spec->isv)};
    return arrays_add(arrays, "state", "orders", matrix_of(ARRAY_F32, 2, ORDERS_FLOATS), orders, error);
}

// Members lie in the order of their bars. A choice may come before its member's range, where it is filled within it.
static bool is_choice(const RunSpec *spec, int32_t bar) {
    const Member *member =
        spec->members + find_member(spec->members, spec->member_count, offsetof(Member, train.begin), (int64_t)bar + 1);
    return bar >= most(member->train.begin - 1, 0) && bar < member->train.end - 1;
}

static bool is_action(const RunSpec *spec, int32_t action) {
    (void)spec;
    return action >= 0 && action < 2 * ACTIONS;
}

static int check_indices(const RunSpec *spec, const ArrayList *arrays, const char *name, int64_t size, int64_t written,
                         bool (*allowed)(const RunSpec *, int32_t), Error *error) {
    const void *data = NULL;
    TRY(arrays_view(arrays, NULL, name, vector_of(ARRAY_I32, size), &data, error));
    const int32_t *index = data;
    for (int64_t i = 0; i < written; i++)
        if (!allowed(spec, index[i]))
            return REFUSE(error, "the array %s holds %d at %lld, outside what training can reach", name, index[i],
                          (long long)i);
    return STATUS_OK;
}

int world_check(const World *world, const RunSpec *spec, int64_t step, const ArrayList *arrays, Error *error) {
    int envs = world->producers.envs;
    int64_t rows = world_replay_rows(world), written = least(step + 1, world->replay_steps) * envs;
    TRY(check_indices(spec, arrays, "env/bar", envs, envs, is_choice, error));
    if (world->sizes) return STATUS_OK;
    TRY(check_indices(spec, arrays, "replay/bar", rows, written, is_choice, error));
    return check_indices(spec, arrays, "replay/action", rows, written, is_action, error);
}
