#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"

namespace fw::ir {
namespace {

class Fuser final : public Rewriter {
public:
    Fuser(const Function& source, Builder& out)
        : Rewriter(source, out), uses_(count_uses(source)) {}

private:
    /// With a second use, one would see the product rounded and the other not: p - p would not be
    /// 0.
    bool fuses(Value value) const {
        const Inst& inst = source_[value];
        return inst.op == Op::mul && inst.flags.contract && uses_[value] == 1;
    }

    Value replace(const Inst& inst, const Values& args) override {
        if ((inst.op != Op::add && inst.op != Op::sub) || !inst.flags.contract) {
            return Rewriter::replace(inst, args);
        }
        const auto second = [&](Value term) {
            return inst.op == Op::sub ? out_.apply(Op::neg, {term}) : term;
        };
        // Of two products, the earlier may have been hoisted out of a loop, and should stay there.
        if (fuses(inst.args[0]) && (!fuses(inst.args[1]) || inst.args[1] < inst.args[0])) {
            const Values factors = mapped(source_[inst.args[0]].args);
            return out_.apply(Op::fma, {factors[0], factors[1], second(args[1])});
        }
        if (fuses(inst.args[1])) {
            const Values factors = mapped(source_[inst.args[1]].args);
            return out_.apply(Op::fma, {factors[0], second(factors[1]), args[0]});
        }
        return Rewriter::replace(inst, args);
    }

    ValueMap<int> uses_;
};

}  // namespace

Function fuse_multiply_adds(const Function& function) {
    Function fused = rewritten<Fuser>(function);
    remove_dead_code(fused);
    return fused;
}

}  // namespace fw::ir
