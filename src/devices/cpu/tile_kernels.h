// One thread's part of a matrix product.
#pragma once

#include <cstdint>
#include "codegen/llvm/generate.h"
#include "support/interrupt.h"

namespace fw::devices::cpu {

template <class T>
struct Strided {
    T* origin;
    std::int64_t row_stride;
    std::int64_t column_stride;

    T& operator()(std::int64_t row, std::int64_t column) const {
        return origin[row * row_stride + column * column_stride];
    }
    Strided from(std::int64_t row, std::int64_t column) const {
        return {&(*this)(row, column), row_stride, column_stride};
    }
};

/// c = alpha * a b + beta * c. With a beta of 0, c is not read.
template <class T>
struct Block {
    Strided<const T> a;
    Strided<const T> b;
    Strided<T> c;
    std::int64_t m;
    std::int64_t n;
    std::int64_t k;
    T alpha;
    T beta;
};

template <class T>
struct TileKernels {
    /// Of the tile that stays in registers.
    int rows;
    int columns;
    /// Packs b, a part at a time, into `bytes` of aligned memory, and a strip of a on the stack.
    void (*packed)(const Block<T>& block, T* panels, std::int64_t bytes, WorkMeter& meter);
    /// The same, with each sum in order and nothing fused, for an alpha of 1 and a beta of 0.
    void (*packed_in_order)(const Block<T>& block, T* panels, std::int64_t bytes, WorkMeter& meter);
    /// Reads them where they are. Along the rows of b and c, the stride must be 1.
    void (*direct)(const Block<T>& block, WorkMeter& meter);
};

template <class T>
TileKernels<T> tile_kernels(codegen::llvm::Isa isa);

}  // namespace fw::devices::cpu
