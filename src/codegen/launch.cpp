#include "codegen/launch.h"

#include <fmt/format.h>

namespace fw {

std::string Tuning::name() const {
    switch (route) {
        case Route::threads:
            return fmt::format("elements={},group={}{}{}{}", elements, group_size,
                               copies_tallies ? ",copies" : "", prefetches ? ",fetch" : "",
                               peels ? ",peeled" : "");
        case Route::vertex: return fmt::format("vertex,vectors={}", elements / 4);
        case Route::fragment: return "fragment";
        default: return "default";
    }
}

Extent extent_of(const Launch& launch, const Operand& operand, DType storage, int width) {
    Extent extent{operand.origin, operand.origin + size_of(storage)};
    const auto reach = [&](std::int64_t length, std::int64_t stride) {
        (stride < 0 ? extent.begin : extent.end) += (length - 1) * stride;
    };
    for (int axis = 0; axis < launch.rank; ++axis) reach(launch.shape[axis], operand.strides[axis]);
    reach(width, operand.component_stride);
    return extent;
}

}  // namespace fw
