// Scans, selections, and reductions that do not commute. A launch folds each stretch to its total,
// or goes through it from the total of all that come before and writes, or does both.
#pragma once

#include <functional>

#include "lower/walker.h"

namespace fw::lower {

/// As it stands, each element of the launch has a stretch to itself.
class OrderedWalker : protected Walker {
public:
    OrderedWalker(const ir::Function& function, const Sweep& sweep);
    virtual ~OrderedWalker() = default;

    ir::Function build() &&;

protected:
    using Term = ir::Term;
    /// The parts of all the reductions' states.
    using State = ir::Values;
    using Join = std::function<State(const State&, const State&)>;

    /// Returns the stretch's total.
    virtual State fold();
    /// These write the outputs, from the total of the stretches before.
    virtual void scan(const State& carry);
    virtual void pack(Term kept_before);

    bool writes() const { return !phase_.outputs.empty(); }
    bool selects() const { return order_.selects && !sweep_.combines; }
    Term given(std::uint32_t parameter);
    /// The total up to the end of the stretch before that one, which is counted from this one.
    State carry_into(Term stretch);
    /// Of a team: the total up to the end of this stretch is a result of the launch.
    void leave_total(const State& total);

    State joined(const State& earlier, const State& later);
    /// `known` has what has been read at that place.
    State lifted(Distance at, Components& known);
    Components outputs(std::span<const std::uint32_t> wanted, const State& state, Distance at,
                       Components& known);
    /// What a scan keeps of a place until it knows the carry: the terms that are not blank, and
    /// then the arrays' elements that the outputs read.
    ir::Values item_of(const State& terms, Distance at, Components& known);
    /// Values of an item's types.
    ir::Values item_model();
    /// Returns the terms, and adds the elements to `known`.
    State unpack(const ir::Values& item, Components& known) const;
    /// Whether a place in a selection's outputs is short of `end_`, and has not wrapped round.
    Term is_own(Term place) const;
    void write_packed(const Components& values, Term place);

    void when(Term condition, FunctionRef<void()> body);
    struct Progress {
        State state;
        Term place;
    };
    /// A loop, which goes on by `steps` while it is short of `end`.
    Progress repeat(State state, Term first, Term end, int steps,
                    FunctionRef<State(const State&, Term)> advance, bool stops_if_full = false);

    const Sweep::Phase& phase_ = sweep_.phases[0];
    const graph::Fusion::Order order_ = sweep_.order.value();
    std::vector<std::uint32_t> totals_;
    State identity_;
    /// Of a selection: how many were kept before its outputs start, and how many more are kept by
    /// the end of this stretch.
    Term base_ = zero_;
    Term end_ = zero_;
    const Join join_ = [this](const State& a, const State& b) { return joined(a, b); };

private:
    void write_total();
    void write_outputs();
    State total_up_to(Term stretch);
    Components instantiate(const ir::Function& body, Distance at, Components& known);
    State step(const State& before, Distance at, bool is_writing);
    State walk(const State& start, bool is_writing);

    std::vector<std::uint32_t> terms_;
    std::vector<std::uint32_t> carries_;
    std::vector<bool> is_blank_;
    /// What computes the terms, and what computes the rest from the totals.
    ir::Function lifting_;
    ir::Function writing_;
    std::vector<Component> read_by_outputs_;
};

/// For the teams of a GPU, and for those that are the lanes of a register.
ir::Function walk_tiles_in_order(const ir::Function& function, const Sweep& sweep);
ir::Function walk_registers_in_order(const ir::Function& function, const Sweep& sweep);

}  // namespace fw::lower
