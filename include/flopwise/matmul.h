#pragma once

#include <flopwise/kernel.h>

namespace fw {

/// c = alpha * a b + beta * c, with the shapes of NumPy's matmul: the last two axes hold the
/// matrices, and the others broadcast. Any of the arrays may be a view, and they may overlap.
/// It waits when Kernel::launch would. On the CPU, `progress` can end it, and must not multiply.
FLOPWISE_API Event matmul(const Array& a, const Array& b, const Array& c,
                          const MatmulOptions& options = {}, const Progress& progress = {});

/// alpha * a b in a new array, which is on a GPU if a or b is.
FLOPWISE_API Array matmul(const Array& a, const Array& b, const MatmulOptions& options = {},
                          const Progress& progress = {});

}  // namespace fw
