// The bf16 stages, each in the file of its name.
#pragma once
#include "kernels/net/net.h"

void bf16_forward(Queue *queue, const Net *net, Pass first, Pass last, bool hopper);
void bf16_backward(Queue *queue, const Net *net, bool hopper);
// Whether these are narrow networks enough for the two kernels below, which need Hopper's shared memory.
bool bf16_folds(const Queue *queue, const Net *net);
// The step's passes but the learning one.
void bf16_forward_lean(Queue *queue, const Net *net);
// The learning pass, the backward pass and the inner layers' gradients.
void bf16_backward_folded(Queue *queue, const Net *net);
void bf16_weight_gradients(Queue *queue, const Net *net, bool hopper, bool outer_only);
void bf16_sum_gradients(Queue *queue, const Net *net);
// AdamW and the Polyak step where `stepping`, and then the packed copies of the weights.
void bf16_update(Queue *queue, const Net *net, bool stepping);
