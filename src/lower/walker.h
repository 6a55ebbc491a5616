// What the two ways to write a Sweep have in common: finding each parameter along the walk.
#pragma once

#include <map>

#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/sweep.h"

namespace fw::lower {

/// A parameter and one of its components.
using Component = std::pair<std::uint32_t, std::uint64_t>;
using Components = std::map<Component, ir::Value>;

/// One copy of a function's body, whose inputs and outputs are the caller's business.
class Instance final : public ir::Rewriter {
public:
    Instance(const ir::Function& source, ir::Builder& out, FunctionRef<ir::Value(Component)> input)
        : Rewriter(source, out), input_(input) {}

    using Rewriter::mapped;

    Components outputs;
    /// A value to take from a parameter, rather than compute.
    std::optional<std::pair<ir::Value, Component>> supplied;

private:
    void visit(ir::Value value) override;

    FunctionRef<ir::Value(Component)> input_;
};

class Walker {
protected:
    Walker(const ir::Function& function, const Sweep& sweep);

    /// A distance along the walk. The small constant is kept apart, to show that reads are
    /// adjacent.
    struct Distance {
        ir::Term shared;
        /// Which place of the block it is from, in C order.
        int copy = 0;
        int neighbour = 0;
        /// Whether `shared` is a multiple of the sweep's `neighbours`.
        bool is_aligned = false;
    };

    ir::Term term(ir::Value value) { return {&b_, value}; }
    /// An array's offset or a counter's value, `step` places along from this element's first.
    ir::Term position(Component component, Distance step);
    ir::Value fetch(Component component, Distance step);
    void store(Component component, Distance step, ir::Value value);
    void store(const Components& components, Distance step);

    const ir::Function& function_;
    const Sweep& sweep_;
    ir::Builder b_;
    const ir::Term zero_ = term(b_.number(ir::Type::int32, 0));
    ir::Term lane_ = zero_;
    /// The length of this stretch.
    ir::Term count_ = zero_;
    /// The places of the block.
    int copies_ = 1;

private:
    void assign_roles();

    /// For each axis of the block: how far before its own place this element starts.
    std::vector<ir::Term> shifts_;
};

/// For a Sweep that has an order.
ir::Function walk_in_order(const ir::Function& function, const Sweep& sweep);

}  // namespace fw::lower
