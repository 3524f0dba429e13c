// What the device tells the host about each run at the end of each epoch.
#pragma once
#include "isv/slots.h"
#include "kernels/maths/fault.h"

// X(column of metrics.csv, meaning). An undefined figure is NaN.
#define EPOCH_METRICS(X)                                                                                               \
    X(q_loss, "mean Huber loss")                                                                                       \
    X(aux_loss, "mean cross-entropy of the direction head")                                                            \
    X(grad_norm, "mean norm of the Q network's gradient, before clipping")                                             \
    X(aux_grad_norm, "the same for the aux network")                                                                   \
    X(epsilon, "the exploration rate at the epoch's end")                                                              \
    X(train_reward, "mean reward of a collected step")                                                                 \
    X(validation_return, "sum over segments of log(equity / capital); the highest picks the best epoch")               \
    X(validation_t, "t-statistic over segments of the return beyond mean exposure times the market's")                 \
    X(validation_exposure, "mean of position value over equity, signed")                                               \
    X(validation_trades, "trades opened in validation")                                                                \
    X(share_short, "share of collected steps that chose short")                                                        \
    X(share_flat, "share that chose flat")                                                                             \
    X(share_long, "share that chose long")                                                                             \
    X(share_hold, "share that chose hold")                                                                             \
    X(train_trades, "trades closed in training with a profit or a loss")                                               \
    X(train_wins, "those with a profit")                                                                               \
    X(train_drawdown, "mean over envs of the running episode's deepest drawdown")

typedef struct {
#define X(name, meaning) double name;
    EPOCH_METRICS(X)
#undef X
} Metrics;

typedef struct {
    int64_t epoch, step; // both count what is finished, so the first record is of epoch 1
    Metrics metrics;
    Isv isv;
    int64_t best_epoch; // so far, with its two figures
    double best_return, best_t;
    Fault fault; // sticky; the other figures mean nothing once it is set
} EpochRecord;
