#pragma once

#include <map>

#include "derive/activity.h"
#include "ir/rewriter.h"
#include "ir/term.h"

namespace fw::derive {

/// Computes a function's values, and then their adjoints from last to first. It stores nothing: an
/// arm is computed again on the way back, and a loop's trips from a stack of checkpoints.
/// The function may have no local but tables.
class ReverseMode : public ir::Rewriter {
public:
    void run_both_ways();

protected:
    ReverseMode(const ir::Function& source, ir::Builder& out, const Activity& activity)
        : Rewriter(source, out), activity_(activity) {}

    /// It leaves out what changes an output.
    void visit(ir::Value value) override;
    void copy_as_it_is(ir::Value value) { Rewriter::visit(value); }
    /// Of what an output, a write or an atomic moves.
    virtual ir::Term cotangent_of(const ir::Inst& inst) = 0;
    /// Takes the adjoint of an input or a read.
    virtual void deliver(const ir::Inst& inst, ir::Term adjoint) = 0;

    const Activity& activity_;

private:
    using Insts = std::span<const ir::Value>;

    ir::Term adjoint_of(ir::Value value);
    ir::Values adjoints_of(const ir::Values& values);
    void set_adjoints(const ir::Values& values, std::span<const ir::Value> adjoints);
    void add_adjoint(ir::Value value, ir::Term part);
    /// Gives each of the values its target's adjoint, where that is active.
    void pass_adjoints(Insts values, const ir::Values& targets, const ir::Values& adjoints);
    /// Branches, and lets either arm change the adjoints of those values.
    void either(ir::Value condition, const ir::Values& changed, FunctionRef<void(bool)> arm);

    void replay(Insts insts);
    void reverse(Insts insts);
    void reverse_instruction(ir::Value value);
    void reverse_branch(const ir::Inst& inst);
    void reverse_loop(const ir::Inst& loop);
    /// From that instruction of the body on, whether the trip is left early or not.
    void reverse_trip(const ir::Inst& loop, Insts rest, const ir::Values& of_results,
                      const ir::Values& of_next);
    /// The trips that come round again.
    ir::Term count_trips(const ir::Inst& loop);
    ir::Values after_trips(const ir::Inst& loop, const ir::Values& state, ir::Term count);

    std::map<ir::Value, ir::Value> adjoints_;
};

/// Turns each local into one for each of its elements, which are then plain values.
ir::Function without_locals(const ir::Function& function);

}  // namespace fw::derive
