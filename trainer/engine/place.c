// Chooses the device, the precision and the kernels.
#include "base/system/system.h"
#include "kernels/fp32/cpu.h"
#include "trainer/engine/parts.h"

#include <stdio.h>
#include <stdlib.h>

#ifndef TRAINER_HAS_CUDA
int cuda_count(int *count, Error *error) {
    *count = 0;
    return FAIL(error, "this trainer was built without CUDA");
}

int cuda_describe(int index, Card *card, Error *error) {
    (void)card;
    return cuda_count(&index, error);
}
#endif

Backend backend_for(const Placement *placement) {
#ifdef TRAINER_HAS_CUDA
    if (placement->gpu >= 0) {
        const NetStages *bf16 = placement->hopper ? &HOPPER_BF16_NET : &CUDA_BF16_NET;
        return (Backend){&CUDA_DEVICE, placement->precision == PRECISION_BF16 ? bf16 : &CUDA_FP32_NET, &CUDA_WORLD,
                         produce_on_cuda};
    }
#endif
    (void)placement;
    return (Backend){&CPU_DEVICE, &CPU_NET, &CPU_WORLD, produce_on_cpu};
}

static int find_card(int index, Card *card, Error *error) {
    int count = 0;
    TRY(cuda_count(&count, error));
    if (index >= count)
        return FAIL(error, "there is no cuda:%d; this machine shows %d GPU%s", index, count, count == 1 ? "" : "s");
    return cuda_describe(index, card, error);
}

// Why bf16 cannot be had, or NULL.
static const char *bf16_obstacle(const Card *card, NetShape net) {
    if (!card) return "the CPU has no bf16 path";
    if (card->major < 8) return "this card has no bf16 tensor cores";
    if (card->code < 80) return "this build has no bf16 machine code for this card";
    if (!frame_width(net)) return "the tensor-core kernels take widths up to 512, and 256 for aux_h2 and aux_head";
    return NULL;
}

static int choose_precision(Placement *placement, const Card *card, Precision wanted, NetShape net, Error *error) {
    const char *obstacle = bf16_obstacle(card, net), *kernels = getenv("TRAINER_KERNELS");
    if (wanted == PRECISION_BF16 && obstacle)
        return REFUSE(error, "run.precision is bf16, but %s; set it to fp32 or auto", obstacle);
    placement->precision = wanted == PRECISION_FP32 || obstacle ? PRECISION_FP32 : PRECISION_BF16;
    placement->hopper = card && card->has_wgmma && !(kernels && !strcmp(kernels, "portable"));
    size_t used = strlen(placement->why);
    if (wanted == PRECISION_AUTO && card)
        snprintf(placement->why + used, sizeof placement->why - used, "%s%s, since %s", used ? "; " : "",
                 obstacle ? "fp32" : "bf16", obstacle ? obstacle : "the card has tensor cores for it");
    return STATUS_OK;
}

int engine_place(Placement *placement, const char *device, Precision precision, int threads, NetShape net,
                 Error *error) {
    *placement = (Placement){.gpu = -1, .threads = threads > 0 ? threads : system_threads(), .device = "cpu"};
    snprintf(placement->name, sizeof placement->name, "%s", vector_code()->name);
    Card card = {0};
    bool automatic = !strcmp(device, "auto");
    if (strcmp(device, "cpu") != 0) {
        const char *colon = strchr(device, ':');
        int index = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
        if (!find_card(index, &card, error)) {
            placement->gpu = index;
            snprintf(placement->device, sizeof placement->device, "cuda:%d", index % 1000);
            snprintf(placement->name, sizeof placement->name, "%s", card.name);
            if (automatic) snprintf(placement->why, sizeof placement->why, "cuda:0, since it is the first GPU");
        } else if (automatic && precision != PRECISION_BF16) {
            snprintf(placement->why, sizeof placement->why, "the CPU, since %.400s", error->text);
        } else {
            error_prefix(error, "run.%s is %s, but no GPU can be used", automatic ? "precision" : "device",
                         automatic ? "bf16" : device);
            return STATUS_FAILED;
        }
    }
    return choose_precision(placement, placement->gpu >= 0 ? &card : NULL, precision, net, error);
}

void engine_describe(char *text, size_t size) {
#ifdef TRAINER_HAS_CUDA
    const char *built = "back ends: cpu fp32, cuda fp32, cuda bf16\narchitectures: " TRAINER_CUDA_ARCHS;
#else
    const char *built = "back ends: cpu fp32 (built without CUDA)\narchitectures: none";
#endif
    size_t at =
        (size_t)snprintf(text, size, "%s\ncpu: %s, threads: %d\n", built, vector_code()->name, system_threads());
    Error error;
    int count = 0;
    if (cuda_count(&count, &error) && at < size) snprintf(text + at, size - at, "no GPU: %.400s\n", error.text);
    for (int index = 0; index < count && at < size; index++) {
        Card card = {0};
        if (cuda_describe(index, &card, &error))
            at += (size_t)snprintf(text + at, size - at, "unusable GPU %d: %.400s\n", index, error.text);
        else
            at += (size_t)snprintf(text + at, size - at, "cuda:%d: %s, sm_%d%d, %d multiprocessors, %.0f GB, %s\n",
                                   index, card.name, card.major, card.minor, card.processors, (double)card.memory / 1e9,
                                   card.code >= 80 ? "fp32 and bf16" : "fp32");
    }
}
