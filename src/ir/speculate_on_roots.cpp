#include <algorithm>
#include <optional>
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

    /// The branch that mends an exact root whose operand was out of the usual range.
    bool is_mending(const Inst& inst) const {
        if (inst.op != Op::branch || !inst.flags.unlikely) return false;
        const auto is_plain = [&](Value value) { return is_pure(source_[value].op); };
        const auto is_root = [&](Value value) { return source_[value].op == Op::sqrt; };
        const Values& rare = inst.blocks[0].insts;
        return std::ranges::any_of(rare, is_root) && std::ranges::all_of(rare, is_plain) &&
               inst.blocks[1].insts.empty() &&
               count_floats(inst.results) == std::ssize(inst.results);
    }

    std::ptrdiff_t count_floats(const Values& values) const {
        return std::ranges::count_if(values,
                                     [&](Value value) { return is_float(source_[value].type); });
    }

    struct Roots {
        bool has_careful = false;
        bool has_mending = false;
    };

    Roots roots_in(const Inst& control) const {
        Roots roots;
        for (const Block& block : control.blocks) {
            source_.walk(block, [&](Value, const Inst& inst) {
                roots.has_careful = roots.has_careful || is_careful_root(inst);
                roots.has_mending = roots.has_mending || is_mending(inst);
            });
        }
        return roots;
    }

    /// A wrong root must do no harm: the loop changes nothing outside, and no float decides where
    /// it reads or when it ends.
    bool is_worth_a_guess(const Inst& loop) const {
        if (const Roots roots = roots_in(loop); !roots.has_careful && !roots.has_mending)
            return false;
        bool is_harmless = true;
        // The integers and bools that come from floats.
        ValueMap<bool> is_swayed(source_);
        const auto any_swayed = [&](const Values& values) {
            return std::ranges::any_of(values, [&](Value value) { return is_swayed[value]; });
        };
        std::vector blocks{loop.blocks.data()};
        source_.walk(loop.blocks[0], [&](Value value, const Inst& inst) {
            for (const Block& arm : inst.blocks) blocks.push_back(&arm);
            if (is_pure(inst.op)) {
                is_swayed[value] =
                    !is_float(inst.type) && (any_swayed(inst.args) || count_floats(inst.args) > 0);
            } else if (!is_mending(inst)) {
                is_harmless =
                    is_harmless && !any_swayed(inst.args) &&
                    (inst.op == Op::read || inst.op == Op::branch || inst.op == Op::exit_if);
            }
        });
        const auto passes_sway_on = [&](const Block* block) { return any_swayed(block->yields); };
        return is_harmless && std::ranges::none_of(blocks, passes_sway_on);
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
        if (watch_ && is_mending(inst)) {
            watch_->is_sound = out_.apply(
                Op::bit_and, {watch_->is_sound, out_.apply(Op::bit_not, {mapped(inst.args[0])})});
            return bind(inst.results, mapped(inst.blocks[1].yields));
        }
        if (inst.op != Op::loop || !is_worth_a_guess(inst)) return Rewriter::visit(value);
        const auto run = [&] {
            Rewriter::visit(value);
            return mapped(inst.results);
        };
        watch_ = {out_.number(Type::uint32, -1), out_.number(Type::boolean, 1)};
        Values guessed = run();
        const auto [least, is_sound] = *std::exchange(watch_, std::nullopt);
        const Term was_wrong = (Term{&out_, least} < (1 << 24) - 1) | ~Term{&out_, is_sound};
        Block again = out_.arm(run);
        bind(inst.results, out_.branch(was_wrong.value, std::move(again),
                                       out_.arm([&] { return guessed; }), true));
    }

    Value replace(const Inst& inst, const Values& args) override {
        if (!watch_ || !is_careful_root(inst)) return Rewriter::replace(inst, args);
        // The shift drops a sign. Taking 1 off makes zero, whose guess is right, the greatest.
        const Term bits = Term{&out_, args[0]}.bits_as(Type::uint32);
        const Term size = (is_sum_of_squares(inst.args[0]) ? bits : bits << 1) - 1;
        watch_->least = apply(Op::min, size, size.with(watch_->least)).value;
        return out_.apply(Op::rsqrt_guess, args);
    }

    std::vector<Value*> watched_in(Value control) {
        if (!watch_) return {};
        const Roots roots = roots_in(source_[control]);
        std::vector<Value*> watched;
        if (roots.has_careful) watched.push_back(&watch_->least);
        if (roots.has_mending) watched.push_back(&watch_->is_sound);
        return watched;
    }

    Values threaded(Value control) override {
        Values values;
        for (const Value* watched : watched_in(control)) values.push_back(*watched);
        return values;
    }
    void set_threaded(Value control, std::span<const Value> values) override {
        auto next = values.begin();
        for (Value* watched : watched_in(control)) *watched = *next++;
    }

    struct Watch {
        Value least;     ///< The least size of any careful root's operand so far.
        Value is_sound;  ///< Whether no exact root has needed mending.
    };
    /// While guessing.
    std::optional<Watch> watch_;
};

}  // namespace

Function speculate_on_roots(const Function& function) {
    return rewritten<Speculator>(function);
}

}  // namespace fw::ir
