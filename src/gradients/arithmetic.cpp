#include "gradients/arithmetic.h"

#include <fmt/format.h>

#include "lazy/kernels.h"
#include "runtime/queue/queue.h"

namespace fw::gradients {

using lazy::elements_of;
using runtime::Array;

namespace {

/// Each step of one rule is a site of its own, or it would be taken for a loop's next trip.
void advance_site() {
    std::uint64_t& site = recording().site;
    if (site != 0) site += std::uint64_t{1} << 56;
}

}  // namespace

Handle ufunc(std::string_view name, std::initializer_list<Item> operands) {
    std::vector<lazy::Given> given;
    for (const Item& item : operands) given.push_back({item.value, &item.number});
    advance_site();
    return lazy::map(name, given);
}

Handle converted(const Handle& value, DType type) {
    return value->dtype == type ? value : ufunc(name_of(type), {value});
}

Handle reduced(std::string_view name, const Handle& terms, AxisSet axes) {
    Along along{.keeps_axes = true};
    for (int axis = 0; axis < terms->shape.size(); ++axis) {
        if (axes[axis]) along.axes.push_back(axis);
    }
    advance_site();
    return along.axes.empty() ? terms : lazy::reduce(name, terms, along, 0);
}

Handle summed_to(const Handle& value, const Axes& shape) {
    const int extra = value->shape.size() - shape.size();
    AxisSet stretched;
    for (int axis = std::max(extra, 0); axis < value->shape.size(); ++axis)
        stretched[axis] = shape[axis - extra] == 1 && value->shape[axis] != 1;
    const Handle total = reduced("sum", value, stretched);
    Along leading;
    for (int axis = 0; axis < extra; ++axis) leading.axes.push_back(axis);
    advance_site();
    return extra > 0 ? lazy::reduce("sum", total, leading, 0) : total;
}

Handle filled(runtime::Queue& home, DType type, const Axes& shape, double number) {
    const Handle made = std::make_shared<lazy::Value>(Array::allocate(home, type, shape));
    const Item item(number);
    lazy::assign(made, {nullptr, &item.number});
    return made;
}

Handle copied(const Handle& value, const Axes& shape) {
    const Handle copy = ufunc(name_of(value->dtype), {broadcast(value, shape)});
    elements_of(copy);
    return copy;
}

Handle counting(runtime::Queue& home, DType type, std::int64_t length) {
    std::array arguments{
        runtime::Argument{.array = Array::allocate(home, type, Axes({&length, 1}))}};
    const Handle made = std::make_shared<lazy::Value>(arguments[0].array);
    lazy::kernel_for(fmt::format("{}(index())", name_of(type)), Precision::precise)
        ->run({.arguments = arguments, .queue = &home});
    return made;
}

Handle seen_as(const Handle& value, const Layout& layout) {
    Array array = elements_of(value);
    static_cast<Layout&>(array) = layout;
    return std::make_shared<lazy::Value>(std::move(array));
}

Handle part_of(const Handle& value, Layout layout) {
    const Handle dense = elements_of(value).is_contiguous() ? value : copied(value, value->shape);
    layout.origin += dense->stored().origin;
    return seen_as(dense, layout);
}

Handle broadcast(const Handle& value, const Axes& shape) {
    if (value->shape == shape) return value;
    const Array& array = elements_of(value);
    const PerAxis strides = array.broadcast_strides(shape.size());
    return seen_as(value,
                   {array.origin, array.type, shape, Axes(std::span(strides).first(shape.size()))});
}

Handle reshaped(const Handle& value, const Axes& shape) {
    return value->shape == shape ? value : part_of(value, Layout::dense(value->dtype, shape));
}

Handle flat(const Handle& value) {
    return reshaped(value, Axes(std::array{count_elements(value->shape.all())}));
}

Handle reversed(const Handle& value, int axis) {
    const std::int64_t length = value->shape[axis];
    return length < 2 ? value
                      : seen_as(value, elements_of(value).slice(axis, length - 1, length, -1));
}

}  // namespace fw::gradients
