// Matrix products that a device offers by other means than the IR.
#pragma once

#include <flopwise/types.h>
#include <array>
#include <cstdint>
#include <optional>

namespace fw::devices {

class Memory;

/// A batch of matrices. Strides count elements.
struct Matrices {
    /// Null for the host's own memory.
    const Memory* memory;
    std::int64_t origin;
    std::int64_t batch_stride;
    std::int64_t row_stride;
    std::int64_t column_stride;
};

/// c = alpha * a b + beta * c, for m x k and k x n matrices. No length is 0, c overlaps nothing,
/// and with a beta of 0 what c held must not matter.
struct Product {
    /// Of a and b. It is c's too, except that float16 gives float32.
    DType factor_type;
    std::int64_t batches;
    std::int64_t m;
    std::int64_t n;
    std::int64_t k;
    Matrices a;
    Matrices b;
    Matrices c;
    double alpha;
    double beta;
    /// As in linalg::Job. Only a `tiled` multiplier is asked for it.
    bool is_in_order = false;
};

/// A matrix as a row-major BLAS sees it.
struct BlasLayout {
    bool is_transposed;
    int leading;

    int cblas_code() const { return is_transposed ? 112 : 111; }
};

constexpr int cblas_row_major = 101;

/// Nothing if the strides are beyond a BLAS.
std::optional<BlasLayout> blas_layout(const Matrices& matrices, std::int64_t rows,
                                      std::int64_t columns);
/// Those of a, b and c, which must have them.
std::array<BlasLayout, 3> blas_layouts(const Product& product);

/// A device's own way to multiply matrices.
class Multiplier {
public:
    struct Needs {
        /// Lengths that fit an int, and a BlasLayout for each matrix, with c's not transposed.
        bool blas_layouts = false;
        /// It reads c even for a beta of 0.
        bool finite_output = false;
    };

    virtual ~Multiplier() = default;

    virtual Needs needs() const { return {}; }
    virtual bool takes(DType factor_type) const { return factor_type != DType::float16; }
    /// Queues the product. Or, if it cannot keep its promise for these matrices, it leaves c alone
    /// and returns false.
    virtual bool multiply(const Product& product) = 0;
};

}  // namespace fw::devices
