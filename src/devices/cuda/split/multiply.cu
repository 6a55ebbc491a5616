// high high + high low + low high on Hopper's tensor cores, after Ootomo and Yokota (2022).
// In each thread block, one thread keeps the copy engine busy, and two groups of four warps each
// compute 64 x 128 of the result.

constexpr int group_threads = 128;
constexpr int group_rows = 64;
constexpr int sums = group_rows * block_lines / group_threads;
/// One instruction takes 16 values of k.
constexpr int slices = depth / 16;

/// Lives in shared memory. A phase ends when its threads and its bytes have all arrived.
struct Barrier {
    __device__ unsigned address() const { return __cvta_generic_to_shared(this); }

    __device__ void start(int arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals));
    }
    __device__ void arrive_expecting(int bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                     :
                     : "r"(address()), "r"(bytes)
                     : "memory");
    }
    /// At the same barrier of that member of the cluster.
    __device__ void arrive_in(unsigned member) {
        asm volatile(
            "{ .reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
            " mbarrier.arrive.shared::cluster.b64 _, [far]; }"
            :
            : "r"(address()), "r"(member)
            : "memory");
    }
    __device__ void wait(unsigned phase) {
        for (int has_ended = 0; has_ended == 0;) {
            asm volatile(
                "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                " selp.b32 %0, 1, 0, p; }"
                : "=r"(has_ended)
                : "r"(address()), "r"(phase)
                : "memory");
        }
    }

    unsigned long long state;
};

/// One thread's way round the stages. Each holds a block of a and then one of b.
struct Ring {
    __device__ unsigned a() const { return base + stage * 2 * block_bytes; }
    __device__ unsigned b() const { return a() + block_bytes; }
    __device__ void advance() {
        if (++stage < stages) return;
        stage = 0;
        phase ^= 1;
    }

    Barrier* filled;
    Barrier* emptied;
    unsigned base;
    int stage = 0;
    unsigned phase = 0;
};

/// Gives the batch, and the numbers of the blocks of a and b within it, for each of this thread
/// block's tiles. They go down a band and then across, so that those in progress share their reads.
template <class Visitor>
__device__ void for_each_tile(const Factor& a, const Factor& b, int batches, Visitor visit) {
    constexpr int band = 16 / cluster_size;
    const int rows = a.blocks / cluster_size;
    const int each = rows * b.blocks;
    for (int tile = blockIdx.x / cluster_size; tile < batches * each;
         tile += gridDim.x / cluster_size) {
        const int top = tile % each / (band * b.blocks) * band;
        const int within = tile % each % (band * b.blocks);
        const int height = min(band, rows - top);
        visit(tile / each, (top + within % height) * cluster_size + blockIdx.x % cluster_size,
              within / height);
    }
}

__device__ void fetch(Ring& ring, const unsigned char* a, const unsigned char* b) {
    Barrier& filled = ring.filled[ring.stage];
    ring.emptied[ring.stage].wait(ring.phase ^ 1);
    filled.arrive_expecting(2 * block_bytes);
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(ring.a()), "l"(a), "n"(block_bytes), "r"(filled.address())
        : "memory");
    // Each member fetches a part of b for them all.
    constexpr int part_bytes = block_bytes / cluster_size;
    const int part = blockIdx.x % cluster_size * part_bytes;
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1], %2, [%3], %4;"
        :
        : "r"(ring.b() + part), "l"(b + part), "n"(part_bytes), "r"(filled.address()),
          "h"(static_cast<unsigned short>((1 << cluster_size) - 1))
        : "memory");
    ring.advance();
}

/// How wgmma is told of a slice of the halves at that address in shared memory.
using Descriptor = unsigned long long;
__device__ Descriptor descriptor(unsigned address, int slice) {
    constexpr Descriptor swizzled = 1ULL << 62 | 1ULL * octet_bytes / 16 << 32 | 1 << 16;
    return swizzled | ((address & 0x3ffff) / 16 + 2 * slice);
}

#define FOUR(i) "+f"(sum[i]), "+f"(sum[i + 1]), "+f"(sum[i + 2]), "+f"(sum[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SUM SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)

/// Taking a from shared memory measured 4% faster than loading it into registers first.
__device__ void start_product(float (&sum)[sums], Descriptor a, Descriptor b, bool adds) {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %66, 0;"
        " wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8,"
        " %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26,"
        " %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44,"
        " %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62,"
        " %63}, %64, %65, p, 1, 1, 0, 0; }"
        : SUM
        : "l"(a), "l"(b), "r"(int{adds}));
}

/// The tensor cores truncate as they add. So they start afresh at each step and take the small
/// products first, and the total is kept with ordinary adds.
__device__ void add_step(Ring& ring, int group, float (&sum)[sums], float (&total)[sums]) {
    ring.filled[ring.stage].wait(ring.phase);
    const unsigned a = ring.a() + group * (group_rows / 8 * octet_bytes);
    asm volatile("wgmma.fence.sync.aligned;" : SUM : : "memory");
#pragma unroll
    for (int i = 0; i < slices; ++i) {
        start_product(sum, descriptor(a + low_offset, i), descriptor(ring.b(), i), i > 0);
        start_product(sum, descriptor(a, i), descriptor(ring.b() + low_offset, i), true);
    }
#pragma unroll
    for (int i = 0; i < slices; ++i)
        start_product(sum, descriptor(a, i), descriptor(ring.b(), i), true);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : SUM
                 :
                 : "memory");
    if (threadIdx.x % 32 < cluster_size) ring.emptied[ring.stage].arrive_in(threadIdx.x % 32);
    ring.advance();
#pragma unroll
    for (int i = 0; i < sums; ++i) total[i] += sum[i];
}

/// A thread has two rows, eight apart, and in them two neighbouring columns of every eight.
__device__ void write_tile(const Factor& a, const Factor& b, const Result& c, int batch, int top,
                           int left, float (&total)[sums]) {
    const auto row_of = [](int i) { return i / 2 % 2 * 8; };
    const auto column_of = [](int i) { return i / 4 * 8 + i % 2; };
    top += threadIdx.x % group_threads / 32 * 16 + threadIdx.x % 32 / 4;
    left += threadIdx.x % 4 * 2;
    const Facts* rows = a.facts + batch * a.blocks * block_lines + top;
    const Facts* columns = b.facts + batch * b.blocks * block_lines + left;
    const int row_scales[]{__ldg(&rows[0].scale), __ldg(&rows[8].scale)};
#pragma unroll
    for (int i = 0; i < sums; ++i) {
        const int scale = row_scales[row_of(i) / 8] + __ldg(&columns[column_of(i)].scale);
        total[i] = c.alpha * times_two_to(total[i], -scale);
    }
    float* corner = c.values + batch * c.batch_stride + top * c.row_stride + left * c.column_stride;
    const auto is_real = [&](int i) {
        return top + row_of(i) < a.lines && left + column_of(i) < b.lines;
    };
    const auto offset = [&](int i) {
        return row_of(i) * c.row_stride + column_of(i) * c.column_stride;
    };
    if (c.beta != 0) {
#pragma unroll
        for (int i = 0; i < sums; ++i) total[i] += c.beta * (is_real(i) ? corner[offset(i)] : 0);
    }
#pragma unroll
    for (int i = 0; i < sums; ++i) {
        if (is_real(i)) corner[offset(i)] = total[i];
    }
}

__device__ void meet_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

extern "C" __global__ void __cluster_dims__(cluster_size, 1, 1)
    __launch_bounds__(product_threads, 1)
        multiply(const Factor a, const Factor b, const Result c, const int* is_fit) {
    if (*is_fit == 0) return;
    extern __shared__ unsigned char room[];
    __shared__ Barrier filled[stages];
    __shared__ Barrier emptied[stages];
    if (threadIdx.x < stages) {
        filled[threadIdx.x].start(1);
        emptied[threadIdx.x].start(cluster_size * block_lines / 16);
        asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async;" ::: "memory");
    }
    meet_cluster();
    const unsigned start = __cvta_generic_to_shared(room);
    Ring ring{filled, emptied, (start + low_offset - 1) / low_offset * low_offset};
    // The shuffle tells the compiler that a warp agrees on it.
    const int group = __shfl_sync(whole_warp, threadIdx.x / group_threads, 0);
    if (group == block_lines / group_rows) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (threadIdx.x % group_threads == 0) {
            for_each_tile(a, b, c.batches, [&](int batch, int row, int column) {
                const long long first_of_a = 1LL * (batch * a.blocks + row) * a.steps;
                const long long first_of_b = 1LL * (batch * b.blocks + column) * a.steps;
                for (int step = 0; step < a.steps; ++step) {
                    fetch(ring, a.halves + (first_of_a + step) * block_bytes,
                          b.halves + (first_of_b + step) * block_bytes);
                }
            });
        }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        for_each_tile(a, b, c.batches, [&](int batch, int row, int column) {
            float sum[sums]{};
            float total[sums]{};
            for (int step = 0; step < a.steps; ++step) add_step(ring, group, sum, total);
            write_tile(a, b, c, batch, row * block_lines + group * group_rows, column * block_lines,
                       total);
        });
    }
    // Its partner may yet arrive at this block's barriers.
    meet_cluster();
}
