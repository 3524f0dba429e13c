#include "trainer/engine/step.h"

const char *const STAGE_NAMES[STAGES] = {"forward", "collect", "backward", "gradients", "update", "produce", "observe"};

void enqueue_stage(Workshop *shop, Stage stage, Queue *queue) {
    const Backend *backend = &shop->backend;
    const World *world = &shop->world;
    if (stage == STAGE_FORWARD) backend->net->forward(queue, &world->net, PASS_ACT, PASS_LEARN);
    if (stage == STAGE_COLLECT) backend->world->collect(queue, world, false);
    if (stage == STAGE_BACKWARD) backend->net->backward(queue, &world->net);
    if (stage == STAGE_GRADIENTS) backend->net->weight_gradients(queue, &world->net);
    if (stage == STAGE_UPDATE) backend->net->update(queue, &world->net);
    if (stage == STAGE_PRODUCE) backend->produce(queue, &world->producers);
    if (stage == STAGE_OBSERVE) backend->world->observe(queue, world);
}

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
void enqueue_step(Workshop *shop, bool last) {
    Device *device = &shop->device;
    Queue *main = &device->main, *side = &device->side;
    bool crowded = is_crowded(&shop->world.net, main);
    enqueue_stage(shop, STAGE_FORWARD, main);
    if (shop->producing) device->ops->follow(device, main, side);
    if (!crowded) device->ops->follow(device, side, main);
    enqueue_stage(shop, STAGE_BACKWARD, main);
    if (!crowded) enqueue_stage(shop, STAGE_COLLECT, side);
    device->ops->follow(device, side, main);
    enqueue_stage(shop, STAGE_GRADIENTS, main);
    if (crowded) enqueue_stage(shop, STAGE_COLLECT, side);
    if (last) enqueue_stage(shop, STAGE_PRODUCE, side);
    if (!shop->world.net.bf16) device->ops->follow(device, side, main); // fp32 gradients read the batch's inputs
    World world = shop->world;
    world.uncounted = !last;
    shop->backend.world->observe(side, &world);
    enqueue_stage(shop, STAGE_UPDATE, main);
    device->ops->follow(device, main, side);
    if (!last) enqueue_stage(shop, STAGE_PRODUCE, side);
    shop->producing = !last;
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
    for (int bar = 0; bar < world->segment_bars; bar++) {
        backend->net->forward(queue, &world->net, PASS_VALIDATE, PASS_VALIDATE);
        backend->world->trade_segments(queue, world, false);
    }
    backend->world->judge(queue, world);
}
