#include "linalg/matmul.h"
#include <flopwise/matmul.h>
#include "api/internals.h"

namespace fw {

Event matmul(const Array& a, const Array& b, const Array& c, const MatmulOptions& options) {
    return Internals::wrap(
        linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), Internals::unwrap(c), options));
}

Array matmul(const Array& a, const Array& b, const MatmulOptions& options) {
    return Internals::wrap(linalg::matmul(Internals::unwrap(a), Internals::unwrap(b), options));
}

}  // namespace fw
