#pragma once

#include "linalg/chooser.h"

namespace fw::linalg {

/// float32, if it holds every value of them all, and else float64.
DType arithmetic_for(std::span<const Array* const> arrays);

/// Of a new output, from the factors and any matrix that is added to their product.
DType type_of_result(std::span<const Array* const> arrays, const MatmulOptions& options);

/// As in <flopwise/matmul.h>.
Event matmul(const Array& a, const Array& b, const Array& c, const MatmulOptions& options,
             Report* report = nullptr);
Array matmul(const Array& a, const Array& b, const MatmulOptions& options,
             Report* report = nullptr);

}  // namespace fw::linalg
