// Short ways to record what derivatives are made of.
#pragma once

#include "lazy/record.h"

namespace fw::gradients {

using lazy::Handle;

/// An array, or a plain number.
struct Item {
    Item(Handle array) : value(std::move(array)) {}
    Item(double plain) : number{.number = Scalar::of(plain)} {}
    Item(int plain) : number{.number = Scalar::of(std::int64_t{plain})} {}

    Handle value;
    runtime::Argument number;
};

Handle ufunc(std::string_view name, std::initializer_list<Item> operands);
Handle converted(const Handle& value, DType type);
/// It keeps the axes.
Handle reduced(std::string_view name, const Handle& terms, AxisSet axes);
/// Undoes broadcasting.
Handle summed_to(const Handle& value, const Axes& shape);

Handle filled(runtime::Queue& home, DType type, const Axes& shape, double number);
/// A new array in C order, which anyone may write to.
Handle copied(const Handle& value, const Axes& shape);
/// 0, 1, 2 and so on.
Handle counting(runtime::Queue& home, DType type, std::int64_t length);

/// Its elements as another layout has them. The layout's addresses are the array's own.
Handle seen_as(const Handle& value, const Layout& layout);
/// The same, for a layout within elements that are in C order from the address 0.
Handle part_of(const Handle& value, Layout layout);
Handle broadcast(const Handle& value, const Axes& shape);
/// With no copy, if it is in C order.
Handle reshaped(const Handle& value, const Axes& shape);
Handle flat(const Handle& value);
Handle reversed(const Handle& value, int axis);

}  // namespace fw::gradients
