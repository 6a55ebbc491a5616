#include "runtime/call/overlap.h"

#include <cstdlib>
#include <numeric>
#include <vector>
#include "runtime/memory/transfer.h"
#include "runtime/queue/queue.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

/// Where it lies once its strides that are multiples of the period are left out.
Extent extent_within(const Array& array, std::int64_t period) {
    Layout rest = array;
    for (int axis = 0; axis < rest.rank(); ++axis) {
        if (rest.strides[axis] % period == 0) rest.strides[axis] = 0;
    }
    return rest.extent();
}

/// Columns of one table, or fields of one struct, fall at different places in a common period.
bool fall_apart(const Array& a, const Array& b, std::int64_t period) {
    const Extent x = extent_within(a, period);
    const Extent y = extent_within(b, period);
    const std::int64_t gap = ((y.begin - x.begin) % period + period) % period;
    return gap >= x.end - x.begin && period - gap >= y.end - y.begin;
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

bool is_same_view(const Array& a, const Array& b) {
    if (a.origin != b.origin || size_of(a.type) != size_of(b.type) || !(a.shape == b.shape))
        return false;
    for (int axis = 0; axis < a.rank(); ++axis) {
        if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
    }
    return true;
}

}  // namespace

bool may_overlap(const Array& a, const Array& b) {
    if (!have_addresses_in_common(a, b)) return false;
    const Extent x = a.extent();
    const Extent y = b.extent();
    if (std::max(x.begin, y.begin) >= std::min(x.end, y.end)) return false;
    std::array<std::int64_t, 2 * std::size_t{most_axes}> all;
    std::size_t count = 0;
    for (const Array* array : {&a, &b}) {
        for (int axis = 0; axis < array->rank(); ++axis) {
            if (array->shape[axis] > 1) all[count++] = std::abs(array->strides[axis]);
        }
    }
    const std::span strides = std::span(all).first(count);
    std::ranges::sort(strides, std::greater());
    std::int64_t period = 0;
    return std::ranges::none_of(strides, [&](std::int64_t stride) {
        period = std::gcd(period, stride);
        return period > 0 && fall_apart(a, b, period);
    });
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

void require_separate_outputs(Parameters parameters, const Slots& slots) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
        for (std::size_t j = 0; j < i && parameters[i].is_output(); ++j) {
            if (!parameters[j].is_output() || !overlaps(slots[i]->array, slots[j]->array)) continue;
            fail(ErrorKind::argument, "the kernel writes both '{}' and '{}', but they share memory",
                 parameters[j].name, parameters[i].name);
        }
    }
}

bool copy_overlapped_inputs(Parameters parameters, const Slots& slots, bool is_map) {
    bool in_place = false;
    for (std::size_t out = 0; out < slots.size(); ++out) {
        for (std::size_t in = 0; in < slots.size() && parameters[out].is_output(); ++in) {
            if (parameters[in].role != ir::Role::in || slots[in]->number) continue;
            Array& input = slots[in]->array;
            if (!may_overlap(input, slots[out]->array)) continue;
            if (is_map && !parameters[in].is_indexed && !parameters[out].is_indexed &&
                is_same_view(input, slots[out]->array) &&
                parameters[in].has_row == parameters[out].has_row) {
                in_place = true;
            } else {
                input = duplicate(input);
            }
        }
    }
    return in_place;
}

}  // namespace fw::runtime
