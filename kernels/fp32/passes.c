// The networks' passes in fp32, for the CPU and for CUDA alike.
#include "kernels/fp32/ops.h"

static const bool HAS_ELU[LAYERS] = {
    [ENCODER] = true, [GRN1] = true, [AUX1] = true, [AUX2] = true, [AUX_HIDDEN] = true};

void fp32_plan(Net *net, Arena *arena, const Fp32Ops *ops) {
    static const char *const OUTPUTS[LAYERS] = {"encoder output",    "grn1 output",   "grn2 output", "glu output",
                                                "head output",       "aux1 output",   "aux2 output", "aux3 output",
                                                "aux_hidden output", "aux_out output"};
    static const char *const SLOPES[LAYERS] = {"encoder slope",    "grn1 slope",   "grn2 slope", "glu slope",
                                               "head slope",       "aux1 slope",   "aux2 slope", "aux3 slope",
                                               "aux_hidden slope", "aux_out slope"};
    int batch = net->rows[PASS_LEARN], width = net->layout.shape.width;
    int64_t rows = most(batch, most(net->rows[PASS_ACT], net->rows[PASS_VALIDATE]));
    net->ops = ops;
    net->loss_count = batch;
    net->splits = (int)divide_up(batch, CHAIN_ROWS);
    Activations *to = &net->fp32;
    for (int layer = 0; layer < LAYERS; layer++) {
        int out = net->layout.layer[layer].out;
        ArrayShape outputs = matrix_of(ARRAY_F32, layer < AUX1 ? rows : batch, out);
        arena_add(arena, OUTPUTS[layer], BUFFER_SCRATCH, outputs, &to->output[layer]);
        arena_add(arena, SLOPES[layer], BUFFER_SCRATCH, matrix_of(ARRAY_F32, batch, out), &to->slope[layer]);
    }
    arena_add(arena, "page squares", BUFFER_SCRATCH, vector_of(ARRAY_F32, net_parameters(net) / PAGE),
              &to->page_squares);
    arena_add(arena, "norm scale", BUFFER_SCRATCH, vector_of(ARRAY_F32, rows), &to->scale);
    arena_add(arena, "normal", BUFFER_SCRATCH, matrix_of(ARRAY_F32, rows, width), &to->normal);
    arena_add(arena, "normed", BUFFER_SCRATCH, matrix_of(ARRAY_F32, rows, width), &to->normed);
    arena_add(arena, "normed slope", BUFFER_SCRATCH, matrix_of(ARRAY_F32, batch, width), &to->normed_slope);
    arena_add(arena, "sum slope", BUFFER_SCRATCH, matrix_of(ARRAY_F32, batch, width), &to->sum_slope);
}

static void work(Queue *queue, const Net *net, JobKind kind, Pass pass, int64_t items) {
    net->ops->work(queue, net, (Job){kind, items, pass});
}

static const float *input_of(const Net *net, LayerIndex layer, Pass pass) {
    if (layer == ENCODER) return (const float *)net->inputs[pass_input((int)pass)];
    if (layer == HEAD) return net->fp32.normed;
    return net->fp32.output[layer == AUX1 ? ENCODER : layer - 1];
}

static void layer_forward(Queue *queue, const Net *net, LayerIndex index, Pass pass) {
    Layer layer = net->layout.layer[index];
    const float *weights = pass_uses_target((int)pass) ? net->target : net->weights;
    Product product = {.stride = net->stride, .runs = net->runs, .m = net->rows[pass], .n = layer.out, .k = layer.in};
    product.a = input_of(net, index, pass);
    product.a_row = layer.in;
    product.a_step = 1;
    product.b = weights + layer.matrix;
    product.b_column = layer.in;
    product.b_step = 1;
    product.bias = weights + layer.bias;
    product.c = net->fp32.output[index];
    product.chain = layer.in;
    product.elu = HAS_ELU[index];
    net->ops->multiply(queue, &product);
}

// From a layer's slope to that of the layer before it. Nothing calls it for AUX1: that is the stop-gradient.
static void layer_backward(Queue *queue, const Net *net, LayerIndex index) {
    Layer layer = net->layout.layer[index];
    const Activations *at = &net->fp32;
    Product product = {
        .stride = net->stride, .runs = net->runs, .m = net->rows[PASS_LEARN], .n = layer.in, .k = layer.out};
    product.a = at->slope[index];
    product.a_row = layer.out;
    product.a_step = 1;
    product.b = net->weights + layer.matrix;
    product.b_column = 1;
    product.b_step = layer.in;
    product.c = index == HEAD ? at->normed_slope : at->slope[index - 1];
    product.chain = layer.out;
    product.added = index == GRN1 ? at->sum_slope : NULL;
    product.activated = HAS_ELU[index - 1] ? at->output[index - 1] : NULL;
    net->ops->multiply(queue, &product);
}

void fp32_forward(Queue *queue, const Net *net, Pass first, Pass last) {
    for (Pass pass = first; pass <= last; pass++) { // they share buffers, so PASS_LEARN is a step's last
        if (!forward_rows(net, pass)) continue;
        for (LayerIndex layer = ENCODER; layer < HEAD; layer++) layer_forward(queue, net, layer, pass);
        work(queue, net, JOB_GATE_AND_NORM, pass, net->rows[pass]);
        layer_forward(queue, net, HEAD, pass);
        work(queue, net, JOB_DUEL, pass, divide_up(net->rows[pass], LANES));
    }
}

void fp32_backward(Queue *queue, const Net *net) {
    int batch = net->rows[PASS_LEARN];
    work(queue, net, JOB_Q_LOSS, PASS_LEARN, divide_up(batch, LANES));
    layer_backward(queue, net, HEAD);
    work(queue, net, JOB_UNDO_NORM_AND_GATE, PASS_LEARN, batch);
    for (LayerIndex layer = GLU; layer > ENCODER; layer--) layer_backward(queue, net, layer);

    for (LayerIndex layer = AUX1; layer <= AUX_OUT; layer++) layer_forward(queue, net, layer, PASS_LEARN);
    work(queue, net, JOB_AUX_LOSS, PASS_LEARN, batch);
    for (LayerIndex layer = AUX_OUT; layer > AUX1; layer--) layer_backward(queue, net, layer);
}

void fp32_weight_gradients(Queue *queue, const Net *net) {
    for (LayerIndex index = ENCODER; index < LAYERS; index++) {
        Layer layer = net->layout.layer[index];
        Product product = {
            .stride = net->stride, .runs = net->runs, .m = layer.out, .n = layer.in, .k = net->rows[PASS_LEARN]};
        product.a = net->fp32.slope[index];
        product.a_row = 1;
        product.a_step = layer.out;
        product.b = input_of(net, index, PASS_LEARN);
        product.b_column = 1;
        product.b_step = layer.in;
        product.c = net->gradient + layer.matrix;
        product.chain = CHAIN_ROWS;
        product.c_chain = net_parameters(net);
        net->ops->multiply(queue, &product);
    }
    int64_t strips = 0;
    for (int vector = 0; vector < SUMMED_VECTORS; vector++)
        strips += divide_up(summed_width(&net->layout, vector), LANES);
    work(queue, net, JOB_SUM_COLUMNS, PASS_LEARN, strips * net->splits);
}

void fp32_update(Queue *queue, const Net *net) {
    if (net->splits > 1) work(queue, net, JOB_MERGE_CHAINS, PASS_LEARN, net_parameters(net) / LANES);
    work(queue, net, JOB_SQUARE_PAGE, PASS_LEARN, net_parameters(net) / PAGE);
    work(queue, net, JOB_SCHEDULE, PASS_LEARN, 1);
    work(queue, net, JOB_ADAMW, PASS_LEARN, net_parameters(net) / LANES);
    work(queue, net, JOB_SHRINK_INPUTS, PASS_LEARN, input_square_parts(net) * net_columns(net) / LANES);
}
