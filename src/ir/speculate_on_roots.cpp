#include <algorithm>
#include <utility>

#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"

namespace fw::ir {
namespace {

class Speculator final : public Rewriter {
public:
    using Rewriter::Rewriter;

private:
    static bool is_careful_root(const Inst& inst) {
        return inst.op == Op::rsqrt && inst.type == Type::float32 && !inst.flags.fast;
    }

    /// A wrong root must do no harm: the loop changes nothing outside, and no float decides where
    /// it reads or when it ends.
    bool is_worth_a_guess(const Inst& loop) const {
        bool has_root = false;
        bool is_harmless = true;
        const auto holds_float = [&](Value value) { return is_float(source_[value].type); };
        source_.walk(loop.blocks[0], [&](Value, const Inst& inst) {
            has_root = has_root || is_careful_root(inst);
            const bool keeps_floats_apart =
                is_float(inst.type) || std::ranges::none_of(inst.args, holds_float);
            is_harmless =
                is_harmless && (is_pure(inst.op) ? keeps_floats_apart
                                                 : inst.op == Op::read || inst.op == Op::branch ||
                                                       inst.op == Op::exit_if);
        });
        return has_root && is_harmless;
    }

    bool is_sum_of_squares(Value value, int depth = 8) const {
        const Inst& inst = source_[value];
        if (inst.op == Op::constant) return Scalar{inst.type, inst.imm}.as_double() > 0;
        if (depth == 0) return false;
        const auto is_one = [&](Value part) { return is_sum_of_squares(part, depth - 1); };
        if (inst.op == Op::add) return std::ranges::all_of(inst.args, is_one);
        if (inst.op != Op::mul && inst.op != Op::fma) return false;
        return inst.args[0] == inst.args[1] && (inst.op == Op::mul || is_one(inst.args[2]));
    }

    void visit(Value value) override {
        const Inst& inst = source_[value];
        if (inst.op != Op::loop || !is_worth_a_guess(inst)) return Rewriter::visit(value);
        const auto run = [&] {
            Rewriter::visit(value);
            return mapped(inst.results);
        };
        least_ = {out_.number(Type::uint32, -1)};
        Values guessed = run();
        const Term met_subnormal = Term{&out_, std::exchange(least_, {})[0]} < (1 << 24) - 1;
        Block again = out_.arm(run);
        bind(inst.results, out_.branch(met_subnormal.value, std::move(again),
                                       out_.arm([&] { return guessed; }), true));
    }

    Value replace(const Inst& inst, const Values& args) override {
        if (least_.empty() || !is_careful_root(inst)) return Rewriter::replace(inst, args);
        // The shift drops a sign. Taking 1 off makes zero, whose guess is right, the greatest.
        const Term bits = Term{&out_, args[0]}.bits_as(Type::uint32);
        const Term size = (is_sum_of_squares(inst.args[0]) ? bits : bits << 1) - 1;
        least_[0] = apply(Op::min, size, size.with(least_[0])).value;
        return out_.apply(Op::rsqrt_guess, args);
    }

    Values threaded(Value /*control*/) override { return least_; }
    void set_threaded(Value /*control*/, std::span<const Value> values) override {
        least_.assign(values.begin(), values.end());
    }

    /// While guessing, one value: the least size of any operand so far.
    Values least_;
};

}  // namespace

Function speculate_on_roots(const Function& function) {
    return rewritten<Speculator>(function);
}

}  // namespace fw::ir
