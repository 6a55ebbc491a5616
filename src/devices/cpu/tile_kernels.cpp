#include "devices/cpu/tile_kernels.h"
#include <algorithm>
#include <array>
#include <cstring>
#include "support/arithmetic.h"

namespace fw::devices::cpu {
namespace {

template <class T, int lanes>
using Vector [[gnu::vector_size(lanes * sizeof(T))]] = T;

constexpr int cache_line = 64;

/// The sums stay in registers, and every loop but that over k is unrolled. In order, they go on
/// from what c holds, unless beta is 0.
template <class T, int rows, int vectors, int lanes, bool in_order = false>
void multiply_tile(const Block<T>& t) {
    using V = Vector<T, lanes>;
    V sums[rows][vectors]{};  // NOLINT(*-avoid-c-arrays): std::array would drop the attribute
#pragma GCC unroll 16
    for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < vectors; ++j) {
            if (V old; in_order && t.beta != 0) {
                std::memcpy(&old, &t.c(i, 0) + j * lanes, sizeof old);
                sums[i][j] = old;
            }
        }
    }
#pragma GCC unroll 4
    for (std::int64_t p = 0; p < t.k; ++p) {
#pragma GCC unroll 16
        for (int i = 0; i < rows; ++i) {
            for (int j = 0; j < vectors; ++j) {
                V b;
                std::memcpy(&b, &t.b(p, 0) + j * lanes, sizeof b);
                // Adding 0 is all that the product can fuse with. It turns -0 to 0, which no sum
                // can tell.
                sums[i][j] += in_order ? t.a(i, p) * b + 0 : t.a(i, p) * b;
            }
        }
    }
    const T alpha = t.alpha;
    const T beta = in_order ? 0 : t.beta;
    const Strided<T> c = t.c;
#pragma GCC unroll 16
    for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < vectors; ++j) {
            V result = alpha * sums[i][j];
            if (V old; beta != 0) {
                std::memcpy(&old, &c(i, 0) + j * lanes, sizeof old);
                result += beta * old;
            }
            std::memcpy(&c(i, 0) + j * lanes, &result, sizeof result);
        }
    }
}

/// Cuts k evenly, and has each part after the first add to c.
template <class T, class Visitor>
void for_each_depth(const Block<T>& whole, std::int64_t deepest, Visitor visit) {
    const std::int64_t depth =
        whole.k <= deepest ? deepest : pieces(whole.k, pieces(whole.k, deepest));
    for (std::int64_t p = 0; p < whole.k; p += depth) {
        visit(Block<T>{whole.a.from(0, p), whole.b.from(p, 0), whole.c, whole.m, whole.n,
                       std::min(depth, whole.k - p), whole.alpha, p == 0 ? whole.beta : 1});
    }
}

/// Takes the columns in the widest tiles that fit, and leaves the rest to narrower ones.
template <class T, int vectors, int lanes>
void multiply_directly(Block<T> rest) {
    constexpr int rows = 4;
    constexpr int columns = vectors * lanes;
    for (; rest.n >= columns;
         rest.n -= columns, rest.b.origin += columns, rest.c.origin += columns) {
        Block<T> tile = rest;
        const auto descend = [&](int count) {
            tile.a = tile.a.from(count, 0);
            tile.c = tile.c.from(count, 0);
            tile.m -= count;
        };
        for (; tile.m >= rows; descend(rows)) multiply_tile<T, rows, vectors, lanes>(tile);
        for (; tile.m > 0; descend(1)) multiply_tile<T, 1, vectors, lanes>(tile);
    }
    if constexpr (columns > 1) {
        if (rest.n > 0) multiply_directly<T, 1, (vectors > 1 ? lanes : lanes / 2)>(rest);
    }
}

/// A strip of a stays in the first cache while panels of b stream by from the second.
template <class T, int vector_bytes, int sum_registers, bool in_order = false>
struct Tiling {
    static constexpr int lanes = vector_bytes / sizeof(T);
    /// Doubles move twice the bytes, and a squarer tile needs fewer loads.
    static constexpr int vectors = sizeof(T) == 8 && sum_registers == 24 ? 3 : 2;
    static constexpr int rows = sum_registers / vectors;
    static constexpr int columns = vectors * lanes;
    static constexpr int deepest = sizeof(T) == 4 || vectors == 3 ? 384 : 256;
    /// Rows a power of two apart would compete for the same places in the cache.
    static constexpr int pitch = deepest + cache_line / sizeof(T);

    static std::int64_t work_of(std::int64_t m, std::int64_t n, std::int64_t k) {
        return m * k * (n / columns + 1);
    }

    static void direct(const Block<T>& whole, WorkMeter& meter) {
        // The prefetcher can follow only so many rows of b.
        constexpr int most_rows = 32;
        for_each_depth(whole, most_rows, [&](const Block<T>& part) {
            multiply_directly<T, 2, lanes>(part);
            meter.count(work_of(part.m, part.n, part.k));
        });
    }

    static void packed(const Block<T>& whole, T* panels, std::int64_t bytes, WorkMeter& meter) {
        alignas(cache_line) std::array<T, std::size_t{rows} * pitch> strip;
        for_each_depth(whole, deepest, [&](const Block<T>& part) {
            const std::int64_t most_panels = bytes / (part.k * columns * sizeof(T));
            const std::int64_t widest =
                rounded_up(pieces(part.n, pieces(part.n, most_panels * columns)), columns);
            for (std::int64_t left = 0; left < part.n; left += widest) {
                const std::int64_t width = std::min(widest, part.n - left);
                pack_panels(part.b.from(0, left), part.k, width, panels);
                for (std::int64_t top = 0; top < part.m; top += rows) {
                    const std::int64_t height = std::min<std::int64_t>(rows, part.m - top);
                    pack_strip(part.a.from(top, 0), height, part.k, strip.data());
                    multiply_strip({{strip.data(), pitch, 1},
                                    {panels, columns, 1},
                                    part.c.from(top, left),
                                    height,
                                    width,
                                    part.k,
                                    part.alpha,
                                    part.beta});
                    meter.count(work_of(rows, width, part.k));
                }
            }
        });
    }

    /// Each panel has `columns` of b for every k, padded with zeros.
    static void pack_panels(Strided<const T> b, std::int64_t k, std::int64_t n, T* panels) {
        const std::int64_t whole = b.column_stride == 1 ? n / columns * columns : 0;
        for (std::int64_t p = 0; p < k; ++p) {
            for (std::int64_t j = 0; j < whole; j += columns)
                std::memcpy(panels + j * k + p * columns, &b(p, j), columns * sizeof(T));
        }
        constexpr std::int64_t run = cache_line / sizeof(T);
        for (std::int64_t left = whole; left < n; left += columns) {
            T* const panel = panels + left * k;
            const std::int64_t width = std::min<std::int64_t>(columns, n - left);
            if (width < columns) std::fill_n(panel, k * columns, 0);
            for (std::int64_t first = 0; first < k; first += run) {
                for (std::int64_t j = 0; j < width; ++j) {
                    for (std::int64_t p = first; p < std::min(k, first + run); ++p)
                        panel[p * columns + j] = b(p, left + j);
                }
            }
        }
    }

    static void pack_strip(Strided<const T> a, std::int64_t m, std::int64_t k, T* strip) {
        for (std::int64_t i = 0; i < m && a.column_stride == 1; ++i)
            std::copy_n(&a(i, 0), k, strip + i * pitch);
        for (std::int64_t p = 0; p < k && a.column_stride != 1; ++p) {
            for (std::int64_t i = 0; i < m; ++i) strip[i * pitch + p] = a(i, p);
        }
        for (std::int64_t i = m; i < rows; ++i) std::fill_n(strip + i * pitch, k, 0);
    }

    static void multiply_strip(const Block<T>& strip) {
        for (std::int64_t left = 0; left < strip.n; left += columns) {
            Block<T> tile = strip;
            tile.b.origin += left * strip.k;
            tile.c = strip.c.from(0, left);
            tile.n = std::min<std::int64_t>(columns, strip.n - left);
            if (tile.m < rows || tile.n < columns || tile.c.column_stride != 1) {
                multiply_edge(tile);
                continue;
            }
            for (int i = 0; i < rows; ++i) {
                for (int j = 0; j <= columns; j += lanes)
                    __builtin_prefetch(&tile.c(i, std::min(j, columns - 1)), 1, 2);
            }
            multiply_tile<T, rows, vectors, lanes, in_order>(tile);
        }
    }

    /// By way of a tile on the stack, a few rows at a time.
    static void multiply_edge(const Block<T>& edge) {
        constexpr int few = rows > 6 ? 4 : rows;
        std::array<T, std::size_t{few} * columns> sums{};
        for (std::int64_t top = 0; top < edge.m; top += few) {
            const auto for_each_sum = [&](auto visit) {
                for (std::int64_t i = 0; i < std::min<std::int64_t>(few, edge.m - top); ++i) {
                    for (std::int64_t j = 0; j < edge.n; ++j)
                        visit(sums[i * columns + j], edge.c(top + i, j));
                }
            };
            const bool goes_on = in_order && edge.beta != 0;
            if (goes_on) for_each_sum([](T& sum, T element) { sum = element; });
            multiply_tile<T, few, vectors, lanes, in_order>({edge.a.from(top, 0),
                                                             edge.b,
                                                             {sums.data(), columns, 1},
                                                             few,
                                                             columns,
                                                             edge.k,
                                                             edge.alpha,
                                                             goes_on ? edge.beta : 0});
            for_each_sum([&](T sum, T& element) {
                element = in_order || edge.beta == 0 ? sum : sum + edge.beta * element;
            });
        }
    }
};

// Flattening compiles all of the above again for each set of instructions.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FW_TILE_KERNELS(name, vector_bytes, sum_registers, ...)                                    \
    template <class T>                                                                             \
    struct name {                                                                                  \
        using Own = Tiling<T, vector_bytes, sum_registers>;                                        \
        [[__VA_ARGS__]] static void packed(const Block<T>& block, T* panels, std::int64_t bytes,   \
                                           WorkMeter& meter) {                                     \
            Own::packed(block, panels, bytes, meter);                                              \
        }                                                                                          \
        [[__VA_ARGS__]] static void in_order(const Block<T>& block, T* panels, std::int64_t bytes, \
                                             WorkMeter& meter) {                                   \
            Tiling<T, vector_bytes, sum_registers, true>::packed(block, panels, bytes, meter);     \
        }                                                                                          \
        [[__VA_ARGS__]] static void direct(const Block<T>& block, WorkMeter& meter) {              \
            Own::direct(block, meter);                                                             \
        }                                                                                          \
        static constexpr TileKernels<T> kernels{Own::rows, Own::columns, packed, in_order,         \
                                                direct};                                           \
    };
// NOLINTEND(bugprone-macro-parentheses)

#if defined(__x86_64__)
FW_TILE_KERNELS(Baseline, 16, 12, gnu::flatten)
FW_TILE_KERNELS(Avx2, 32, 12, gnu::flatten, gnu::target("avx2,fma"))
FW_TILE_KERNELS(Avx512, 64, 24, gnu::flatten, gnu::target("avx512f,avx512vl,fma"))
#else
FW_TILE_KERNELS(Baseline, 16, 24, gnu::flatten)
#endif

}  // namespace

template <class T>
TileKernels<T> tile_kernels([[maybe_unused]] codegen::llvm::Isa isa) {
#if defined(__x86_64__)
    if (isa == codegen::llvm::Isa::avx512) return Avx512<T>::kernels;
    if (isa == codegen::llvm::Isa::avx2) return Avx2<T>::kernels;
#endif
    return Baseline<T>::kernels;
}

template TileKernels<float> tile_kernels(codegen::llvm::Isa);
template TileKernels<double> tile_kernels(codegen::llvm::Isa);

}  // namespace fw::devices::cpu
