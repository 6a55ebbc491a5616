#include "export/host_code.h"

#include <cmath>

#include "codegen/compile.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"
#include "math/library.h"
#include "support/fp_mode.h"

namespace fw::emit {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;

class AtomicRemover final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    void visit(ir::Value value) override {
        const ir::Inst& inst = source_[value];
        if (!is_atomic(inst.op)) return Rewriter::visit(value);
        const ir::Values args = mapped(inst.args);
        // A swap has the bits of its array's type.
        const Type stored = source_.parameters[inst.ref].type;
        const Term old =
            Term{&out_, out_.access(Op::read, inst.ref, stored, {args[0]})}.bits_as(inst.type);
        const Term next = inst.op == Op::compare_swap
                              ? select(old == old.with(args[1]), old.with(args[2]), old)
                              : apply(combining(inst.op), old, old.with(args[1]));
        out_.access(Op::write, inst.ref, stored, {args[0], next.bits_as(stored).value});
        bind(value, old.value);
    }
};

/// Without SSE4.1, a compiler calls libm for these.
class RoundingExpander final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        if (inst.op < Op::floor || inst.op > Op::rint) return Rewriter::replace(inst, args);
        return inline_call(out_, math::implementation(inst.op, inst.type, false, {}), args)[0];
    }
};

/// The IR may compute nonsense and then not select it. In C, a long shift or a float that no
/// integer holds is undefined even so.
class Definer final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        if (args.empty()) return Rewriter::replace(inst, args);
        const Term a{&out_, args.front()};
        const Term b{&out_, args.back()};
        if (inst.op == Op::shl || inst.op == Op::shr)
            return apply(inst.op, a, b & (bits_of(inst.type) - 1)).value;
        if (!is_float(a.type())) return Rewriter::replace(inst, args);
        if (inst.op == Op::abs) return magnitude_of(a).bits_as(inst.type).value;
        if (inst.op == Op::copysign)
            return (magnitude_of(a) | (as_bits(b) ^ magnitude_of(b))).bits_as(inst.type).value;
        if (inst.op != Op::convert || !is_integer(inst.type)) return Rewriter::replace(inst, args);
        const bool is_signed = is_signed_integer(inst.type);
        const double beyond = std::ldexp(1.0, bits_of(inst.type) - (is_signed ? 1 : 0));
        const Term fits = (is_signed ? a >= -beyond : a > -1) & (a < beyond);
        return select(fits, a, a.number(0)).to(inst.type).value;
    }

    static Term as_bits(Term x) {
        return x.bits_as(x.type() == Type::float64 ? Type::uint64 : Type::uint32);
    }
    static Term magnitude_of(Term x) { return as_bits(x) & (~as_bits(x).number(0) >> 1); }
};

}  // namespace

Target portable_cpu_target() {
    return {.name = "c",
            .limits = {.vector_bytes = vector_alignment},
            .traits = {.rounds_long_integers_twice = true}};
}

Code for_host(const Code& kernel, bool has_fma) {
    const IeeeMode mode;
    Target target = portable_cpu_target();
    target.traits.has_fma = target.traits.has_mad = has_fma;
    Code code = codegen::bind(kernel.function, kernel.variant, target);
    ir::Function& function = code.function;
    function = lower::for_target(ir::rewritten<AtomicRemover>(function), target.traits,
                                 code.variant.is_reproducible);
    function = ir::rewritten<Definer>(ir::rewritten<RoundingExpander>(function));
    function = lower::hide_bit_masks(function);
    remove_dead_code(function);
    verify(function);
    return code;
}

ir::Function for_host(const ir::Function& function, bool is_reproducible) {
    Code code{function, {.bindings = {}, .is_reproducible = is_reproducible}};
    for (const ir::Parameter& parameter : function.parameters)
        code.variant.bindings.push_back({parameter.type, Access::scalar});
    return for_host(code, false).function;
}

}  // namespace fw::emit
