// All that the fp32 passes do between their matrix products. A warp, or one CPU thread, does one item of a job.
#pragma once
#include "kernels/fp32/ops.h"

// Adds the gated value to the residual `x`, and normalises the sum. The gates in `glu` become their sigmoids.
// Returns 1 / the sum's deviation.
RULE float gate_and_norm_row(int width, const float *x, float *glu, const float *gain, const float *shift,
                             float *normal, float *normed) {
    Lanes sum = {{0}}, squares = {{0}};
    for (int first = FIRST_LANE; first < width; first += LANES)
        EACH_LANE (here) {
            int j = first + here;
            glu[j] = exact_sigmoid(glu[j]);
            normal[j] = x[j] + glu[j] * glu[width + j];
            sum.chain[here] += normal[j];
        }
    float mean = lanes_total(sum) / (float)width;
    for (int first = FIRST_LANE; first < width; first += LANES)
        EACH_LANE (here) {
            float centred = normal[first + here] - mean;
            squares.chain[here] = fmaf(centred, centred, squares.chain[here]);
        }
    float scale = 1 / sqrtf(lanes_total(squares) / (float)width + 1e-5F);
    for (int first = FIRST_LANE; first < width; first += LANES)
        EACH_LANE (here) {
            int j = first + here;
            normal[j] = (normal[j] - mean) * scale;
            normed[j] = normal[j] * gain[j] + shift[j];
        }
    return scale;
}

// An item is a row.
RULE void gate_and_norm(const Net *net, Job job, int run, int64_t row) {
    int width = net->layout.shape.width;
    const float *weights = pass_uses_target(job.pass) ? IN_RUN(net, target, run) : IN_RUN(net, weights, run);
    float scale = gate_and_norm_row(width, IN_RUN(net, fp32.output[ENCODER], run) + row * width,
                                    IN_RUN(net, fp32.output[GLU], run) + row * 2 * width, weights + net->layout.gain,
                                    weights + net->layout.shift, IN_RUN(net, fp32.normal, run) + row * width,
                                    IN_RUN(net, fp32.normed, run) + row * width);
    if (FIRST_LANE == 0) IN_RUN(net, fp32.scale, run)[row] = scale;
}

// An item is 32 rows.
RULE void duel(const Net *net, Job job, int run, int64_t item) {
    EACH_LANE (here) {
        int64_t row = item * LANES + FIRST_LANE + here;
        if (row >= net->rows[job.pass]) continue;
        duel_row(IN_RUN(net, fp32.output[HEAD], run) + row * HEAD_OUTPUTS,
                 IN_RUN(net, values[job.pass], run) + row * ACTIONS);
    }
}

// An item is 32 rows.
RULE void q_loss(const Net *net, Job job, int run, int64_t item) {
    EACH_LANE (here) {
        int64_t row = item * LANES + FIRST_LANE + here;
        if (row >= net->rows[job.pass]) continue;
        Lesson lesson = IN_RUN(net, lessons, run)[row];
        int next = next_action(lesson, IN_RUN(net, values[PASS_NEXT], run) + row * ACTIONS);
        float target = learning_target(lesson, IN_RUN(net, values[PASS_TARGET], run)[row * ACTIONS + next]);
        float error = IN_RUN(net, values[PASS_LEARN], run)[row * ACTIONS + lesson.action] - target;
        float *slope = IN_RUN(net, fp32.slope[HEAD], run) + row * HEAD_OUTPUTS;
        slope[0] = huber_slope(error);
        for (int action = 0; action < ACTIONS; action++)
            slope[1 + action] = slope[0] * ((float)(action == lesson.action) - 1.0F / ACTIONS);
        IN_RUN(net, losses, run)[row].huber = huber(error);
    }
}

// An item is a row.
RULE void undo_norm_and_gate(const Net *net, Job job, int run, int64_t row) {
    (void)job;
    int width = net->layout.shape.width;
    const float *gain = IN_RUN(net, weights, run) + net->layout.gain;
    const float *normal = IN_RUN(net, fp32.normal, run) + row * width;
    const float *normed_slope = IN_RUN(net, fp32.normed_slope, run) + row * width;
    const float *glu = IN_RUN(net, fp32.output[GLU], run) + row * 2 * width;
    float *sum_slope = IN_RUN(net, fp32.sum_slope, run) + row * width;
    float *glu_slope = IN_RUN(net, fp32.slope[GLU], run) + row * 2 * width;
    Lanes sum = {{0}}, dot = {{0}};
    for (int first = FIRST_LANE; first < width; first += LANES)
        EACH_LANE (here) {
            float slope = normed_slope[first + here] * gain[first + here];
            sum.chain[here] += slope;
            dot.chain[here] = fmaf(slope, normal[first + here], dot.chain[here]);
        }
    float mean = lanes_total(sum) / (float)width, along = lanes_total(dot) / (float)width;
    float scale = IN_RUN(net, fp32.scale, run)[row];
    for (int first = FIRST_LANE; first < width; first += LANES)
        EACH_LANE (here) {
            int j = first + here;
            sum_slope[j] = scale * (normed_slope[j] * gain[j] - mean - normal[j] * along);
            glu_slope[j] = sum_slope[j] * glu[width + j] * (glu[j] * (1 - glu[j]));
            glu_slope[width + j] = sum_slope[j] * glu[j];
        }
}

RULE float sum_of_squares(const float *x, int count) {
    Lanes squares = {{0}};
    for (int first = FIRST_LANE; first < count; first += LANES)
        EACH_LANE (here) squares.chain[here] = fmaf(x[first + here], x[first + here], squares.chain[here]);
    return lanes_total(squares);
}

// An item is a row.
RULE void aux_loss(const Net *net, Job job, int run, int64_t row) {
    (void)job;
    int width = net->layout.shape.width;
    float squares = sum_of_squares(IN_RUN(net, fp32.output[AUX3], run) + row * width, width);
    if (FIRST_LANE != 0) return;
    Losses *losses = IN_RUN(net, losses, run) + row;
    float logit = IN_RUN(net, fp32.output[AUX_OUT], run)[row];
    float label = IN_RUN(net, lessons, run)[row].label;
    IN_RUN(net, fp32.slope[AUX_OUT], run)[row] = direction_slope(logit, label);
    judge_direction(logit, label, losses);
    losses->squares = squares;
}

// An item is one chain of up to 32 columns of one of the SUMMED_VECTORS.
RULE void sum_columns(const Net *net, Job job, int run, int64_t item) {
    const ParameterLayout *layout = &net->layout;
    int64_t chain = item % net->splits, end = least((chain + 1) * CHAIN_ROWS, net->rows[job.pass]);
    int vector = 0, first = (int)(item / net->splits) * LANES;
    while (first >= summed_width(layout, vector)) first -= (int)round_up(summed_width(layout, vector++), LANES);
    int width = summed_width(layout, vector), lanes = (int)least(width - first, LANES);
    int offset = vector < LAYERS ? layout->layer[vector].bias : vector == LAYERS ? layout->shift : layout->gain;
    const float *slope = vector < LAYERS ? IN_RUN(net, fp32.slope[vector], run) : IN_RUN(net, fp32.normed_slope, run);
    const float *normal = IN_RUN(net, fp32.normal, run);
    Lanes sum = {{0}};
    for (int64_t row = chain * CHAIN_ROWS; row < end; row++) {
        int64_t at = row * width + first + FIRST_LANE;
        if (vector > LAYERS) {
            EACH_LANE (here) sum.chain[here] = fmaf(slope[at + here], normal[at + here], sum.chain[here]);
        } else if (lanes == LANES) {
            EACH_LANE (here) sum.chain[here] += slope[at + here];
        } else {
            EACH_LANE (here) sum.chain[here] += FIRST_LANE + here < lanes ? slope[at + here] : 0;
        }
    }
    float *gradient = IN_RUN(net, gradient, run) + chain * net_parameters(net) + offset + first + FIRST_LANE;
    EACH_LANE (here)
        if (FIRST_LANE + here < lanes) gradient[here] = sum.chain[here];
}

// An item is 32 parameters.
RULE void merge_chains(const Net *net, Job job, int run, int64_t item) {
    (void)job;
    int64_t apart = net_parameters(net);
    float *gradient = IN_RUN(net, gradient, run) + item * LANES + FIRST_LANE;
    for (int gap = 1; gap < net->splits; gap *= 2)
        for (int left = 0; left + gap < net->splits; left += 2 * gap)
            EACH_LANE (here) gradient[left * apart + here] += gradient[(left + gap) * apart + here];
}

// An item is a page of parameters.
RULE void square_page(const Net *net, Job job, int run, int64_t page) {
    (void)job;
    float squares = sum_of_squares(IN_RUN(net, gradient, run) + page * PAGE, PAGE);
    if (FIRST_LANE == 0) IN_RUN(net, fp32.page_squares, run)[page] = squares;
}

// The 32 lanes together count the batch's labelled rows.
RULE float labelled_rows(const Net *net, int run) {
    const Losses *losses = IN_RUN(net, losses, run);
    Lanes count = {{0}};
    for (int first = FIRST_LANE; first < net->loss_count; first += LANES)
        EACH_LANE (here)
            if (first + here < net->loss_count) count.chain[here] += losses[first + here].labelled;
    return lanes_total(count);
}

// The 32 lanes together sum the squares of a group's gradient.
RULE float group_squares(const Net *net, int run, int group) {
    const float *squares = IN_RUN(net, fp32.page_squares, run);
    int begin = group == GROUP_Q ? 0 : net->layout.end[GROUP_Q] / PAGE, end = net->layout.end[group] / PAGE;
    Lanes sum = {{0}};
    for (int first = begin + FIRST_LANE; first < end; first += LANES)
        EACH_LANE (here)
            if (first + here < end) sum.chain[here] += squares[first + here];
    return lanes_total(sum);
}

// The only item: counts the step, and finds each group's norm and clip.
RULE void make_schedule(const Net *net, Job job, int run, int64_t item) {
    (void)job;
    (void)item;
    float labelled = labelled_rows(net, run), squares[GROUPS];
    for (int group = 0; group < GROUPS; group++) squares[group] = group_squares(net, run, group);
    if (FIRST_LANE != 0) return;
    Schedule *schedule = IN_RUN(net, schedule, run);
    count_update(net, run, labelled);
    for (int group = 0; group < GROUPS; group++) {
        float norm = sqrtf(squares[group]) * schedule->mean[group];
        schedule->scale[group] = schedule->mean[group] * clip_factor(*IN_RUN(net, settings, run), norm);
        note_norm(net, run, group, norm);
    }
}

// An item is 32 parameters.
RULE void step_weights(const Net *net, Job job, int run, int64_t item) {
    (void)job;
    OptimiserSettings settings = *IN_RUN(net, settings, run);
    Schedule schedule = *IN_RUN(net, schedule, run);
    int first = (int)item * LANES + FIRST_LANE;
    bool is_q = first < net->layout.end[GROUP_Q], decays = layout_decays(&net->layout, first);
    float scale = is_q ? schedule.scale[GROUP_Q] : schedule.scale[GROUP_AUX];
    const float *gradient = IN_RUN(net, gradient, run) + first;
    float *weights = IN_RUN(net, weights, run) + first, *m = IN_RUN(net, m, run) + first,
          *v = IN_RUN(net, v, run) + first;
    Layer encoder = net->layout.layer[ENCODER];
    EACH_LANE (here)
        weights[here] =
            adamw(settings, schedule, weights[here], gradient[here] * scale, decays, m + here, v + here, false);
    if (!is_q || first < encoder.matrix + encoder.in * encoder.out) return;
    float *target = IN_RUN(net, target, run) + first;
    EACH_LANE (here) target[here] = polyak(schedule, target[here], weights[here]);
}

// The encoder's weights are measured, shrunk, and only then followed by the target's. An item is 32 of its inputs, in
// one part of its outputs.
RULE void shrink_inputs(const Net *net, Job job, int run, int64_t item) {
    (void)job;
    Schedule schedule = *IN_RUN(net, schedule, run);
    Layer encoder = net->layout.layer[ENCODER];
    int across = encoder.in / LANES, part = (int)item / across, column = (int)item % across * LANES + FIRST_LANE;
    const float *keep = IN_RUN(net, orders, run)[schedule.parity].keep + column;
    Lanes squares = {{0}};
    for (int output = part * SQUARED_TOGETHER; output < (part + 1) * SQUARED_TOGETHER; output++) {
        int at = encoder.matrix + output * encoder.in + column;
        float *weights = IN_RUN(net, weights, run) + at, *target = IN_RUN(net, target, run) + at;
        EACH_LANE (here) squares.chain[here] = fmaf(weights[here], weights[here], squares.chain[here]);
        EACH_LANE (here) weights[here] *= keep[here];
        EACH_LANE (here) target[here] = polyak(schedule, target[here], weights[here]);
    }
    float *sums = input_squares_at(net, run, schedule.parity, part) + column;
    EACH_LANE (here) sums[here] = squares.chain[here];
}
