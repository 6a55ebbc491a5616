#include "export/usual_path.h"

#include <algorithm>

#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"

namespace fw::emit {
namespace {

using ir::Op;

bool has_likely_branch(const ir::Function& function, const ir::Block& block) {
    return std::ranges::any_of(block.insts, [&](ir::Value value) {
        const ir::Inst& inst = function[value];
        return inst.op == Op::branch &&
               (!inst.flags.unlikely || has_likely_branch(function, inst.blocks[1]));
    });
}

class Straightener final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

    void run() {
        Rewriter::run();
        out_.output(out_.add_parameter({"is_rare", ir::Role::out, DType::boolean}), 0, is_rare_);
        for (const ir::Value output : outputs_) Rewriter::visit(output);
    }

private:
    void visit(ir::Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::output) return outputs_.push_back(value);
        if (inst.op != Op::branch) return Rewriter::visit(value);
        is_rare_ = out_.apply(Op::bit_or, {is_rare_, mapped(inst.args[0])});
        bind(inst.results, rewrite(inst.blocks[1]));
    }

    ir::Value is_rare_ = out_.boolean(false);
    ir::Values outputs_;
};

}  // namespace

std::optional<ir::Function> usual_path(const ir::Function& function) {
    // A loop might never end on a rare element's wrong values.
    if (has_likely_branch(function, function.body) ||
        (usually_runs(function, function.body, Op::loop) && contains(function, Op::branch)))
        return std::nullopt;
    ir::Function usual = ir::rewritten<Straightener>(function);
    remove_dead_code(usual);
    return usual;
}

}  // namespace fw::emit
