// The clip, AdamW and the Polyak step on the fp32 weights, and their bf16 copies. A block takes a page's worth of
// parameters, four a thread: 16 outputs by 64 inputs of a matrix, or a page of vectors. One takes both of the head's.
#include "kernels/bf16/head.cuh"
#include "kernels/bf16/stages.cuh"

namespace {

struct Four {
    __align__(16) float weight[4], target[4], m[4], v[4], gradient[4];
};

// A large matrix, and where its two products begin in the streams; -1 for a backward product that no pass has.
struct Matrix {
    int index, first, in, out, bias, forward, backward;
};

// The grid is (page, run).
struct Update {
    Net net;
    Matrix matrices[8];
    bool stepping;

    METHOD float4 &place(float *array, int at) const {
        return *(float4 *)((char *)(array + at) + blockIdx.y * net.stride);
    }

    // What the kernel before has not touched.
    METHOD void load(Four &p, int at) const {
        *(float4 *)p.weight = READ_ONCE(place(net.weights, at)), *(float4 *)p.m = READ_ONCE(place(net.m, at)),
                 *(float4 *)p.v = READ_ONCE(place(net.v, at));
        *(float4 *)p.target = at < net.layout.end[GROUP_Q] ? READ_ONCE(place(net.target, at)) : float4{};
    }

    // By the whole block: the clip times the mean, for the group of `at`.
    METHOD float gradient_scale(int at, OptimiserSettings settings, Schedule schedule) const {
        static_assert(SQUARES_A_GROUP == 2 * TEAM);
        int group = at < net.layout.end[GROUP_Q] ? GROUP_Q : GROUP_AUX;
        float2 share = ((const float2 *)IN_RUN(&net, packed.squares, blockIdx.y))[group * TEAM + threadIdx.x];
        float squares[1] = {share.x + share.y};
        block_totals(squares);
        float mean = group == GROUP_Q ? schedule.mean[GROUP_Q] : schedule.mean[GROUP_AUX],
              norm = sqrtf(squares[0]) * mean;
        if (at + 4 == (group == GROUP_Q ? net.layout.gain : net.layout.end[GROUP_AUX]))
            note_norm(&net, blockIdx.y, group, norm);
        return mean * clip_factor(settings, norm);
    }

    METHOD void step(Four &p, int at, OptimiserSettings settings, Schedule schedule, float scale) const {
        bool decays = layout_decays(&net.layout, at);
        UNROLL
        for (int i = 0; i < 4; i++) {
            p.weight[i] = adamw(settings, schedule, p.weight[i], p.gradient[i] * scale, decays, p.m + i, p.v + i);
            p.target[i] = polyak(settings, p.target[i], p.weight[i]);
        }
        WRITE_ONCE(place(net.weights, at), *(float4 *)p.weight), WRITE_ONCE(place(net.m, at), *(float4 *)p.m),
            WRITE_ONCE(place(net.v, at), *(float4 *)p.v);
        if (at < net.layout.end[GROUP_Q]) WRITE_ONCE(place(net.target, at), *(float4 *)p.target);
    }

    // This thread's parameters in each of `PAGES` pages, as they are to be packed.
    template <int PAGES> METHOD void advance(Four (&p)[PAGES], int at) const {
        UNROLL
        for (int i = 0; i < PAGES; i++) load(p[i], at + i * PAGE);
        if (!stepping) return;
        OptimiserSettings settings = *IN_RUN(&net, settings, blockIdx.y);
        await_predecessors();
        UNROLL
        for (int i = 0; i < PAGES; i++) *(float4 *)p[i].gradient = READ_ONCE(place(net.gradient, at + i * PAGE));
        Schedule schedule = *IN_RUN(&net, schedule, blockIdx.y);
        float scale = gradient_scale(at, settings, schedule);
        UNROLL
        for (int i = 0; i < PAGES; i++) step(p[i], at + i * PAGE, settings, schedule, scale);
    }

    METHOD void head() const {
        __shared__ float4 sections[2][2][TEAM]; // online and target
        Four p[2];
        advance(p, net.layout.gain + 4 * threadIdx.x);
        UNROLL
        for (int i = 0; i < 2; i++)
            sections[0][i][threadIdx.x] = *(float4 *)p[i].weight, sections[1][i][threadIdx.x] = *(float4 *)p[i].target;
        __syncthreads();
        int warp = threadIdx.x / 32;
        fold_head((float *)sections[warp / ACTIONS], warp % ACTIONS,
                  ((FoldedHead *)IN_RUN(&net, packed.heads, blockIdx.y))[warp / ACTIONS]);
    }

    METHOD void pack_biases(const Four &p, int at) const {
        int index = -1, output = 0;
        UNROLL
        for (const Matrix &matrix : matrices)
            if (at >= matrix.bias && at < matrix.bias + matrix.out) index = matrix.index, output = at - matrix.bias;
        if (index < 0) return;
        int order = stream_order(index, output / 16), product = index % AUX1 + order / WIDE;
        int word = (output % 16 / 8 * 2 + product / 4) * 32 + output % 8 * 4 + product % 4;
        Biases *biases = (Biases *)IN_RUN(&net, packed.biases, blockIdx.y);
        UNROLL
        for (int i = 0; i < 4; i++) {
            biases[index < AUX1 ? ONLINE_BIASES : AUX_BIASES].units[order % WIDE][word + 4 * i] =
                in_two_parts(p.weight[i]);
            if (index < AUX1) biases[TARGET_BIASES].units[order % WIDE][word + 4 * i] = in_two_parts(p.target[i]);
        }
    }

    METHOD void pack_matrix(const Four &p, const Matrix &matrix, int out_unit, int first_input) const {
        __shared__ __align__(16) uint16_t patches[2][16][64 + 8]; // online and target, [output][input]
        int row = threadIdx.x / 16, column = threadIdx.x % 16 * 4;
        *(uint2 *)&patches[0][row][column] = {pack(p.weight[0], p.weight[1]), pack(p.weight[2], p.weight[3])};
        *(uint2 *)&patches[1][row][column] = {pack(p.target[0], p.target[1]), pack(p.target[2], p.target[3])};
        __syncthreads();

        // Each of the first four warps packs a unit of the online network, and each of the others one of the target's.
        int lane = lane_index(), warp = threadIdx.x / 32, is_target = warp / 4, left = warp % 4 * 16;
        if (is_target && matrix.index >= AUX1) return;
        int in_unit = (first_input + left) / 16, order = stream_order(matrix.index, out_unit),
            wide = min(matrix.out / 16, WIDE);
        char *streams = IN_RUN(&net, packed.streams, blockIdx.y);
        int forward =
            matrix.forward + order / WIDE * (WIDE * WIDE) + in_unit * wide + order % WIDE + is_target * TO_TARGET;
        WRITE_ONCE(((uint4 *)(streams + forward * UNIT_BYTES))[lane],
                   *(const uint4 *)&patches[is_target][lane / 16 * 8 + lane % 8][left + lane / 8 % 2 * 8]);
        if (is_target || matrix.backward < 0) return;
        uint4 unit = load_transposed(&patches[0][lane % 16][left + lane / 16 * 8]);
        uint32_t *to =
            (uint32_t *)(streams + (matrix.backward + order * (matrix.in / 16) + in_unit) * UNIT_BYTES) + lane;
        WRITE_ONCE(to[0], unit.x), WRITE_ONCE(to[32], unit.y), WRITE_ONCE(to[64], unit.z), WRITE_ONCE(to[96], unit.w);
    }

    METHOD void page(int first) const {
        int which = 0;
        UNROLL
        for (int next = 1; next < COUNT_OF(matrices); next++) which += first >= matrices[next].first;
        const Matrix &matrix = matrices[which];
        int index = (first - matrix.first) / PAGE, out_unit = index / (matrix.in / 64),
            first_input = index % (matrix.in / 64) * 64;
        bool in_matrix = out_unit * 16 < matrix.out;
        int at = in_matrix ? matrix.first + (out_unit * 16 + threadIdx.x / 16) * matrix.in + first_input +
                                 threadIdx.x % 16 * 4
                           : first + 4 * threadIdx.x;
        Four p[1];
        advance(p, at);
        if (in_matrix)
            pack_matrix(p[0], matrix, out_unit, first_input);
        else
            pack_biases(p[0], at);
    }
};

template <class Work> __global__ __launch_bounds__(TEAM, 4) void update(const __grid_constant__ Work work) {
    if constexpr (HAS_BF16) {
        int first = (blockIdx.x - 1) * PAGE;
        if (!work.stepping) await_predecessors();
        if (blockIdx.x == 0) // the head takes longest
            work.head();
        else
            work.page(first < work.net.layout.gain ? first : first + 2 * PAGE);
    }
}

} // namespace

void bf16_update(Queue *queue, const Net *net, bool stepping) {
    auto matrix = [&](int index, int forward, int backward) {
        Layer layer = net->layout.layer[index];
        return Matrix{index, layer.matrix, layer.in, layer.out, layer.bias, forward, backward};
    };
    Update work = {*net,
                   {matrix(ENCODER, FORE_GRN1 - net_columns(net), -1), matrix(GRN1, FORE_GRN1, BACK_GRN1),
                    matrix(GRN2, FORE_GRN2, BACK_GRN2), matrix(GLU, FORE_GLU, BACK_GLU), matrix(AUX1, FORE_AUX1, -1),
                    matrix(AUX2, FORE_AUX2, BACK_AUX2), matrix(AUX3, FORE_AUX3, BACK_AUX3),
                    matrix(AUX_HIDDEN, FORE_AUX_HIDDEN, BACK_AUX_HIDDEN)},
                   stepping};
    launch(queue, update<Update>, dim3(net_parameters(net) / PAGE - 1, net->runs), TEAM, 0, work);
}
