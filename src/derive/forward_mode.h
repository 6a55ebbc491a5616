#pragma once

#include <map>

#include "derive/activity.h"
#include "ir/rewriter.h"
#include "ir/term.h"

namespace fw::derive {

/// Copies a function, and computes each active value's tangents beside it, in several directions at
/// once. No whole array that is written may be active.
class ForwardMode : public ir::Rewriter {
protected:
    using Tangents = std::vector<ir::Term>;

    ForwardMode(const ir::Function& source, ir::Builder& out, const Activity& activity,
                std::size_t directions)
        : Rewriter(source, out), activity_(activity), directions_(directions) {}

    void visit(ir::Value value) override;
    void copy_as_it_is(ir::Value value) { Rewriter::visit(value); }
    /// Makes it move by 1 in that direction.
    void seed(ir::Value value, std::size_t direction);
    void set_tangents(ir::Value value, Tangents own) { tangents_[value] = std::move(own); }
    /// Zeros, unless it is active.
    Tangents tangents_of(ir::Value value);

    const Activity& activity_;

private:
    /// The counterparts of the values, and then their tangents wherever the `targets` are active.
    ir::Values with_tangents(std::span<const ir::Value> values, const ir::Values& targets);
    void bind_all(const ir::Values& targets, const ir::Values& all);
    void visit_branch(const ir::Inst& inst);
    void visit_loop(const ir::Inst& inst);
    void visit_local(ir::Value value);

    std::size_t directions_;
    std::map<ir::Value, Tangents> tangents_;
    /// For each active local, one for each direction.
    std::map<std::uint32_t, std::vector<std::uint32_t>> shadows_;
    const ir::Inst* loop_ = nullptr;
};

}  // namespace fw::derive
