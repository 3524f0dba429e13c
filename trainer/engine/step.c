#include "trainer/engine/step.h"

const char *const STAGE_NAMES[STAGES] = {"forward", "collect", "backward", "gradients", "update", "produce", "observe"};

static void enqueue(const Backend *backend, const World *world, Stage stage, Queue *queue) {
    if (stage == STAGE_FORWARD) backend->net->forward(queue, &world->net, PASS_ACT, PASS_LEARN);
    if (stage == STAGE_COLLECT) backend->world->collect(queue, world, false);
    if (stage == STAGE_BACKWARD) backend->net->backward(queue, &world->net);
    if (stage == STAGE_GRADIENTS) backend->net->weight_gradients(queue, &world->net);
    if (stage == STAGE_UPDATE) backend->net->update(queue, &world->net);
    if (stage == STAGE_PRODUCE) backend->produce(queue, &world->producers);
    if (stage == STAGE_OBSERVE) backend->world->observe(queue, world);
}

void enqueue_stage(Workshop *shop, Stage stage, Queue *queue) { enqueue(&shop->backend, &shop->world, stage, queue); }

// A lone run's large batch leaves no room beside its backward pass. Collecting would then wait for that pass's
// multiprocessors, and keep some from the gradients, whose every block needs its own. So it is launched behind them.
static bool is_crowded(const Net *net, const Queue *queue) {
    enum { ROWS_A_PROCESSOR = 32 };
    return net->bf16 && net->runs == 1 && net->rows[PASS_LEARN] > ROWS_A_PROCESSOR * queue->processors;
}

// The learner is the long path. The markets and the producers run beside it:
//
//   main   forward -+- backward -+- gradients - update -+- forward -+-
//   side            +- collect --+- observe ------------+- produce -+
//
// Observations read only slots that change at an epoch's end. So in the `last` step of a graph, where alone an epoch
// can end, the producers go first.
static void enqueue_step(Workshop *shop, int lane, bool first, bool last) {
    const Backend *backend = &shop->backend;
    const World *world = &shop->shares[lane];
    Device *device = &shop->device;
    Queue *main = &device->lanes[lane].main, *side = &device->lanes[lane].side;
    bool crowded = is_crowded(&world->net, main);
    enqueue(backend, world, STAGE_FORWARD, main);
    if (!first) device->ops->follow(device, main, side);
    if (!crowded) device->ops->follow(device, side, main);
    enqueue(backend, world, STAGE_BACKWARD, main);
    if (!crowded) enqueue(backend, world, STAGE_COLLECT, side);
    device->ops->follow(device, side, main);
    enqueue(backend, world, STAGE_GRADIENTS, main);
    if (crowded) enqueue(backend, world, STAGE_COLLECT, side);
    if (last) enqueue(backend, world, STAGE_PRODUCE, side);
    if (!world->net.bf16) device->ops->follow(device, side, main); // fp32 gradients read the batch's inputs
    World ahead = *world;
    ahead.uncounted = !last;
    enqueue(backend, &ahead, STAGE_OBSERVE, side);
    enqueue(backend, world, STAGE_UPDATE, main);
    device->ops->follow(device, main, side);
    if (!last) enqueue(backend, world, STAGE_PRODUCE, side);
}

// No lane waits for another until the end, so one's kernels fill the gaps and tails of another's.
void enqueue_steps(Workshop *shop, int count) {
    Device *device = &shop->device;
    for (int lane = 1; lane < shop->lanes; lane++)
        device->ops->follow(device, &device->lanes[lane].main, &device->main);
    for (int step = 1; step <= count; step++)
        for (int lane = 0; lane < shop->lanes; lane++) enqueue_step(shop, lane, step == 1, step == count);
    for (int lane = 1; lane < shop->lanes; lane++)
        device->ops->follow(device, &device->main, &device->lanes[lane].main);
}

void enqueue_start(Workshop *shop, bool fresh) {
    const Backend *backend = &shop->backend;
    const World *world = &shop->world;
    Queue *queue = &shop->device.main;
    if (backend->net->refresh) backend->net->refresh(queue, &world->net);
    backend->world->observe(queue, world);
    if (!fresh) return;
    backend->net->forward(queue, &world->net, PASS_ACT, PASS_ACT);
    backend->world->collect(queue, world, true);
    backend->world->observe(queue, world);
}

void enqueue_validation(Workshop *shop) {
    const Backend *backend = &shop->backend;
    const World *world = &shop->world;
    Queue *queue = &shop->device.main;
    backend->world->trade_segments(queue, world, true);
    for (int bar = 0; bar < world->segment_bars; bar += world->bars_a_pass) {
        backend->net->forward(queue, &world->net, PASS_VALIDATE, PASS_VALIDATE);
        backend->world->trade_segments(queue, world, false);
    }
    backend->world->judge(queue, world);
}
