#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/lower.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;

class AtomicExpander final : public ir::Rewriter {
public:
    AtomicExpander(const ir::Function& source, ir::Builder& out, const Traits& target)
        : Rewriter(source, out), target_(target) {}

private:
    void visit(ir::Value value) override {
        const ir::Inst& inst = source_[value];
        if (!is_atomic(inst.op) || inst.op == Op::compare_swap) return Rewriter::visit(value);
        const ir::Value offset = mapped(inst.args[0]);
        const Term operand{&out_, mapped(inst.args[1])};
        const Type bits = size_of(inst.type) == 8 ? Type::uint64 : Type::uint32;
        const auto access = [&](Op op, Type type, const ir::Values& args) {
            return operand.with(out_.access(op, inst.ref, type, args));
        };

        if (target_.has_native(inst)) {
            // A sum's bits do not depend on its sign, and some targets have only the unsigned one.
            const Type type = inst.op == Op::atomic_add && is_integer(inst.type) ? bits : inst.type;
            return bind(value, access(inst.op, type, {offset, operand.bits_as(type).value})
                                   .bits_as(inst.type)
                                   .value);
        }
        const Term guess = access(Op::read, inst.type, {offset}).bits_as(bits);
        const ir::Values replaced =
            out_.loop({guess.value}, {&bits, 1}, [&](const ir::Values& carried) {
                const Term seen = operand.with(carried[0]);
                const Term wanted =
                    apply(combining(inst.op), seen.bits_as(inst.type), operand).bits_as(bits);
                out_.exit_if((wanted == seen).value, {seen.value});
                const Term found =
                    access(Op::compare_swap, bits, {offset, seen.value, wanted.value});
                out_.exit_if((found == seen).value, {seen.value});
                return ir::Values{found.value};
            });
        bind(value, out_.bitcast(replaced[0], inst.type));
    }

    const Traits& target_;
};

}  // namespace

ir::Function expand_atomics(const ir::Function& function, const Traits& target) {
    return ir::rewritten<AtomicExpander>(function, target);
}

}  // namespace fw::lower
