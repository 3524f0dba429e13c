#include "trainer/step.h"
#include <stdlib.h>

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
    bool split = getenv("X_SPLIT");
    if (split) {
        shop->backend.net->forward(main, &shop->world.net, PASS_ACT, PASS_ACT);
        if (shop->producing) device->ops->follow(device, main, side);
        device->ops->follow(device, side, main);
        shop->backend.net->forward(main, &shop->world.net, PASS_NEXT, PASS_LEARN);
        enqueue_stage(shop, STAGE_COLLECT, side);
    } else
    enqueue_stage(shop, STAGE_FORWARD, main);
    if (shop->producing && !split) device->ops->follow(device, main, side);
    bool crowded = getenv("X_LATE");
    if (!crowded && !split) device->ops->follow(device, side, main);
    enqueue_stage(shop, STAGE_BACKWARD, main);
    if (!crowded && !split) enqueue_stage(shop, STAGE_COLLECT, side);
    bool later = crowded && atoi(getenv("X_LATE")) == 2;
    if (!later) device->ops->follow(device, side, main);
    enqueue_stage(shop, STAGE_GRADIENTS, main);
    if (later) device->ops->follow(device, side, main);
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
    backend->net->refresh(queue, &world->net);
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
    for (int bar = 0; bar < SEGMENT_BARS; bar++) {
        backend->net->forward(queue, &world->net, PASS_VALIDATE, PASS_VALIDATE);
        backend->world->trade_segments(queue, world, false);
    }
    backend->world->judge(queue, world);
}
