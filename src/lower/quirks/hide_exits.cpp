// Compilers for GPUs take it that every loop ends, and so make `while (i != 1) i += 2;` give 1 for
// an even i. They cannot reason from an exit that a bit unknown to them might turn round.
#include <algorithm>
#include <utility>

#include "ir/analysis.h"
#include "ir/loops.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;
using ir::Value;

class ExitHider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::loop) {
            const auto outer = std::exchange(variable_, variable_of(inst));
            Rewriter::visit(value);
            variable_ = outer;
        } else if (inst.op == Op::exit_if && variable_) {
            const ir::Values args = mapped(inst.args);
            out_.exit_if((Term{&out_, args[0]} ^ hidden_false(*variable_)).value,
                         {args.begin() + 1, args.end()});
        } else {
            Rewriter::visit(value);
        }
    }

    /// Any number that the loop carries, unless it is left alone so that it may be unrolled.
    std::optional<Value> variable_of(const ir::Inst& loop) const {
        const ir::Values& carried = loop.blocks[0].carried;
        const auto number = std::ranges::find_if(
            carried, [&](Value variable) { return source_[variable].type != Type::boolean; });
        if (carried.empty() || counts_to_a_limit(source_, loop)) return std::nullopt;
        return number != carried.end() ? *number : carried[0];
    }

    /// It seems to change from trip to trip, or else it would be tested once, before the loop.
    Term hidden_false(Value variable) {
        Term bits{&out_, mapped(variable)};
        if (is_float(bits.type())) bits = bits.to(Type::float32).bits_as(Type::uint32);
        return (bits.to(Type::uint32) & bits.with(out_.hidden_zero())) != 0;
    }

    /// Of the innermost loop.
    std::optional<Value> variable_;
};

}  // namespace

ir::Function hide_exits(const ir::Function& function) {
    return contains(function, Op::loop) ? ir::rewritten<ExitHider>(function) : function;
}

}  // namespace fw::lower
