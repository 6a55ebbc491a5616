// From the ports of a fused function to a launch, and the variant of the kernel that it needs.
#pragma once

#include "codegen/launch.h"
#include "graph/fusion.h"
#include "graph/shapes.h"

namespace fw::runtime {

/// An array broadcast to `rank` axes. Its binding is `strided` until it is classified.
void describe_array(const ir::Parameter& parameter, const Layout& array, int rank, Operand& operand,
                    Binding& binding);

/// A number that the launch supplies, in 32 bits if it fits.
void describe_number(const ir::Parameter& parameter, std::int64_t value, Operand& operand,
                     Binding& binding);

/// Any parameter but a plain number, in a launch of `rank` axes. `base` is the layout of the array
/// beneath its port, if there is one. The operand must be blank.
void describe(const graph::Fusion& fusion, std::uint32_t i, const graph::Shapes& shapes,
              const Layout& base, int rank, Operand& operand, Binding& binding);

/// Whether an int32 is too short for the offsets of the array that the operand reaches.
bool has_long_offsets(const Operand& operand, DType storage);

/// Says how each binding moves along the innermost axis, and sets the variant's rank.
void classify(std::span<const ir::Parameter> parameters, Launch& launch, Variant& variant,
              bool knows_steps);

/// Where an operand with a step starts, in bytes from the origin of one of the call's arrays.
struct OperandInArray {
    std::uint32_t operand;
    std::uint32_t slot;
    std::int64_t origin;
};

/// Sets Binding::record for those that move together, and lie within one step.
void join_records(std::span<const ir::Parameter> parameters, std::span<OperandInArray> places,
                  std::span<const Operand> operands, int rank, std::span<Binding> bindings);

}  // namespace fw::runtime
