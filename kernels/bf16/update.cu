// The clip, AdamW and the Polyak step on the fp32 weights, and their bf16 copies. A block
// takes a page's worth of parameters: 16 outputs by 64 inputs of a matrix, a page of vectors, or the head.
#include "kernels/bf16/head.cuh"
#include "kernels/bf16/stages.cuh"

namespace {

// Some parameters of one thread.
template <int N> struct Parameters {
    __align__(16) float weight[N], target[N], m[N], v[N], gradient[N];

    // By the whole block, whose parameters are of one group and begin at `first`.
    template <class Decays> METHOD void step(const Net &net, int run, int first, Decays decays) {
        int group = first < net.layout.end[GROUP_Q] ? GROUP_Q : GROUP_AUX;
        int begin = group == GROUP_Q ? 0 : net.layout.end[GROUP_Q];
        static_assert(SQUARES_A_GROUP == 2 * TEAM);
        float2 share = ((const float2 *)IN_RUN(&net, packed.squares, run))[group * TEAM + threadIdx.x];
        float squares[1] = {share.x + share.y};
        OptimiserSettings settings = *IN_RUN(&net, settings, run);
        Schedule schedule = *IN_RUN(&net, schedule, run);
        block_totals(squares);
        float mean = group == GROUP_Q ? schedule.mean[GROUP_Q] : schedule.mean[GROUP_AUX];
        float norm = sqrtf(squares[0]) * mean, scale = mean * clip_factor(settings, norm);
        UNROLL
        for (int i = 0; i < N; i++) {
            weight[i] = adamw(settings, schedule, weight[i], gradient[i] * scale, decays(i), m + i, v + i);
            target[i] = polyak(settings, target[i], weight[i]);
        }
        if (first == begin && threadIdx.x == 0) note_norm(&net, run, group, norm);
    }
};

// Four neighbours, from `at` on.
DEVICE Parameters<4> update_four(const Net &net, int run, int first, int at, bool stepping) {
    bool once = net.early & 8192; // the parameters of many runs cannot stay in L2
    auto load = [&](float *to, const float *from) { *(float4 *)to = once ? __ldcs((const float4 *)(from + at)) : *(const float4 *)(from + at); };
    auto store = [&](float *to, const float *from) { if (once) __stcs((float4 *)(to + at), *(const float4 *)from); else *(float4 *)(to + at) = *(const float4 *)from; };
    bool has_target = first < net.layout.end[GROUP_Q];
    Parameters<4> p = {};
    load(p.weight, IN_RUN(&net, weights, run));
    if (has_target) load(p.target, IN_RUN(&net, target, run));
    if (!stepping) return p;
    load(p.m, IN_RUN(&net, m, run)), load(p.v, IN_RUN(&net, v, run));
    await_predecessors();
    release_successors(net.early & 16);
    load(p.gradient, IN_RUN(&net, gradient, run));
    bool decays = layout_decays(&net.layout, at);
    p.step(net, run, first, [&](int) { return decays; });
    store(IN_RUN(&net, weights, run), p.weight), store(IN_RUN(&net, m, run), p.m), store(IN_RUN(&net, v, run), p.v);
    if (has_target) store(IN_RUN(&net, target, run), p.target);
    return p;
}

DEVICE void update_head(const Net &net, int run, bool stepping) {
    int first = net.layout.gain, k = threadIdx.x;
    Parameters<HEAD_ROWS> p;
    load_column(p.weight, IN_RUN(&net, weights, run) + first, k), load_column(p.target, IN_RUN(&net, target, run) + first, k);
    if (stepping) {
        load_column(p.m, IN_RUN(&net, m, run) + first, k), load_column(p.v, IN_RUN(&net, v, run) + first, k);
        await_predecessors();
        release_successors(net.early & 16);
        load_column(p.gradient, IN_RUN(&net, gradient, run) + first, k);
        p.step(net, run, first, [](int row) { return row >= VALUE_ROW && row < BIAS_ROW; });
        store_column(IN_RUN(&net, weights, run) + first, k, p.weight),
            store_column(IN_RUN(&net, target, run) + first, k, p.target);
        store_column(IN_RUN(&net, m, run) + first, k, p.m), store_column(IN_RUN(&net, v, run) + first, k, p.v);
    }
    HeadColumn columns[2];
    UNROLL
    for (int row = 0; row < HEAD_ROWS; row++) columns[0][row] = p.weight[row], columns[1][row] = p.target[row];
    fold_heads(columns, (FoldedHead *)IN_RUN(&net, packed.heads, run));
}

// A large matrix, and where its two products begin in the streams; -1 for a backward product that no pass has.
struct Matrix {
    int index, first, in, out, bias, forward, backward;
};

struct Matrices {
    Matrix of[8];
};

DEVICE void update_matrix(const Net &net, int run, const Matrix &matrix, int page, bool stepping) {
    __shared__ __align__(16) uint16_t patches[2][16][64 + 8]; // online and target, [output][input]
    int across = matrix.in / 64, out_unit = page / across, first_input = page % across * 64;
    int row = threadIdx.x / 16, column = threadIdx.x % 16 * 4;
    int at = matrix.first + (out_unit * 16 + row) * matrix.in + first_input + column;
    Parameters<4> p = update_four(net, run, matrix.first + page * PAGE, at, stepping);
    *(uint2 *)&patches[0][row][column] = {pack(p.weight[0], p.weight[1]), pack(p.weight[2], p.weight[3])};
    *(uint2 *)&patches[1][row][column] = {pack(p.target[0], p.target[1]), pack(p.target[2], p.target[3])};
    __syncthreads();

    // Each of the first four warps packs a unit of the online network, and each of the others one of the target's.
    int lane = lane_index(), warp = threadIdx.x / 32, is_target = warp / 4, left = warp % 4 * 16;
    if (is_target && matrix.index >= AUX1) return;
    int in_unit = (first_input + left) / 16, order = stream_order(matrix.index, out_unit),
        wide = min(matrix.out / 16, WIDE);
    char *streams = IN_RUN(&net, packed.streams, run);
    int forward = matrix.forward + order / WIDE * (WIDE * WIDE) + in_unit * wide + order % WIDE + is_target * TO_TARGET;
    ((uint4 *)(streams + forward * UNIT_BYTES))[lane] =
        *(const uint4 *)&patches[is_target][lane / 16 * 8 + lane % 8][left + lane / 8 % 2 * 8];
    if (is_target || matrix.backward < 0) return;
    uint4 unit = load_transposed(&patches[0][lane % 16][left + lane / 16 * 8]);
    uint32_t *to = (uint32_t *)(streams + (matrix.backward + order * (matrix.in / 16) + in_unit) * UNIT_BYTES) + lane;
    to[0] = unit.x, to[32] = unit.y, to[64] = unit.z, to[96] = unit.w;
}

DEVICE void update_vectors(const Net &net, int run, const Matrices &matrices, int first, bool stepping) {
    int at = first + 4 * threadIdx.x, index = -1, output = 0;
    UNROLL
    for (const Matrix &matrix : matrices.of)
        if (at >= matrix.bias && at < matrix.bias + matrix.out) index = matrix.index, output = at - matrix.bias;
    Parameters<4> p = update_four(net, run, first, at, stepping);
    if (index < 0) return;
    int order = stream_order(index, output / 16), product = index % AUX1 + order / WIDE;
    int word = (output % 16 / 8 * 2 + product / 4) * 32 + output % 8 * 4 + product % 4;
    Biases *biases = (Biases *)IN_RUN(&net, packed.biases, run);
    UNROLL
    for (int i = 0; i < 4; i++) {
        biases[index < AUX1 ? ONLINE_BIASES : AUX_BIASES].units[order % WIDE][word + 4 * i] = in_two_parts(p.weight[i]);
        if (index < AUX1) biases[TARGET_BIASES].units[order % WIDE][word + 4 * i] = in_two_parts(p.target[i]);
    }
}

__global__ __launch_bounds__(TEAM, 4) void update(const __grid_constant__ Net net,
                                                  const __grid_constant__ Matrices matrices, bool stepping) {
    if (!stepping) await_predecessors();
    // The head takes longest, so it trades places with the first page.
    int run = blockIdx.y, first = blockIdx.x * PAGE, which = 0;
    first = first == 0 ? net.layout.gain : first == net.layout.gain ? 0 : first;
    while (which < 7 && first >= matrices.of[which + 1].first) which++;
    const Matrix &matrix = matrices.of[which];
if (first < matrix.first + matrix.in * matrix.out)
        update_matrix(net, run, matrix, (first - matrix.first) / PAGE, stepping);
    else if (first == net.layout.gain)
        update_head(net, run, stepping);
    else if (first != net.layout.gain + PAGE)
        update_vectors(net, run, matrices, first, stepping);
}

} // namespace

void bf16_update(Queue *queue, const Net *net, bool stepping) {
    auto matrix = [&](int index, int forward, int backward) {
        Layer layer = net->layout.layer[index];
        return Matrix{index, layer.matrix, layer.in, layer.out, layer.bias, forward, backward};
    };
    Matrices matrices = {{matrix(ENCODER, FORE_GRN1 - net_columns(net), -1), matrix(GRN1, FORE_GRN1, BACK_GRN1),
                          matrix(GRN2, FORE_GRN2, BACK_GRN2), matrix(GLU, FORE_GLU, BACK_GLU),
                          matrix(AUX1, FORE_AUX1, -1), matrix(AUX2, FORE_AUX2, BACK_AUX2),
                          matrix(AUX3, FORE_AUX3, BACK_AUX3), matrix(AUX_HIDDEN, FORE_AUX_HIDDEN, BACK_AUX_HIDDEN)}};
    launch(queue, update, dim3(net_parameters(net) / PAGE, net->runs), TEAM, 0, *net, matrices, stepping);
}
