#pragma once

#include "gradients/arithmetic.h"
#include "lazy/trace.h"

namespace fw::gradients {

/// A hole is an adjoint of 0, of an element that was not chosen. It stays 0 whatever the element's
/// own derivative is, which takes a test for each product.
bool leaves_holes(const lazy::Node& node);

/// The adjoint of that operand of a node that has a Recipe, from that of its result, which may be
/// yet to broadcast. So may this. It asks for the operands' values only if it needs them.
Handle pull_back_recipe(const lazy::Node& node, std::size_t operand, const Handle& adjoint,
                        bool has_holes, FunctionRef<const std::vector<lazy::Operand>&()> operands);

}  // namespace fw::gradients
