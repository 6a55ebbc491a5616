// Mesa's software drivers go on computing a loop's values in the lanes that have left it, and mask
// only what they store in variables. A result is given a variable only if exits disagree on it. So
// the loop gets a further exit, which is never taken.
#include <algorithm>
#include <set>

#include "ir/rewriter.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Value;

class ResultPinner final : public ir::Rewriter {
public:
    ResultPinner(const ir::Function& source, ir::Builder& out) : Rewriter(source, out) {
        source.walk(source.body, [&](Value, const ir::Inst& loop) {
            if (loop.op != Op::loop) return;
            const ir::Block& body = loop.blocks[0];
            const auto is_variable = [&](Value result) {
                return std::ranges::count(body.carried, result) > 0;
            };
            const auto exposed = std::ranges::find_if(body.insts, [&](Value value) {
                return source[value].op == Op::exit_if &&
                       !std::ranges::all_of(std::span(source[value].args).subspan(1), is_variable);
            });
            if (exposed == body.insts.end()) return;
            exposed_exits_.insert(*exposed);
            for (const Value value : body.insts) {
                if (source[value].op == Op::exit_if) other_exits_.insert(value);
            }
        });
    }

private:
    void visit(Value value) override {
        if (exposed_exits_.contains(value)) {
            const Value zero = out_.hidden_zero();
            ir::Values others;
            for (const Value result : std::span(source_[value].args).subspan(1))
                others.push_back(out_.convert(zero, source_[result].type));
            out_.exit_if(out_.convert(zero, ir::Type::boolean), others);
        }
        if (!other_exits_.contains(value)) return Rewriter::visit(value);
        // One that it finds to be always taken makes it miscompile such a loop.
        const ir::Values args = mapped(source_[value].args);
        out_.exit_if(
            out_.apply(Op::ne, {out_.convert(args[0], ir::Type::uint32), out_.hidden_zero()}),
            {args.begin() + 1, args.end()});
    }

    std::set<Value> exposed_exits_;
    std::set<Value> other_exits_;
};

}  // namespace

ir::Function pin_loop_results(const ir::Function& function) {
    return ir::rewritten<ResultPinner>(function);
}

}  // namespace fw::lower
