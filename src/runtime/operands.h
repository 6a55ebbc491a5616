// From matched arguments to a launch and the variant of the kernel that it needs.
#pragma once

#include "runtime/arguments.h"
#include "runtime/shapes.h"

namespace fw::runtime {

/// Refuses outputs that share memory.
void require_separate_outputs(Parameters parameters, const Slots& slots);

/// Replaces each input that an output could overwrite too early with a copy. With `is_map`, each
/// element is read before it is written. Returns whether an input remains that is an output too.
bool copy_overlapped_inputs(Parameters parameters, const Slots& slots, bool is_map);

/// An array broadcast to `rank` axes. Its binding is `strided` until it is classified.
void describe_array(const ir::Parameter& parameter, const Array& array, int rank, Operand& operand,
                    Binding& binding);

/// Points the operand of an array that was at `old_origin` to one that is laid out alike.
void relocate(Operand& operand, std::int64_t old_origin, const Array& array);

/// A number that the launch supplies, in 32 bits if it fits.
void describe_number(const ir::Parameter& parameter, std::int64_t value, Operand& operand,
                     Binding& binding);

/// The value of `size()` or `size(axis)`.
std::int64_t size_asked_by(const ir::Parameter& parameter, const Axes& shape);

/// An element's number along `axes` of the shape, in C order.
void describe_index(const ir::Parameter& parameter, const Axes& shape, AxisSet axes, int rank,
                    Operand& operand, Binding& binding);

/// Any parameter that has nothing to do with a reduction, for a launch of `shape` that is broadcast
/// to `rank` axes. The operand and the binding must be blank.
void describe(Parameters parameters, std::size_t i, const Slots& slots, const Axes& shape, int rank,
              Operand& operand, Binding& binding);

/// The same, and also the index and the count within a reduction.
void describe(Parameters parameters, std::size_t i, const Slots& slots, const LaunchShape& shape,
              int rank, Operand& operand, Binding& binding);

/// Whether an int32 is too short for the offsets of the array that the operand reaches.
bool has_long_offsets(const Operand& operand, DType storage);

/// Says how each binding moves along the innermost axis, and sets the variant's rank.
void classify(Parameters parameters, Launch& launch, Variant& variant);

}  // namespace fw::runtime
