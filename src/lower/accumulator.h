#pragma once

#include "ir/term.h"

namespace fw::lower {

/// The arithmetic of one component of a reduction.
///
/// An item is a term or a partial result: a value, followed by its place if one is wanted.
/// A state is what a loop carries. For a sum of floats it holds the rounding errors too, so that
/// a long loop is no less accurate than a tree.
class Accumulator {
public:
    Accumulator(ir::Builder& builder, ir::Reduction::Kind kind, ir::Type type,
                std::optional<ir::Type> place_type)
        : b_(&builder), kind_(kind), type_(type), place_type_(place_type) {}

    ir::Values first_state() const;
    ir::Values add(const ir::Values& state, const ir::Values& item) const;
    ir::Values as_item(const ir::Values& state) const;

    /// The order of the two does not matter.
    ir::Values merge(const ir::Values& a, const ir::Values& b) const;

private:
    bool is_compensated() const { return kind_ == ir::Reduction::Kind::sum && is_float(type_); }
    ir::Term term(ir::Value value) const { return {b_, value}; }

    ir::Builder* b_;
    ir::Reduction::Kind kind_;
    ir::Type type_;
    std::optional<ir::Type> place_type_;
};

}  // namespace fw::lower
