#pragma once

#include "graph/combiner.h"
#include "ir/term.h"

namespace fw::lower {

/// The arithmetic of one component of a reduction.
///
/// An item is a term or a partial result. A state is what a loop carries. For a sum of floats it
/// holds the rounding errors too, so that a long loop is no less accurate than a tree.
class Accumulator {
public:
    Accumulator(ir::Builder& builder, const graph::Combiner& combiner)
        : b_(&builder), combiner_(&combiner) {}

    ir::Values first_state() const;
    ir::Values add(const ir::Values& state, const ir::Values& item) const;
    ir::Values as_item(const ir::Values& state) const;
    /// The outcome, if that is the only item.
    ir::Values total_of(const ir::Values& item) const;

    /// The order of the two does not matter.
    ir::Values merge(const ir::Values& a, const ir::Values& b) const;

private:
    bool is_compensated() const {
        return combiner_->kind == graph::Combiner::Kind::sum &&
               is_float(combiner_->identity[0].type);
    }
    ir::Term term(ir::Value value) const { return {b_, value}; }

    ir::Builder* b_;
    const graph::Combiner* combiner_;
};

}  // namespace fw::lower
