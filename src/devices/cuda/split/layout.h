// What the split method's kernels and their host agree on. NVRTC compiles this too.
#pragma once

namespace fw::devices::cuda::split {

/// A line is a row of a or a column of b. A block holds this many, for `depth` values of k.
constexpr int block_lines = 128;
constexpr int depth = 64;
/// Within a block, eight lines of high halves alternate with the same lines' low halves, already
/// swizzled as the tensor cores want them. So a block reaches them by one plain copy.
constexpr int line_bytes = 2 * depth;
constexpr int low_offset = 8 * line_bytes;
constexpr int octet_bytes = 2 * low_offset;
constexpr int block_bytes = block_lines / 8 * octet_bytes;

/// The kernels that measure and halve take this many lines in each group of threads.
constexpr int patch_lines = 64;
constexpr int patch_threads = 256;
constexpr int judge_threads = 1024;

/// Thread blocks in a cluster take neighbouring blocks of a, and share one of b.
constexpr int cluster_size = 2;
constexpr int product_threads = 384;
constexpr int stages = 3;
/// With room to align the first stage.
constexpr int shared_bytes = stages * 2 * block_bytes + low_offset;

/// What has been found out about one line.
struct Facts {
    /// The bits of its largest magnitude.
    unsigned largest;
    /// The power of two that it was multiplied by.
    int scale;
    /// How many of its values are near the largest, and how many too far below to keep their bits.
    int bulk;
    int tiny;
};

/// Either of a and b. Strides count elements.
struct Factor {
    const float* values;
    long long batch_stride;
    long long line_stride;
    long long k_stride;
    /// Whether that is the shorter stride.
    bool runs_along_k;
    int lines;
    /// The lines are padded with zeros to this many blocks, and k to `steps`.
    int blocks;
    int k;
    int steps;
    Facts* facts = nullptr;
    unsigned char* halves = nullptr;
};

struct Result {
    float* values;
    long long batch_stride;
    long long row_stride;
    long long column_stride;
    int batches;
    float alpha;
    float beta;
};

}  // namespace fw::devices::cuda::split
