// Matching what a caller passed to a kernel's parameters.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runtime/memory/array.h"

namespace fw::runtime {

struct Argument {
    /// Empty if it goes by position: the inputs in order, and then the outputs.
    std::string_view name = {};
    /// If it is not a number, it is the array.
    std::optional<Scalar> number = std::nullopt;
    Array array = {};
    /// Of a number: whether a formula gives it the type of the array that it meets.
    bool is_weak = true;
    /// Of a complex number, whose real part is `number`.
    std::optional<Scalar> imag = std::nullopt;

    bool is_composite() const { return number ? imag.has_value() : array.element != nullptr; }
};

/// For each input and output in order, its argument. An output's is null until it is allocated.
using Slots = std::vector<Argument*>;
using Parameters = std::span<const ir::Parameter>;

/// With `outputs_given` every output must have an argument, and without it none may.
void match_arguments(Parameters parameters, std::span<Argument> arguments, bool outputs_given,
                     Slots& slots);

/// Refuses what cannot be read or written, or would lose its fractions.
void check_arrays(Parameters parameters, const Slots& slots);

/// In its parameter's type, which must hold it.
Scalar converted(const ir::Parameter& parameter, Scalar number);

/// The axes of an argument that are axes of the launch.
inline int outer_rank(const ir::Parameter& parameter, const Layout& array) {
    return array.rank() - (parameter.has_row ? 1 : 0) - parameter.whole_axes;
}

}  // namespace fw::runtime
