#include <flopwise/array.h>

#include "api/internals.h"
#include "devices/host/host_device.h"
#include "runtime/memory/shared_arrays.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"

namespace fw {

Device::Device(std::string_view id) : queue_(runtime::find_device(id)) {
    if (queue_ == nullptr) queue_ = &runtime::cpu_queue();
}

std::vector<Device> Device::all() {
    std::vector<Device> devices;
    for (const runtime::Availability& backend : runtime::survey_devices()) {
        for (runtime::Queue* queue : backend.queues) devices.push_back(Device(queue));
    }
    return devices;
}

const std::string& Device::id() const {
    return queue_->id;
}

std::string Device::name() const {
    return queue_->device.name();
}

bool Device::is_gpu() const {
    return !queue_->is_host;
}

Array Device::empty(const Shape& shape, DType dtype) const {
    return Internals::wrap(runtime::Array::allocate(*queue_, dtype, Axes(shape)));
}

Array Device::shared(const Shape& shape, DType dtype) const {
    return Internals::wrap(runtime::allocate_shared(*queue_, dtype, Axes(shape)));
}

void Device::set_memory_limit(std::size_t bytes) const {
    if (queue_->is_host)
        fail(ErrorKind::argument, "a memory limit is for a GPU, not for '{}'", queue_->id);
    queue_->allocator.set_limit(bytes);
}

Array Device::upload(const Array& array) const {
    return Internals::wrap(runtime::upload(*queue_, Internals::unwrap(array)));
}

Array Array::view(void* data, DType dtype, const Shape& shape, const Shape& strides) {
    return Internals::wrap(runtime::Array::borrow(data, dtype, shape, strides));
}

Array Array::view(const void* data, DType dtype, const Shape& shape, const Shape& strides) {
    runtime::Array array = runtime::Array::borrow(data, dtype, shape, strides);
    array.is_writable = false;
    return Internals::wrap(std::move(array));
}

DType Array::dtype() const {
    return array_->type;
}

Shape Array::shape() const {
    const auto lengths = array_->shape.all();
    return {lengths.begin(), lengths.end()};
}

std::int64_t Array::size() const {
    return array_->count();
}

Device Array::device() const {
    return Internals::wrap(array_->storage ? array_->storage->queue : runtime::cpu_queue());
}

void* Array::elements(DType type, bool to_write) const {
    if (!array_->is_on_host())
        fail(ErrorKind::argument, "the array is on {}; download it, or make it with Device::shared",
             device().id());
    if (type != dtype())
        fail(ErrorKind::argument, "the array holds {}, not {}", name_of(dtype()), name_of(type));
    if (!array_->is_contiguous())
        fail(ErrorKind::argument, "only an array in C order has a span; download this one");
    if (to_write && !array_->is_writable)
        fail(ErrorKind::argument, "the array is const, so its span must be too");
    runtime::require_sound(*array_);
    return devices::host_pointer(array_->origin);
}

Array Array::transposed() const {
    return Internals::wrap(array_->transposed());
}

Array Array::transposed(int axis, int other_axis) const {
    return Internals::wrap(array_->transposed(axis, other_axis));
}

Array Array::slice(int axis, std::int64_t first, std::int64_t count, std::int64_t step) const {
    return Internals::wrap(array_->slice(axis, first, count, step));
}

Array Array::reshaped(const Shape& shape) const {
    return Internals::wrap(array_->reshaped(Axes(shape)));
}

void Array::download(const Array& to) const {
    runtime::download(*array_, *to.array_);
}

}  // namespace fw
