// Operations on arrays, with NumPy's types and shapes. Each throws at once if NumPy would.
#pragma once

#include "lazy/evaluate.h"
#include "runtime/call/arguments.h"

namespace fw::lazy {

/// A value, or else a number or borrowed elements.
struct Given {
    Handle value = nullptr;
    const runtime::Argument* other = nullptr;
};

/// Its operands must be on that device, and its result of that type and shape.
Handle record(Recipe recipe, DType type, const Axes& shape, runtime::Queue& home);

/// A ufunc, `where`, or the name of a type, which converts.
Handle map(std::string_view function, std::span<const Given> operands);

Handle roll(const Handle& value, std::int64_t shift, int axis);

Handle reduce(std::string_view function, const Handle& terms, const Along& along, int ddof);

/// `cumsum`, `cumprod`, `sort` or `argsort`. With no axis, it is flat.
Handle along(std::string_view function, const Handle& value, std::optional<int> axis);

/// With its operands on one device.
Finale finale_for(std::span<const std::string> expressions, std::span<const Given> operands);

/// It converts, broadcasts, and runs now.
void assign(const Handle& target, const Given& source);

/// With a value of its own type and shape. Whatever would read it runs first, but for `spared`.
void overwrite(const runtime::Array& place, const Handle& value, const Value* spared = nullptr);

}  // namespace fw::lazy
