#include "ir/analysis.h"
#include "ir/loops.h"
#include "ir/passes.h"
#include "ir/rewriter.h"

namespace fw::ir {
namespace {

constexpr int most_trips = 32;
/// Past this much work the loop's own overhead is noise, and unrolling only slows the compile.
constexpr double most_cost = 320;

class Unroller final : public Rewriter {
public:
    using Rewriter::Rewriter;

private:
    void visit(Value value) override {
        const Inst& inst = source_[value];
        if (inst.op != Op::loop) return Rewriter::visit(value);
        const Block& body = inst.blocks[0];
        const auto trips = trip_count(source_, inst, most_trips);
        if (!trips || *trips * cost_of(source_, body) > most_cost) return Rewriter::visit(value);

        Values carried = mapped(inst.args);
        for (int trip = 0;; ++trip) {
            bind(body.carried, carried);
            for (const Value step : body.insts) {
                if (source_[step].op != Op::exit_if) {
                    rewrite({.carried = {}, .insts = {step}, .yields = {}});
                } else if (trip == *trips) {
                    return bind(inst.results, mapped(std::span(source_[step].args).subspan(1)));
                }
            }
            carried = mapped(body.yields);
        }
    }
};

}  // namespace

Function unroll_loops(const Function& function) {
    return rewritten<Unroller>(function);
}

}  // namespace fw::ir
