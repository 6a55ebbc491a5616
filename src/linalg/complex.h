#pragma once

#include "linalg/chooser.h"

namespace fw::linalg {

/// As `matmul`, where any of the arrays is complex. Without a `c`, it makes one.
std::pair<Event, Array> multiply_complex(const Array& a, const Array& b, const Array* c,
                                         const MatmulOptions& options, Report* report);

}  // namespace fw::linalg
