#include <utility>
#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/ranges.h"
#include "ir/rewriter.h"

namespace fw::ir {
namespace {

class CheckDropper final : public Rewriter {
public:
    CheckDropper(const Function& source, Builder& out)
        : Rewriter(source, out), is_needless_(source), has_passed_(source) {
        survey(source.body, Ranges(source));
    }

private:
    void survey(const Block& block, Ranges known) {
        Values passed;
        for (const Value value : block.insts) {
            const Inst& inst = source_[value];
            if (inst.op == Op::check) {
                is_needless_[value] = std::exchange(has_passed_[inst.args[0]], true);
                if (is_needless_[value]) continue;
                passed.push_back(inst.args[0]);
                is_needless_[value] = known.proves(inst.args[0]);
            }
            if (inst.op == Op::exit_if) known.assume(inst.args[0], false);
            for (const Block& inner : inst.blocks) {
                Ranges inside = known;
                inst.op == Op::loop ? inside.enter_loop(inst)
                                    : inside.assume(inst.args[0], &inner == inst.blocks.data());
                survey(inner, std::move(inside));
            }
        }
        for (const Value condition : passed) has_passed_[condition] = false;
    }

    void visit(Value value) override {
        if (is_needless_[value]) return;
        // With nothing assumed, it also holds for the lanes that a branch has masked off.
        const std::optional<Value> winner = Ranges(source_).winner(source_[value]);
        winner ? bind(value, mapped(*winner)) : Rewriter::visit(value);
    }

    ValueMap<bool> is_needless_;
    ValueMap<bool> has_passed_;
};

}  // namespace

Function drop_needless_checks(const Function& function) {
    const bool has_any = !function.faults.empty() || contains(function, Op::read);
    return has_any ? rewritten<CheckDropper>(function) : function;
}

}  // namespace fw::ir
