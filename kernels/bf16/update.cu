// The clip, AdamW and the Polyak step on the fp32 weights, and their rounded copies. A thread has four parameters of a
// page, which is 16 outputs by 64 inputs of a matrix, or biases, or half of the head.
#include "kernels/bf16/head.cuh"
#include "kernels/bf16/stages.cuh"

namespace {

struct Four {
    __align__(16) float weight[4], target[4], m[4], v[4];
};

using Page = uint16_t[2][16][64 + 8]; // rounded, online and target, [output][input]

// A large matrix, and where its two products begin in the streams; -1 for a backward product that no pass has.
struct Matrix {
    int index, first, in, out, bias, forward, backward, first_block;
};

// A run's blocks. The head takes longest, so it goes first. A block of a matrix has pages with the same inputs.
enum { HEAD_BLOCK, Q_BIAS_BLOCKS, AUX_BIAS_BLOCK = Q_BIAS_BLOCKS + 2, MATRIX_BLOCKS };
constexpr int MATRIX_PAGES = 2;

// The grid is (block, run).
struct Update {
    Net net;
    Matrix matrices[8];
    bool stepping;

    METHOD float4 &place(float *array, int at) const {
        return *(float4 *)((char *)(array + at) + blockIdx.y * net.stride);
    }

    // What the kernel before has not touched.
    METHOD void load(Four &p, int at, ParameterGroup group) const {
        *(float4 *)p.weight = READ_ONCE(place(net.weights, at));
        *(float4 *)p.m = READ_ONCE(place(net.m, at));
        *(float4 *)p.v = READ_ONCE(place(net.v, at));
        *(float4 *)p.target = group == GROUP_Q ? READ_ONCE(place(net.target, at)) : float4{};
    }

    // By the whole block: the clip times the mean.
    METHOD float gradient_scale(ParameterGroup group, OptimiserSettings settings, Schedule schedule) const {
        static_assert(SQUARES_A_GROUP == 2 * TEAM);
        float2 share = ((const float2 *)IN_RUN(&net, packed.squares, blockIdx.y))[group * TEAM + threadIdx.x];
        float squares[1] = {share.x + share.y};
        block_totals(squares);
        float mean = group == GROUP_Q ? schedule.mean[GROUP_Q] : schedule.mean[GROUP_AUX],
              norm = sqrtf(squares[0]) * mean;
        if (threadIdx.x == 0 && blockIdx.x == (group == GROUP_Q ? Q_BIAS_BLOCKS : AUX_BIAS_BLOCK))
            note_norm(&net, blockIdx.y, group, norm);
        return mean * clip_factor(settings, norm);
    }

    METHOD void store(const Four &p, int at, ParameterGroup group) const {
        WRITE_ONCE(place(net.weights, at), *(float4 *)p.weight);
        WRITE_ONCE(place(net.m, at), *(float4 *)p.m);
        WRITE_ONCE(place(net.v, at), *(float4 *)p.v);
        if (group == GROUP_Q) WRITE_ONCE(place(net.target, at), *(float4 *)p.target);
    }

    // This thread's parameters in each of `PAGES` pages that lie `apart`, as they are to be packed.
    template <int PAGES>
    METHOD void advance(Four (&p)[PAGES], int at, int apart, ParameterGroup group, bool in_matrix) const {
        UNROLL
        for (int page = 0; page < PAGES; page++) load(p[page], at + page * apart, group);
        if (!stepping) return;
        OptimiserSettings settings = *IN_RUN(&net, settings, blockIdx.y);
        await_predecessors();
        uint2 pairs[PAGES];
        UNROLL
        for (int page = 0; page < PAGES; page++)
            pairs[page] = __ldcs((const uint2 *)(IN_RUN(&net, packed.gradient, blockIdx.y) + at + page * apart));
        Schedule schedule = *IN_RUN(&net, schedule, blockIdx.y);
        float scale = gradient_scale(group, settings, schedule);
        UNROLL
        for (int page = 0; page < PAGES; page++, at += apart) {
            Four &x = p[page];
            float gradient[4] = {low(pairs[page].x), high(pairs[page].x), low(pairs[page].y), high(pairs[page].y)};
            bool decays = in_matrix || layout_decays(&net.layout, at);
            UNROLL
            for (int i = 0; i < 4; i++) {
                x.weight[i] = adamw(settings, schedule, x.weight[i], gradient[i] * scale, decays, x.m + i, x.v + i);
                x.target[i] = polyak(settings, x.target[i], x.weight[i]);
            }
            store(x, at, group);
        }
    }

    METHOD void head() const {
        __shared__ float4 sections[2][2][TEAM]; // online and target
        Four p[2];
        advance(p, net.layout.gain + 4 * threadIdx.x, PAGE, GROUP_Q, false);
        UNROLL
        for (int i = 0; i < 2; i++) {
            sections[0][i][threadIdx.x] = *(float4 *)p[i].weight;
            sections[1][i][threadIdx.x] = *(float4 *)p[i].target;
        }
        __syncthreads();
        int warp = threadIdx.x / 32;
        fold_head((float *)sections[warp / ACTIONS], warp % ACTIONS,
                  ((FoldedHead *)IN_RUN(&net, packed.heads, blockIdx.y))[warp / ACTIONS]);
    }

    METHOD void biases(ParameterGroup group, int first) const {
        int at = first + 4 * threadIdx.x;
        Four p[1];
        advance(p, at, PAGE, group, false);
        int index = -1, output = 0;
        UNROLL
        for (const Matrix &matrix : matrices)
            if (at >= matrix.bias && at < matrix.bias + matrix.out) {
                index = matrix.index;
                output = at - matrix.bias;
            }
        if (index < 0) return;
        int order = stream_order(index, output / 16), product = index % AUX1 + order / WIDE;
        int word = (output % 16 / 8 * 2 + product / 4) * 32 + output % 8 * 4 + product % 4;
        Biases *to = (Biases *)IN_RUN(&net, packed.biases, blockIdx.y);
        UNROLL
        for (int i = 0; i < 4; i++) {
            to[index < AUX1 ? ONLINE_BIASES : AUX_BIASES].units[order % WIDE][word + 4 * i] =
                in_two_parts(p->weight[i]);
            if (index < AUX1) to[TARGET_BIASES].units[order % WIDE][word + 4 * i] = in_two_parts(p->target[i]);
        }
    }

    // Each of the first four warps packs a unit of the online network, and each of the others one of the target's.
    METHOD void pack_page(const Page &page, const Matrix &matrix, int out_unit, int first_input) const {
        int lane = lane_index(), warp = threadIdx.x / 32, is_target = warp / 4, left = warp % 4 * 16;
        if (is_target && matrix.index >= AUX1) return;
        int in_unit = (first_input + left) / 16, order = stream_order(matrix.index, out_unit),
            wide = min(matrix.out / 16, WIDE);
        char *streams = IN_RUN(&net, packed.streams, blockIdx.y);
        int forward =
            matrix.forward + order / WIDE * (WIDE * WIDE) + in_unit * wide + order % WIDE + is_target * TO_TARGET;
        WRITE_ONCE(((uint4 *)(streams + forward * UNIT_BYTES))[lane],
                   *(const uint4 *)&page[is_target][lane / 16 * 8 + lane % 8][left + lane / 8 % 2 * 8]);
        if (is_target || matrix.backward < 0) return;
        uint4 unit = load_transposed(&page[0][lane % 16][left + lane / 16 * 8]);
        uint32_t *to =
            (uint32_t *)(streams + (matrix.backward + order * (matrix.in / 16) + in_unit) * UNIT_BYTES) + lane;
        WRITE_ONCE(to[0], unit.x);
        WRITE_ONCE(to[32], unit.y);
        WRITE_ONCE(to[64], unit.z);
        WRITE_ONCE(to[96], unit.w);
    }

    METHOD void matrix_pages() const {
        __shared__ __align__(16) Page pages[MATRIX_PAGES];
        int which = 0;
        UNROLL
        for (int next = 1; next < COUNT_OF(matrices); next++) which += blockIdx.x >= matrices[next].first_block;
        const Matrix &matrix = matrices[which];
        unsigned index = blockIdx.x - matrix.first_block, across = unsigned(matrix.in) / 64;
        int out_unit = index / across * MATRIX_PAGES, first_input = index % across * 64;
        int row = threadIdx.x / 16, column = threadIdx.x % 16 * 4;
        Four p[MATRIX_PAGES];
        advance(p, matrix.first + (out_unit * 16 + row) * matrix.in + first_input + column, 16 * matrix.in,
                matrix.index < AUX1 ? GROUP_Q : GROUP_AUX, true);
        auto packed = [&](const float *x) {
            if (weight_format(matrix.index) == FP16) return uint2{pack<FP16>(x[0], x[1]), pack<FP16>(x[2], x[3])};
            return uint2{pack(x[0], x[1]), pack(x[2], x[3])};
        };
        UNROLL
        for (int i = 0; i < MATRIX_PAGES; i++) {
            *(uint2 *)&pages[i][0][row][column] = packed(p[i].weight);
            *(uint2 *)&pages[i][1][row][column] = packed(p[i].target);
        }
        __syncthreads();
        UNROLL
        for (int i = 0; i < MATRIX_PAGES; i++) pack_page(pages[i], matrix, out_unit + i, first_input);
    }
};

template <class Work> __global__ __launch_bounds__(TEAM, 4) void update(const __grid_constant__ Work work) {
    if constexpr (HAS_BF16) {
        const Layer *layer = work.net.layout.layer;
        bool aux = blockIdx.x == AUX_BIAS_BLOCK;
        if (!work.stepping) await_predecessors();
        if (blockIdx.x >= MATRIX_BLOCKS)
            work.matrix_pages();
        else if (blockIdx.x == HEAD_BLOCK)
            work.head();
        else
            work.biases(aux ? GROUP_AUX : GROUP_Q,
                        aux ? layer[AUX1].bias : layer[ENCODER].bias + (blockIdx.x - Q_BIAS_BLOCKS) * PAGE);
    }
}

} // namespace

void bf16_update(Queue *queue, const Net *net, bool stepping) {
    int blocks = MATRIX_BLOCKS;
    auto matrix = [&](int index, int forward, int backward) {
        Layer layer = net->layout.layer[index];
        int first = blocks;
        blocks += layer.in * layer.out / (MATRIX_PAGES * PAGE);
        return Matrix{index, layer.matrix, layer.in, layer.out, layer.bias, forward, backward, first};
    };
    Update work = {*net,
                   {matrix(ENCODER, FORE_GRN1 - net_columns(net), -1), matrix(GRN1, FORE_GRN1, BACK_GRN1),
                    matrix(GRN2, FORE_GRN2, BACK_GRN2), matrix(GLU, FORE_GLU, BACK_GLU), matrix(AUX1, FORE_AUX1, -1),
                    matrix(AUX2, FORE_AUX2, BACK_AUX2), matrix(AUX3, FORE_AUX3, BACK_AUX3),
                    matrix(AUX_HIDDEN, FORE_AUX_HIDDEN, BACK_AUX_HIDDEN)},
                   stepping};
    launch(queue, update<Update>, dim3(blocks, net->runs), TEAM, 0, work);
}
