// Scales each line by a power of two, writes each value as the sum of two float16s, and judges
// whether that lost too much.
using namespace fw::devices::cuda::split;

/// Brings a line's largest magnitude into [2^14, 2^15), just below float16's limit.
__device__ int scale_of(unsigned largest) {
    return largest == 0 ? 0 : 14 - ilogbf(__uint_as_float(min(largest, 0x7f7fffffU)));
}

/// In two steps, since the power itself may be beyond a float.
__device__ float times_two_to(float x, int power) {
    const int first = max(power, -252) / 2;
    const int second = max(power, -252) - first;
    return x * __int_as_float((127 + first) << 23) * __int_as_float((127 + second) << 23);
}

/// After scaling. Below `tiny_limit` the low half has too few bits, and is off by up to 2^-25.
constexpr float tiny_limit = 0x1p-3F;
constexpr float bulk_limit = 0x1p4F;

constexpr int piece = 8;
constexpr int pieces = depth / piece;
constexpr unsigned whole_warp = 0xffffffff;

/// Gives each thread `piece` values of one line at a time, with the line's number among all the
/// batches' and the number of the piece along k.
template <class Visitor>
__device__ void for_each_piece(const Factor& factor, uint3 patch, Visitor visit) {
    __shared__ float values[patch_lines][depth + 1];
    // Neighbouring threads, and neighbouring groups of them, read neighbouring memory.
    const bool runs_along_k = factor.runs_along_k;
    const int batch = patch.z;
    const int step = runs_along_k ? patch.x : patch.y;
    const int first = (runs_along_k ? patch.y : patch.x) * patch_lines;
    constexpr int skip = patch_threads / depth;
    static_assert(patch_lines == depth);
    const int line = runs_along_k ? threadIdx.x / depth : threadIdx.x % depth;
    const int k = runs_along_k ? threadIdx.x % depth : threadIdx.x / depth;
    const int lines_left = factor.lines - first - line;
    const int k_left = factor.k - step * depth - k;
    const int left = min(lines_left, k_left) <= 0 ? 0 : (runs_along_k ? lines_left : k_left);
    const float* from = factor.values + batch * factor.batch_stride +
                        (first + line) * factor.line_stride + (step * depth + k) * factor.k_stride;
    const long long stride = skip * (runs_along_k ? factor.line_stride : factor.k_stride);
    float* to = &values[line][k];
#pragma unroll
    for (int i = 0; i < depth / skip; ++i, from += stride)
        to[i * skip * (runs_along_k ? depth + 1 : 1)] = i * skip < left ? __ldg(from) : 0.0F;
    __syncthreads();
#pragma unroll
    for (int pass = 0; pass < patch_lines; pass += patch_threads / pieces) {
        const int own = pass + threadIdx.x / pieces;
        visit(&values[own][threadIdx.x % pieces * piece],
              batch * factor.blocks * block_lines + first + own,
              step * pieces + threadIdx.x % pieces);
    }
}

extern "C" __global__ void __launch_bounds__(patch_threads) measure(const Factor factor) {
    for_each_piece(factor, blockIdx, [&](const float* values, unsigned line, unsigned number) {
        // As bits, NaN is the largest of all.
        unsigned largest = 0;
        for (int i = 0; i < piece; ++i) largest = max(largest, __float_as_uint(values[i]) << 1);
        for (int distance = 1; distance < pieces; distance *= 2)
            largest = max(largest, __shfl_xor_sync(whole_warp, largest, distance));
        if (number % pieces == 0) atomicMax(&factor.facts[line].largest, largest >> 1);
    });
}

/// Rounds two values to float16, and leaves in them what remains.
__device__ unsigned take_halves(float& first, float& second) {
    unsigned pair;
    float taken[2];
    asm("{ .reg .b16 a, b; cvt.rn.f16x2.f32 %0, %4, %3; mov.b32 {a, b}, %0;"
        " cvt.f32.f16 %1, a; cvt.f32.f16 %2, b; }"
        : "=r"(pair), "=f"(taken[0]), "=f"(taken[1])
        : "f"(first), "f"(second));
    first -= taken[0];
    second -= taken[1];
    return pair;
}

__device__ uint4 take_halves(float (&x)[piece]) {
    return {take_halves(x[0], x[1]), take_halves(x[2], x[3]), take_halves(x[4], x[5]),
            take_halves(x[6], x[7])};
}

extern "C" __global__ void __launch_bounds__(patch_threads) halve(const Factor factor) {
    // Backwards, to start with what `measure` left in the cache.
    const uint3 patch{blockIdx.x, gridDim.y - 1 - blockIdx.y, gridDim.z - 1 - blockIdx.z};
    for_each_piece(factor, patch, [&](const float* values, unsigned line, unsigned number) {
        Facts& facts = factor.facts[line];
        const int scale = scale_of(facts.largest);
        constexpr int one_tiny = 1 << 16;
        float scaled[piece];
        int counts = 0;
        for (int i = 0; i < piece; ++i) {
            scaled[i] = times_two_to(values[i], scale);
            if (fabsf(scaled[i]) >= bulk_limit) ++counts;
            if (fabsf(scaled[i]) < tiny_limit && values[i] != 0) counts += one_tiny;
        }
        const long long block = 1LL * (line / block_lines) * factor.steps + number / pieces;
        unsigned char* to = factor.halves + block * block_bytes +
                            line % block_lines / 8 * octet_bytes + line % 8 * line_bytes +
                            (number ^ line) % pieces * sizeof(uint4);
        *reinterpret_cast<uint4*>(to) = take_halves(scaled);
        *reinterpret_cast<uint4*>(to + low_offset) = take_halves(scaled);

        for (int distance = 1; distance < pieces; distance *= 2)
            counts += __shfl_xor_sync(whole_warp, counts, distance);
        if (number == 0) facts.scale = scale;
        if (number % pieces != 0) return;
        atomicAdd(&facts.bulk, counts % one_tiny);
        if (counts >= one_tiny) atomicAdd(&facts.tiny, counts / one_tiny);
    });
}

/// A row and a column are both in their bulk at `overlap` places at least, and each of those adds
/// bulk_limit^2 = 2^8 to the sum of |a b|. Each tiny value adds at most 2^-25 2^15 to the error. So
/// with 32 of the one for each of the other, that error is within 2^-23 of that sum.
extern "C" __global__ void __launch_bounds__(judge_threads)
    judge(const Factor a, const Factor b, int batches, int* is_fit, int* is_fit_on_host) {
    __shared__ int least_bulk[2];
    __shared__ int most_tiny[2];
    if (threadIdx.x < 2) {
        least_bulk[threadIdx.x] = a.k;
        most_tiny[threadIdx.x] = 0;
    }
    __syncthreads();
    bool is_finite = true;
    for (int side = 0; side < 2; ++side) {
        const Facts* all = side == 0 ? a.facts : b.facts;
        const int lines = batches * (side == 0 ? a.blocks : b.blocks) * block_lines;
        int bulk = a.k;
        int tiny = 0;
        for (int line = threadIdx.x; line < lines; line += judge_threads) {
            const Facts facts = all[line];
            is_finite &= facts.largest < 0x7f800000;
            // A line of zeros gives exact zeros.
            if (facts.largest != 0) bulk = min(bulk, facts.bulk);
            tiny = max(tiny, facts.tiny);
        }
        atomicMin(&least_bulk[side], bulk);
        atomicMax(&most_tiny[side], tiny);
    }
    is_finite = __syncthreads_and(is_finite);
    if (threadIdx.x != 0) return;
    const int overlap = max(least_bulk[0] - a.k + least_bulk[1], 0);
    *is_fit_on_host = *is_fit = is_finite && most_tiny[0] + most_tiny[1] <= overlap / 32;
}
