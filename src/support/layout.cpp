#include "support/layout.h"

#include <utility>

#include "support/fail.h"
#include "support/text.h"

namespace fw {

void Axes::refuse_more() {
    fail(ErrorKind::argument, "an array can have up to {} axes", most_axes);
}

std::int64_t count_elements(std::span<const std::int64_t> shape) {
    // Leaves room to multiply by an element's size.
    constexpr std::int64_t largest_size = std::int64_t{1} << 56;
    std::int64_t count = 1;
    bool is_empty = false;
    for (const std::int64_t length : shape) {
        if (length < 0)
            fail(ErrorKind::argument, "the shape {} has a negative length", shape_text(shape));
        is_empty = is_empty || length == 0;
        if (length > 0 && (__builtin_mul_overflow(count, length, &count) || count > largest_size)) {
            fail(ErrorKind::argument, "the shape {} has too many elements", shape_text(shape));
        }
    }
    return is_empty ? 0 : count;
}

std::int64_t count_along(const Axes& shape, AxisSet axes) {
    return count_elements(reduced_shape(shape, ~axes, false).all());
}

Axes reduced_shape(const Axes& shape, AxisSet axes, bool keeps_axes) {
    Axes rest;
    for (int axis = 0; axis < shape.size(); ++axis) {
        if (!axes[axis] || keeps_axes) rest.push_back(axes[axis] ? 1 : shape[axis]);
    }
    return rest;
}

bool broadcast_into(Axes& shape, std::span<const std::int64_t> other) {
    const int rank = static_cast<int>(other.size());
    if (rank > shape.size()) {
        const Axes shorter = std::exchange(shape, other);
        return broadcast_into(shape, shorter.all());
    }
    for (int axis = 0; axis < rank; ++axis) {
        std::int64_t& length = shape[shape.size() - rank + axis];
        if (length == 1) length = other[axis];
        if (other[axis] != 1 && other[axis] != length) return false;
    }
    return true;
}

Layout with_axes_last(const Layout& array, AxisSet axes) {
    Layout moved{array.origin, array.type};
    for (const bool is_among : {false, true}) {
        for (int axis = 0; axis < array.rank(); ++axis) {
            if (axes[axis] != is_among) continue;
            moved.shape.push_back(array.shape[axis]);
            moved.strides.push_back(array.strides[axis]);
        }
    }
    return moved;
}

Axes strides_in_c_order(const Axes& shape, std::int64_t innermost) {
    Axes strides = shape;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
        strides[axis] = innermost;
        innermost *= std::max<std::int64_t>(shape[axis], 1);
    }
    return strides;
}

Layout Layout::dense(DType type, const Axes& shape) {
    return {0, type, shape, strides_in_c_order(shape, size_of(type))};
}

bool Layout::is_contiguous() const {
    std::int64_t expected = size_of(type);
    for (int axis = rank() - 1; axis >= 0; --axis) {
        if (shape[axis] != 1 && strides[axis] != expected) return count() == 0;
        expected *= shape[axis];
    }
    return true;
}

Extent Layout::extent() const {
    Extent range{origin, origin + size_of(type)};
    for (int axis = 0; axis < rank(); ++axis) {
        if (shape[axis] == 0) return {origin, origin};
        (strides[axis] < 0 ? range.begin : range.end) += (shape[axis] - 1) * strides[axis];
    }
    return range;
}

PerAxis Layout::broadcast_strides(int axes) const {
    PerAxis all{};
    for (int axis = 0; axis < rank(); ++axis) {
        if (shape[axis] > 1) all[axes - rank() + axis] = strides[axis];
    }
    return all;
}

}  // namespace fw
