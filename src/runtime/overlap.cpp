#include "runtime/overlap.h"

#include <cstdlib>
#include <numeric>
#include <vector>
#include "runtime/queue.h"

namespace fw::runtime {
namespace {

/// Every element lies a multiple of this from the origin. It is 0 for a single element.
std::int64_t period_of(const Array& array) {
    std::int64_t period = 0;
    for (int axis = 0; axis < array.rank(); ++axis) {
        if (array.shape[axis] > 1) period = std::gcd(period, array.strides[axis]);
    }
    return period;
}

bool have_addresses_in_common(const Array& a, const Array& b) {
    if (a.is_on_host() || b.is_on_host()) return a.is_on_host() == b.is_on_host();
    const Queue& queue = a.storage->queue;
    return a.memory() == b.memory() ||
           (&queue == &b.storage->queue && queue.device.features.has_flat_addresses);
}

/// Marks each byte of each array, and reports whether any was marked twice.
bool any_byte_repeats(std::initializer_list<const Array*> arrays) {
    Extent all{INT64_MAX, INT64_MIN};
    for (const Array* array : arrays) {
        all = {std::min(all.begin, array->extent().begin), std::max(all.end, array->extent().end)};
    }
    std::vector<bool> marked(all.bytes());
    bool repeats = false;
    for (const Array* array : arrays) {
        for_each_offset(array->shape.all(), array->strides.all(), [&](std::int64_t offset) {
            const auto first = marked.begin() + (array->origin + offset - all.begin);
            const auto last = first + size_of(array->type);
            repeats = repeats || std::find(first, last, true) != last;
            std::fill(first, last, true);
        });
    }
    return repeats;
}

}  // namespace

bool may_overlap(const Array& a, const Array& b) {
    if (!have_addresses_in_common(a, b)) return false;
    const Extent x = a.extent();
    const Extent y = b.extent();
    if (std::max(x.begin, y.begin) >= std::min(x.end, y.end)) return false;
    // Columns of one table, or every other element, fall at different places in a common period.
    const std::int64_t period = std::gcd(period_of(a), period_of(b));
    if (period == 0) return true;
    const std::int64_t gap = ((b.origin - a.origin) % period + period) % period;
    return gap < size_of(a.type) || period - gap < size_of(b.type);
}

bool overlaps(const Array& a, const Array& b) {
    return may_overlap(a, b) && any_byte_repeats({&a, &b});
}

bool overlaps_itself(const Array& array) {
    if (array.is_contiguous()) return false;
    // It cannot, if each axis steps past all that the axes of smaller stride reach.
    for (int axis = 0; axis < array.rank(); ++axis) {
        const std::int64_t stride = std::abs(array.strides[axis]);
        std::int64_t reach = size_of(array.type);
        for (int other = 0; other < array.rank(); ++other) {
            const std::int64_t smaller = std::abs(array.strides[other]);
            if (other != axis && smaller <= stride) reach += (array.shape[other] - 1) * smaller;
        }
        if (array.shape[axis] > 1 && stride < reach)
            return stride == 0 || any_byte_repeats({&array});
    }
    return false;
}

}  // namespace fw::runtime
