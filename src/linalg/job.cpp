#include "linalg/job.h"
#include "linalg/elementwise.h"

namespace fw::linalg {

Job Job::with_factors_in(DType type) const {
    if (a.type == type) return *this;
    const auto converted = [&](const Array& array) {
        return is_row_major(array) ? copy_of(queue, array, type)
                                   : copy_of(queue, array.transposed(1, 2), type).transposed(1, 2);
    };
    return {queue, converted(a), converted(b), c, alpha, beta, is_in_order};
}

std::vector<runtime::Use> Job::uses() const {
    std::vector<runtime::Use> all;
    if (c.storage) all.reserve(3);
    note_use(all, a, true, false);
    note_use(all, b, true, false);
    note_use(all, c, beta != 0, true);
    return all;
}

bool is_row_major(const Array& matrices) {
    if (matrices.shape[1] == 1 || matrices.shape[2] == 1) return matrices.shape[1] == 1;
    return std::abs(matrices.strides[2]) <= std::abs(matrices.strides[1]);
}

devices::Matrices matrices_of(const Array& array) {
    const auto stride = [&](int axis) { return array.strides[axis] / size_of(array.type); };
    return {array.memory(), array.origin, array.shape[0] > 1 ? stride(0) : 0, stride(1), stride(2)};
}

}  // namespace fw::linalg
