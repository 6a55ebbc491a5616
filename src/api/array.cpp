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
    lazy::require_untraced(Internals::stored(array), "a copy to a device or to NumPy");
    return Internals::wrap(runtime::upload(*queue_, Internals::stored(array)));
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
    return value_->dtype;
}

const Struct* Array::element() const {
    return dtype() == DType::structure ? value_->stored().element : nullptr;
}

Array Array::field(std::string_view name) const {
    const runtime::Array& own = Internals::stored(*this);
    const std::optional<runtime::Array> field = field_of(own, name);
    if (!field)
        fail(ErrorKind::argument, "the array has no field '{}': {}", name, names_of_fields(own));
    return Internals::wrap(*field);
}

Shape Array::shape() const {
    return {value_->shape.all().begin(), value_->shape.all().end()};
}

std::int64_t Array::size() const {
    return count_elements(value_->shape.all());
}

Device Array::device() const {
    return Internals::wrap(value_->home);
}

void* Array::elements(const Struct& wanted, bool to_write) const {
    const runtime::Array& own = Internals::stored(*this);
    if (!own.is_on_host())
        fail(ErrorKind::argument, "the array is on {}; download it, or make it with Device::shared",
             device().id());
    const runtime::Array model =
        runtime::borrow_structs(nullptr, wanted, std::array{std::int64_t{0}}, {});
    require_alike(own, model);
    if (!own.is_contiguous())
        fail(ErrorKind::argument, "only an array in C order has a span; download this one");
    if (to_write && !own.is_writable)
        fail(ErrorKind::argument, "the array is const, so its span must be too");
    runtime::require_sound(own);
    lazy::expose(own);
    return devices::host_pointer(own.origin);
}

Array Array::transposed() const {
    const runtime::Array& own = Internals::stored(*this);
    runtime::Array view = own;
    for (int axis = 0, last = shape_of(view).size() - 1; axis < last; ++axis, --last)
        view = view.transposed(axis, last);
    return Internals::wrap(std::move(view));
}

Array Array::transposed(int axis, int other_axis) const {
    const runtime::Array& own = Internals::stored(*this);
    return Internals::wrap(own.transposed(own_axis(own, axis), own_axis(own, other_axis)));
}

Array Array::slice(int axis, std::int64_t first, std::int64_t count, std::int64_t step) const {
    const runtime::Array& own = Internals::stored(*this);
    return Internals::wrap(own.slice(own_axis(own, axis), first, count, step));
}

Array Array::reshaped(const Shape& shape) const {
    const runtime::Array& own = Internals::stored(*this);
    Axes lengths(shape);
    if (own.element != nullptr) lengths.push_back(own.shape[own.rank() - 1]);
    return Internals::wrap(like(own, own.reshaped(lengths)));
}

void Array::download(const Array& to) const {
    const runtime::Array& from = Internals::stored(*this);
    const runtime::Array& place = Internals::unwrap(to);
    for (const runtime::Array* own : {&from, &place}) lazy::require_untraced(*own, "a download");
    if (from.element != nullptr || place.element != nullptr) require_alike(from, place);
    runtime::download(from, place);
}

}  // namespace fw
