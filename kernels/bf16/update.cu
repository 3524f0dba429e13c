// The clip, AdamW, the inputs' shrinkage and the Polyak step on the fp32 weights, and their rounded copies. A thread
// has four parameters of a page, which is 16 outputs by 64 inputs of a matrix, or biases, or a part of the head.
#include "kernels/bf16/head.cuh"
#include "kernels/bf16/stages.cuh"

namespace {

struct Four {
    __align__(16) float weight[4], target[4], m[4], v[4];
};

using Page = uint16_t[2][16][64 + 8]; // rounded, online and target, [output][input]

// A large matrix.
struct Matrix {
    int index, first, in, out, bias;
    int forward, backward;   // where its products begin in the streams; -1 for a backward one that no pass has
    int in_units, out_units; // of the frame's room for it; half of the GLU's outputs
    int first_block;
};

// A run's blocks are the head, which takes longest, the pages of biases, and then the matrices. A block of a matrix has
// pages with the same inputs.
enum { HEAD_BLOCK, Q_BIAS_BLOCKS };
constexpr int MATRIX_PAGES = 2;
static_assert(16 * MATRIX_PAGES == SQUARED_TOGETHER);

enum Section { PLAIN, MATRIX, ENCODER_MATRIX };

// The encoder's weights in a block of its matrix, before they shrank.
using Unshrunk = float[SQUARED_TOGETHER][64];

// The grid is (block, run).
template <class F> struct Update {
    Net net;
    Matrix matrices[8];
    int aux_bias_blocks; // the first of them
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
        const float2 *shares = (const float2 *)(IN_RUN(&net, packed.squares, blockIdx.y) + group * F::SQUARES_A_GROUP);
        float squares[1] = {};
        UNROLL
        for (int first = 0; first < F::SQUARES_A_GROUP / 2; first += TEAM)
            squares[0] += shares[first + threadIdx.x].x + shares[first + threadIdx.x].y;
        block_totals(squares);
        float mean = group == GROUP_Q ? schedule.mean[GROUP_Q] : schedule.mean[GROUP_AUX];
        float norm = sqrtf(squares[0]) * mean;
        if (threadIdx.x == 0 && (int)blockIdx.x == (group == GROUP_Q ? (int)Q_BIAS_BLOCKS : aux_bias_blocks))
            note_norm(&net, blockIdx.y, group, norm);
        return mean * clip_factor(settings, norm);
    }

    METHOD void store(const Four &p, int at, ParameterGroup group) const {
        WRITE_ONCE(place(net.weights, at), *(float4 *)p.weight);
        WRITE_ONCE(place(net.m, at), *(float4 *)p.m);
        WRITE_ONCE(place(net.v, at), *(float4 *)p.v);
        if (group == GROUP_Q) WRITE_ONCE(place(net.target, at), *(float4 *)p.target);
    }

    // Both steps' orders are read, so that the load need not wait for the parity.
    METHOD float4 kept_shares(int input, int parity) const {
        const Orders *orders = IN_RUN(&net, orders, blockIdx.y);
        float4 even = __ldcg((const float4 *)(orders[0].keep + input)),
               odd = __ldcg((const float4 *)(orders[1].keep + input));
        return parity ? odd : even;
    }

    DEVICE void shrink(float4 &weights, float4 keep, Unshrunk &unshrunk, int page) {
        ((float4 *)unshrunk)[page * TEAM + threadIdx.x] = weights;
        weights = {weights.x * keep.x, weights.y * keep.y, weights.z * keep.z, weights.w * keep.w};
    }

    // This thread's parameters in each of the first `pages` pages, which lie `apart`, as they are to be packed. `input`
    // is the first one's and `unshrunk` is filled, in the encoder. Returns the step's parity, if it is stepping.
    template <int PAGES>
    METHOD int advance(Four (&p)[PAGES], int pages, int at, int apart, ParameterGroup group, Section section,
                       int input = 0, Unshrunk *unshrunk = nullptr) const {
        UNROLL
        for (int page = 0; page < PAGES; page++)
            if (page < pages) load(p[page], at + page * apart, group);
        if (!stepping) return 0;
        OptimiserSettings settings = *IN_RUN(&net, settings, blockIdx.y);
        await_predecessors();
        uint2 pairs[PAGES];
        UNROLL
        for (int page = 0; page < PAGES; page++)
            if (page < pages)
                pairs[page] = __ldcs((const uint2 *)(IN_RUN(&net, packed.gradient, blockIdx.y) + at + page * apart));
        Schedule schedule = *IN_RUN(&net, schedule, blockIdx.y);
        float4 keep = section == ENCODER_MATRIX ? kept_shares(input, schedule.parity) : float4{};
        float scale = gradient_scale(group, settings, schedule);
        UNROLL
        for (int page = 0; page < PAGES; page++, at += apart) {
            if (page >= pages) break;
            Four &x = p[page];
            float gradient[4] = {low(pairs[page].x), high(pairs[page].x), low(pairs[page].y), high(pairs[page].y)};
            bool decays = section != PLAIN || layout_decays(&net.layout, at);
            UNROLL
            for (int i = 0; i < 4; i++)
                x.weight[i] =
                    adamw(settings, schedule, x.weight[i], gradient[i] * scale, decays, x.m + i, x.v + i, true);
            if (section == ENCODER_MATRIX) shrink(*(float4 *)x.weight, keep, *unshrunk, page);
            UNROLL
            for (int i = 0; i < 4; i++) x.target[i] = polyak(schedule, x.target[i], x.weight[i]);
            store(x, at, group);
        }
        return schedule.parity;
    }

    static constexpr int HEAD_PAGES = (HEAD_ROWS * F::WIDTH + PAGE - 1) / PAGE;

    // Online and target.
    DEVICE auto &head_sections() {
        __shared__ float4 sections[2][HEAD_PAGES][TEAM];
        return sections;
    }

    METHOD void head() const {
        constexpr int PAGES = HEAD_PAGES;
        auto &sections = head_sections();
        Four p[PAGES] = {};
        advance(p, (net.layout.end[GROUP_Q] - net.layout.gain) / PAGE, net.layout.gain + 4 * threadIdx.x, PAGE, GROUP_Q,
                PLAIN);
        UNROLL
        for (int i = 0; i < PAGES; i++) {
            sections[0][i][threadIdx.x] = *(float4 *)p[i].weight;
            sections[1][i][threadIdx.x] = *(float4 *)p[i].target;
        }
        __syncthreads();
        int warp = threadIdx.x / 32;
        fold_head<F>(net, (float *)sections[warp / ACTIONS], warp % ACTIONS,
                     F::vectors_of(net, blockIdx.y).q[warp / ACTIONS].head);
    }

    // Where a unit of a layer's outputs lies in the streams' order.
    METHOD int stream_order(int layer, int unit) const {
        return layer == GLU ? glu_place(unit, net.layout.shape.width / 16, F::HALF) : unit;
    }

    METHOD void biases(ParameterGroup group, int first) const {
        int at = first + 4 * threadIdx.x;
        Four p[1];
        advance(p, 1, at, PAGE, group, PLAIN);
        typename F::Vectors &to = F::vectors_of(net, blockIdx.y);
        Layer last = net.layout.layer[AUX_OUT];
        if (at >= last.matrix && at < last.bias) *(float4 *)(to.aux.out + at - last.matrix) = *(float4 *)p->weight;
        if (at == last.bias) to.aux.out_bias = p->weight[0];
        int index = -1, output = 0;
        UNROLL
        for (const Matrix &matrix : matrices)
            if (at >= matrix.bias && at < matrix.bias + matrix.out) {
                index = matrix.index;
                output = at - matrix.bias;
            }
        if (index < 0) return;
        int order = stream_order(index, output / 16), product = index % AUX1 + order / F::WIDE;
        int word = (output % 16 / 8 * 2 + product / 4) * 32 + output % 8 * 4 + product % 4;
        typename F::Biases &online = index < AUX1 ? to.q[0].biases : to.aux.biases;
        UNROLL
        for (int i = 0; i < 4; i++) {
            online.units[order % F::WIDE][word + 4 * i] = in_two_parts(p->weight[i]);
            if (index < AUX1) to.q[1].biases.units[order % F::WIDE][word + 4 * i] = in_two_parts(p->target[i]);
        }
    }

    // Each of the first four warps packs a unit of the online network, and each of the others one of the target's.
    METHOD void pack_page(const Page &page, const Matrix &matrix, int out_unit, int first_input) const {
        int lane = lane_index(), warp = threadIdx.x / 32, is_target = warp / 4, left = warp % 4 * 16;
        if (is_target && matrix.index >= AUX1) return;
        int in_unit = (first_input + left) / 16, order = stream_order(matrix.index, out_unit);
        char *streams = IN_RUN(&net, packed.streams, blockIdx.y);
        int forward = matrix.forward + order / F::WIDE * F::SQUARE + in_unit * matrix.out_units + order % F::WIDE +
                      is_target * F::TO_TARGET;
        WRITE_ONCE(((uint4 *)(streams + forward * UNIT_BYTES))[lane],
                   *(const uint4 *)&page[is_target][lane / 16 * 8 + lane % 8][left + lane / 8 % 2 * 8]);
        if (is_target || matrix.backward < 0) return;
        uint4 unit = load_transposed(&page[0][lane % 16][left + lane / 16 * 8]);
        uint32_t *to =
            (uint32_t *)(streams + (matrix.backward + order * matrix.in_units + in_unit) * UNIT_BYTES) + lane;
        WRITE_ONCE(to[0], unit.x);
        WRITE_ONCE(to[32], unit.y);
        WRITE_ONCE(to[64], unit.z);
        WRITE_ONCE(to[96], unit.w);
    }

    // By the last two warps, which have least to pack: a thread for each of the pages' inputs.
    DEVICE void square_inputs(const Unshrunk &unshrunk, float *sums) {
        int input = threadIdx.x - (TEAM - 64);
        if (input < 0) return;
        float squares = 0;
        UNROLL
        for (const auto &row : unshrunk) squares = fmaf(row[input], row[input], squares);
        sums[input] = squares;
    }

    METHOD void matrix_pages() const {
        __shared__ __align__(16) Page pages[MATRIX_PAGES];
        static_assert(sizeof(Unshrunk) <= sizeof head_sections());
        Unshrunk &unshrunk = *(Unshrunk *)head_sections(); // which keeps the widest frame within 48 KB
        int which = 0;
        UNROLL
        for (int next = 1; next < COUNT_OF(matrices); next++) which += blockIdx.x >= matrices[next].first_block;
        const Matrix &matrix = matrices[which];
        unsigned index = blockIdx.x - matrix.first_block, across = unsigned(matrix.in) / 64;
        int out_unit = index / across * MATRIX_PAGES, first_input = index % across * 64;
        int row = threadIdx.x / 16, column = threadIdx.x % 16 * 4;
        Four p[MATRIX_PAGES];
        int parity = advance(p, MATRIX_PAGES, matrix.first + (out_unit * 16 + row) * matrix.in + first_input + column,
                             16 * matrix.in, matrix.index < AUX1 ? GROUP_Q : GROUP_AUX,
                             matrix.index == ENCODER ? ENCODER_MATRIX : MATRIX, first_input + column, &unshrunk);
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
        if (matrix.index == ENCODER && stepping)
            square_inputs(unshrunk, input_squares_at(&net, blockIdx.y, parity, index / across) + first_input);
    }
};

template <class F>
__global__ __launch_bounds__(TEAM, F::WIDTH < 512 ? 4 : 2) void update(const __grid_constant__ Update<F> work) {
    if constexpr (HAS_BF16) {
        const Layer *layer = work.net.layout.layer;
        int block = blockIdx.x;
        bool aux = block >= work.aux_bias_blocks;
        if (!work.stepping) await_predecessors();
        if (block >= work.matrices[0].first_block)
            work.matrix_pages();
        else if (block == HEAD_BLOCK)
            work.head();
        else
            work.biases(aux ? GROUP_AUX : GROUP_Q, aux ? layer[AUX1].bias + (block - work.aux_bias_blocks) * PAGE
                                                       : layer[ENCODER].bias + (block - Q_BIAS_BLOCKS) * PAGE);
    }
}

template <class F> void update_in_frame(Queue *queue, const Net *net, bool stepping) {
    const ParameterLayout &layout = net->layout;
    int aux_bias_blocks = Q_BIAS_BLOCKS + (layout.gain - layout.layer[ENCODER].bias) / PAGE;
    int blocks = aux_bias_blocks + (layout.end[GROUP_AUX] - layout.layer[AUX1].bias) / PAGE;
    auto matrix = [&](int index, int forward, int backward, int in_units, int out_units) {
        Layer layer = layout.layer[index];
        int first = blocks;
        blocks += layer.in * layer.out / (MATRIX_PAGES * PAGE);
        return Matrix{index,   layer.matrix, layer.in, layer.out, layer.bias,
                      forward, backward,     in_units, out_units, first};
    };
    constexpr int WIDE = F::WIDE, SLIM = F::SLIM;
    Update<F> work = {
        *net,
        {matrix(ENCODER, F::fore_encoder(net_columns(net)), -1, net_columns(net) / 16, WIDE),
         matrix(GRN1, F::FORE_GRN1, F::BACK_GRN1, WIDE, WIDE), matrix(GRN2, F::FORE_GRN2, F::BACK_GRN2, WIDE, WIDE),
         matrix(GLU, F::FORE_GLU, F::BACK_GLU, WIDE, WIDE), matrix(AUX1, F::FORE_AUX1, -1, WIDE, WIDE),
         matrix(AUX2, F::FORE_AUX2, F::BACK_AUX2, WIDE, SLIM), matrix(AUX3, F::FORE_AUX3, F::BACK_AUX3, SLIM, WIDE),
         matrix(AUX_HIDDEN, F::FORE_AUX_HIDDEN, F::BACK_AUX_HIDDEN, WIDE, SLIM)},
        aux_bias_blocks,
        stepping};
    launch(queue, update<F>, dim3(blocks, net->runs), TEAM, 0, work);
}

} // namespace

void bf16_update(Queue *queue, const Net *net, bool stepping) {
    in_frame(net, [&](auto frame) { update_in_frame<decltype(frame)>(queue, net, stepping); });
}
