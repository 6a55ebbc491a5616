#include "devices/multiplier.h"

#include <climits>

namespace fw::devices {

std::optional<BlasLayout> blas_layout(const Matrices& matrices, std::int64_t rows,
                                      std::int64_t columns) {
    const auto leading = [](std::int64_t lines, std::int64_t line_stride, std::int64_t length,
                            std::int64_t stride) -> std::optional<int> {
        if (lines == 1) line_stride = length;
        if ((length > 1 && stride != 1) || line_stride < length || line_stride > INT_MAX)
            return std::nullopt;
        return line_stride;
    };
    if (matrices.batch_stride < 0) return std::nullopt;
    if (const auto plain = leading(rows, matrices.row_stride, columns, matrices.column_stride))
        return BlasLayout{false, *plain};
    if (const auto turned = leading(columns, matrices.column_stride, rows, matrices.row_stride))
        return BlasLayout{true, *turned};
    return std::nullopt;
}

std::array<BlasLayout, 3> blas_layouts(const Product& p) {
    return {blas_layout(p.a, p.m, p.k).value(), blas_layout(p.b, p.k, p.n).value(),
            blas_layout(p.c, p.m, p.n).value()};
}

}  // namespace fw::devices
