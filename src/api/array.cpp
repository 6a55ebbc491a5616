#include <flopwise/array.h>

#include "api/internals.h"
#include "devices/host/host_device.h"
#include "runtime/memory/shared_arrays.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"

namespace fw {
namespace {

/// That of a struct's words is not the user's to name.
int own_axis(const runtime::Array& array, int axis) {
    const int rank = shape_of(array).size();
    if (array.element == nullptr) return axis;
    if (axis < -rank || axis >= rank)
        fail(ErrorKind::argument, "the array has no axis {}: it has {}", axis, rank);
    return axis < 0 ? axis + rank : axis;
}

Array of_structs(const Shape& shape, const Struct& element,
                 FunctionRef<runtime::Array(const Layout&)> allocate) {
    // A struct whose one field has no name is that field.
    const runtime::Array model =
        runtime::borrow_structs(nullptr, element, std::array{std::int64_t{0}}, {});
    Axes all(shape);
    for (const std::int64_t length : model.shape.all().subspan(1)) all.push_back(length);
    return Internals::wrap(like(model, allocate(Layout::dense(model.type, all))));
}

void require_alike(const runtime::Array& array, const runtime::Array& other) {
    if (array.type == other.type && array.element == other.element) return;
    if (array.element == nullptr || other.element == nullptr || dtype_of(array) != dtype_of(other))
        fail(ErrorKind::argument, "the array holds {}, not {}", name_of(dtype_of(array)),
             name_of(dtype_of(other)));
    fail(ErrorKind::argument,
         "the structs differ in their fields' names, types or places: in the array, {}",
         names_of_fields(array));
}

}  // namespace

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
    const Layout layout = runtime::layout_for(Axes(shape), dtype);
    runtime::Array array = runtime::Array::allocate(*queue_, layout.type, layout.shape);
    array.element = runtime::struct_for(dtype);
    return Internals::wrap(std::move(array));
}

Array Device::empty(const Shape& shape, const Struct& element) const {
    return of_structs(shape, element, [&](const Layout& words) {
        return runtime::Array::allocate(*queue_, words.type, words.shape);
    });
}

Array Device::shared(const Shape& shape, DType dtype) const {
    return shared(shape, {{{"", dtype}}, size_of(dtype)});
}

Array Device::shared(const Shape& shape, const Struct& element) const {
    return of_structs(shape, element, [&](const Layout& words) {
        return runtime::allocate_shared(*queue_, words.type, words.shape);
    });
}

void Device::set_memory_limit(std::size_t bytes) const {
    if (queue_->is_host)
        fail(ErrorKind::argument, "a memory limit is for a GPU, not for '{}'", queue_->id);
    queue_->allocator.set_limit(bytes);
}

Array Device::upload(const Array& array) const {
    const runtime::Array& own = Internals::unwrap(array);
    return Internals::wrap(runtime::upload(*queue_, own));
}

runtime::Array Internals::borrow_composite(const ArrayRef& elements) {
    if (elements.element != nullptr)
        return runtime::borrow_structs(elements.data, *elements.element, elements.shape,
                                       elements.strides);
    Axes strides;
    strides.assign(elements.strides, size_of(elements.dtype));
    return runtime::borrow_structs(elements.data, *runtime::struct_for(elements.dtype),
                                   elements.shape, strides.all());
}

Array Array::view(void* data, DType dtype, const Shape& shape, const Shape& strides) {
    return view({data, dtype, shape, strides, true});
}

Array Array::view(const void* data, DType dtype, const Shape& shape, const Shape& strides) {
    return view({data, dtype, shape, strides, false});
}

DType Array::dtype() const {
    return runtime::dtype_of(*array_);
}

const Struct* Array::element() const {
    return dtype() == DType::structure ? array_->element : nullptr;
}

Array Array::field(std::string_view name) const {
    const std::optional<runtime::Array> own = field_of(*array_, name);
    if (!own)
        fail(ErrorKind::argument, "the array has no field '{}': {}", name,
             names_of_fields(*array_));
    return Internals::wrap(*own);
}

Shape Array::shape() const {
    const Axes lengths = shape_of(*array_);
    return {lengths.all().begin(), lengths.all().end()};
}

std::int64_t Array::size() const {
    return count_elements(shape_of(*array_).all());
}

Device Array::device() const {
    return Internals::wrap(array_->storage ? array_->storage->queue : runtime::cpu_queue());
}

void* Array::elements(const Struct& wanted, bool to_write) const {
    if (!array_->is_on_host())
        fail(ErrorKind::argument, "the array is on {}; download it, or make it with Device::shared",
             device().id());
    const runtime::Array model =
        runtime::borrow_structs(nullptr, wanted, std::array{std::int64_t{0}}, {});
    require_alike(*array_, model);
    if (!array_->is_contiguous())
        fail(ErrorKind::argument, "only an array in C order has a span; download this one");
    if (to_write && !array_->is_writable)
        fail(ErrorKind::argument, "the array is const, so its span must be too");
    runtime::require_sound(*array_);
    return devices::host_pointer(array_->origin);
}

Array Array::transposed() const {
    runtime::Array view = *array_;
    for (int axis = 0, last = shape_of(view).size() - 1; axis < last; ++axis, --last)
        view = view.transposed(axis, last);
    return Internals::wrap(std::move(view));
}

Array Array::transposed(int axis, int other_axis) const {
    return Internals::wrap(
        array_->transposed(own_axis(*array_, axis), own_axis(*array_, other_axis)));
}

Array Array::slice(int axis, std::int64_t first, std::int64_t count, std::int64_t step) const {
    return Internals::wrap(array_->slice(own_axis(*array_, axis), first, count, step));
}

Array Array::reshaped(const Shape& shape) const {
    Axes lengths(shape);
    if (array_->element != nullptr) lengths.push_back(array_->shape[array_->rank() - 1]);
    return Internals::wrap(like(*array_, array_->reshaped(lengths)));
}

void Array::download(const Array& to) const {
    if (array_->element != nullptr || to.array_->element != nullptr)
        require_alike(*array_, *to.array_);
    runtime::download(*array_, *to.array_);
}

}  // namespace fw
