#include "runtime/memory/array.h"

#include "devices/host/host_device.h"
#include "runtime/queue/queue.h"
#include "support/fail.h"
#include "support/process.h"
#include "support/text.h"

namespace fw::runtime {
Fault Taint::fault() const {
    const BriefLock lock;
    return fault_;
}

void Taint::set(const Fault& fault) {
    if (!fault && !is_set_) return;
    const BriefLock lock;
    fault_ = fault;
    is_set_ = static_cast<bool>(fault);
}

Array Array::allocate(Queue& queue, DType type, const Axes& shape) {
    const std::size_t bytes = count_elements(shape.all()) * size_of(type);
    if (bytes > queue.device.limits.most_array_bytes) {
        fail(ErrorKind::device,
             "{}'s limit is {} bytes in one array, and this one needs {}; split it, or use another "
             "device",
             queue.id, queue.device.limits.most_array_bytes, bytes);
    }
    // The C library pools these better.
    if (queue.is_host && bytes < 256 << 10)
        return over(queue, queue.device.allocate(bytes), type, shape);
    queue.device.require_usable();
    return over(queue, queue.allocator.allocate(bytes), type, shape);
}

Array Array::over(Queue& queue, std::shared_ptr<devices::Memory> memory, DType type,
                  const Axes& shape) {
    Array array;
    array.origin = memory->address;
    array.type = type;
    array.shape = shape;
    array.strides = strides_in_c_order(shape, size_of(type));
    array.storage = std::make_shared<Storage>(Storage{queue, std::move(memory)});
    return array;
}

Array Array::borrow(const void* data, DType type, std::span<const std::int64_t> shape,
                    std::span<const std::int64_t> strides) {
    if (count_elements(shape) > 0 && data == nullptr)
        fail(ErrorKind::argument, "an array of shape {} has a null pointer", shape_text(shape));
    if (!strides.empty() && strides.size() != shape.size()) {
        fail(ErrorKind::argument, "the strides {} do not match the shape {}", shape_text(strides),
             shape_text(shape));
    }
    // Braces would clear the axes that are not in use, too.
    Array array;
    array.origin = devices::host_address(data);
    array.type = type;
    array.shape.assign(shape);
    array.strides.assign(strides, size_of(type));
    if (strides.empty()) array.strides = strides_in_c_order(array.shape, size_of(type));
    return array;
}

bool Array::is_on_host() const {
    return !storage || storage->queue.is_host;
}

Array Array::transposed() const {
    Array view = *this;
    for (int axis = 0; axis < rank(); ++axis) {
        view.shape[axis] = shape[rank() - 1 - axis];
        view.strides[axis] = strides[rank() - 1 - axis];
    }
    return view;
}

Array Array::transposed(int axis, int other_axis) const {
    for (int* given : {&axis, &other_axis}) {
        if (*given < -rank() || *given >= rank())
            fail(ErrorKind::argument, "an array of shape {} has no axis {}",
                 shape_text(shape.all()), *given);
        if (*given < 0) *given += rank();
    }
    Array view = *this;
    std::swap(view.shape[axis], view.shape[other_axis]);
    std::swap(view.strides[axis], view.strides[other_axis]);
    return view;
}

Array Array::with_new_axis(int axis) const {
    Array view = *this;
    view.shape.push_back(1);
    view.strides.push_back(size_of(type));
    for (int place = rank(); place > axis; --place) {
        std::swap(view.shape[place], view.shape[place - 1]);
        std::swap(view.strides[place], view.strides[place - 1]);
    }
    return view;
}

Array Array::slice(int axis, std::int64_t first, std::int64_t length, std::int64_t step) const {
    if (axis < 0 || axis >= rank()) {
        fail(ErrorKind::argument, "an array of shape {} has no axis {}", shape_text(shape.all()),
             axis);
    }
    const auto exists = [&](std::int64_t place) { return place >= 0 && place < shape[axis]; };
    std::int64_t reach = 0;
    const bool fits = length > 0 && exists(first) &&
                      !__builtin_mul_overflow(length - 1, step, &reach) && reach < shape[axis] &&
                      exists(first + reach);
    if (length != 0 && !fits) {
        fail(ErrorKind::argument,
             "{} elements from {} in steps of {} do not fit an axis of length {}", length, first,
             step, shape[axis]);
    }
    Array view = *this;
    view.shape[axis] = length;
    if (length > 0) view.origin += first * strides[axis];
    if (length > 1) view.strides[axis] *= step;
    return view;
}

Array Array::reshaped(const Axes& new_shape) const {
    const bool same_count = count_elements(new_shape.all()) == count();
    if (!same_count || (rank() != 1 && !is_contiguous())) {
        fail(ErrorKind::argument, "an array of shape {} cannot be viewed as {}: {}",
             shape_text(shape.all()), shape_text(new_shape.all()),
             same_count ? "it is not in C order" : "the numbers of elements differ");
    }
    Array view = *this;
    view.shape = new_shape;
    view.strides = strides_in_c_order(new_shape, rank() == 1 ? strides[0] : size_of(type));
    return view;
}

}  // namespace fw::runtime
