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
    /// If the items come `in_order` of their places, any place may be stood for by an int32 step.
    Accumulator(ir::Builder& builder, const graph::Combiner& combiner, bool in_order)
        : b_(&builder),
          combiner_(&combiner),
          has_steps_(in_order && combiner.identity.size() > 1) {}

    /// Whether it is, in all but the items of `merge`. That is far cheaper.
    bool has_steps() const { return has_steps_; }

    ir::Values first_state() const;
    ir::Values add(const ir::Values& state, const ir::Values& item) const;
    ir::Values as_item(const ir::Values& state) const;
    /// The outcome, if that is the only item.
    ir::Values alone(const ir::Values& item) const;

    /// Of an item, and one from further along the walk.
    ir::Values join(const ir::Values& earlier, const ir::Values& later) const;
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
    bool has_steps_;
};

}  // namespace fw::lower
