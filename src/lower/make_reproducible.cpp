#include <algorithm>
#include <cmath>
#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/lower.h"
#include "math/library.h"
#include "support/fp_mode.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;
using ir::Value;
using ir::Values;

/// The type of the floats that an instruction takes or gives.
Type real_of(const ir::Function& function, const ir::Inst& inst) {
    return is_float(inst.type) || inst.args.empty() ? inst.type : function[inst.args.back()].type;
}

const ir::Function* flushing_version(Op op, Type real) {
    return math::find_function("flushing", info(op).name, real, {.emulates_subnormals = true});
}

/// Takes every liberty away.
class Strict : public ir::Rewriter {
public:
    Strict(const ir::Function& source, ir::Builder& out, const Traits& target)
        : Rewriter(source, out), target_(target) {}

protected:
    virtual Value replace_strictly(const ir::Inst& inst, const Values& args) {
        return Rewriter::replace(inst, args);
    }

    const Traits& target_;

private:
    Value replace(const ir::Inst& inst, const Values& args) final {
        const ir::FlagScope strict(out_, {.unchecked = inst.flags.unchecked});
        if (inst.op != Op::fma || !inst.flags.contract) return replace_strictly(inst, args);
        return out_.apply(Op::add, {out_.apply(Op::mul, {args[0], args[1]}), args[2]});
    }
};

/// Every device gets the library as it is for the plainest hardware.
class LibraryInliner final : public Strict {
public:
    using Strict::Strict;

private:
    Value replace_strictly(const ir::Inst& inst, const Values& args) override {
        const Type real = real_of(source_, inst);
        if (info(inst.op).kind != ir::Kind::math ||
            (!target_.is_ieee && flushing_version(inst.op, real) != nullptr))
            return Strict::replace_strictly(inst, args);
        return inline_call(out_, math::implementation(inst.op, real, false, {}), args)[0];
    }
};

/// Replaces the operations that a subnormal can affect, apart from division and sqrt.
class SubnormalEmulator final : public Strict {
public:
    using Strict::Strict;

private:
    Value replace_strictly(const ir::Inst& inst, const Values& args) override {
        const Type real = real_of(source_, inst);
        const bool is_left = inst.op == Op::div || inst.op == Op::sqrt || inst.op == Op::fma;
        if (!is_float(real) || is_left || drowns_subnormals(inst.op, args))
            return Strict::replace_strictly(inst, args);
        if (inst.op == Op::convert && is_float(inst.type) && is_float(out_.type_of(args[0])))
            return (inst.type == Type::float64 ? widened({&out_, args[0]})
                                               : narrowed({&out_, args[0]}))
                .value;
        const ir::Function* emulation =
            info(inst.op).kind == ir::Kind::math
                ? flushing_version(inst.op, real)
                : math::find_function("ieee", info(inst.op).name, real, {});
        return emulation != nullptr ? inline_call(out_, *emulation, args)[0]
                                    : Strict::replace_strictly(inst, args);
    }

    /// Beside a constant that is not tiny, a subnormal sums and compares as zero does.
    bool drowns_subnormals(Op op, const Values& args) const {
        return (op == Op::add || op == Op::sub || info(op).kind == ir::Kind::comparison) &&
               std::ranges::any_of(args, [&](Value arg) {
                   const auto constant = out_.known(arg);
                   return constant && std::abs(constant->as_double()) >= 0x1p-95;
               });
    }

    static Term widened(Term x) {
        const Term bits = x.bits_as(Type::uint32);
        const Term small = (bits & 0x7fffff).to(Type::float64) * 0x1p-149;
        const Term sign = (bits >> 31).to(Type::uint64) << 63;
        return select((bits & 0x7f800000) == 0,
                      (small.bits_as(Type::uint64) | sign).bits_as(Type::float64),
                      x.to(Type::float64));
    }

    /// The last place of 2^-97 is that of a subnormal float, so the sum does the rounding.
    static Term narrowed(Term x) {
        const Term size = apply(Op::abs, x);
        const Term small = (size + 0x1p-97).bits_as(Type::uint64).to(Type::uint32);
        const Term sign = (x.bits_as(Type::uint64) >> 63).to(Type::uint32) << 31;
        return select(size < 0x1p-126, small | sign, x.to(Type::float32).bits_as(Type::uint32))
            .bits_as(Type::float32);
    }
};

/// Gives division, sqrt and fma their one rounding, in the library's functions too.
class RoundingEmulator final : public Strict {
public:
    using Strict::Strict;

private:
    Value replace_strictly(const ir::Inst& inst, const Values& args) override {
        if (has_quick_inverse_root(inst))
            return call("inverse_root", inst.type, mapped(source_[inst.args[1]].args),
                        {true, target_.float_rsqrt_guess_bits});
        const bool divides = is_float(inst.type) && (inst.op == Op::div || inst.op == Op::sqrt) &&
                             !inst.flags.unchecked;
        const bool is_emulated =
            inst.op == Op::fma ? !target_.is_ieee || !target_.has_fma : divides && !target_.is_ieee;
        return is_emulated ? call(info(inst.op).name, inst.type, args, {target_.has_fma})
                           : Strict::replace_strictly(inst, args);
    }

    bool has_quick_inverse_root(const ir::Inst& inst) const {
        constexpr int enough_bits = 14;
        return target_.is_ieee && target_.float_rsqrt_guess_bits >= enough_bits &&
               inst.type == Type::float32 && is_inverse_root(source_, inst);
    }

    Value call(std::string_view name, Type real, const Values& args, math::Hardware hardware) {
        return inline_call(out_, *math::find_function("ieee", name, real, hardware), args)[0];
    }
};

}  // namespace

ir::Function make_reproducible(const ir::Function& function, const Traits& target) {
    const IeeeMode mode;
    ir::Function exact = ir::rewritten<LibraryInliner>(canonicalize_nans(function), target);
    exact = ir::rewritten<Strict>(exact, target);
    if (!target.is_ieee) exact = ir::rewritten<SubnormalEmulator>(exact, target);
    exact = ir::rewritten<RoundingEmulator>(exact, target);
    ir::remove_dead_code(exact);
    return exact;
}

}  // namespace fw::lower
