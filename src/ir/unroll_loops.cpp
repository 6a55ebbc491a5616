#include "ir/analysis.h"
#include "ir/loops.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"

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

class PartialUnroller final : public Rewriter {
public:
    PartialUnroller(const Function& source, Builder& out, int together)
        : Rewriter(source, out), together_(together) {}

private:
    void visit(Value value) override {
        const Inst& inst = source_[value];
        const std::optional<Counter> counter =
            inst.op == Op::loop ? counter_of(source_, inst) : std::nullopt;
        if (!counter || cost_of(source_, inst.blocks[0]) > most_cost / 4)
            return Rewriter::visit(value);
        const Block& body = inst.blocks[0];
        const auto trip = [&](const Values& carried, bool may_leave) {
            bind(body.carried, carried);
            for (const Value step : body.insts) {
                const Values& args = source_[step].args;
                if (source_[step].op != Op::exit_if) {
                    rewrite({.carried = {}, .insts = {step}, .yields = {}});
                } else if (may_leave) {
                    out_.exit_if(mapped(args[0]), mapped(std::span(args).subspan(1)));
                }
            }
            return mapped(body.yields);
        };
        const Term end{&out_, mapped(counter->end)};
        const Term early_end =
            apply(Op::max, end, end.number(INT32_MIN + together_)) - (together_ - 1);
        const Values rest =
            out_.loop(mapped(inst.args), types_of(body.carried), [&](Values carried) {
                out_.exit_if((~(end.with(carried[counter->place]) < early_end)).value, carried);
                for (int i = 0; i < together_; ++i) carried = trip(carried, false);
                return carried;
            });
        bind(inst.results, out_.loop(rest, types_of(inst.results),
                                     [&](const Values& carried) { return trip(carried, true); }));
    }

    std::vector<Type> types_of(const Values& values) const {
        std::vector<Type> types;
        for (const Value value : values) types.push_back(source_[value].type);
        return types;
    }

    int together_;
};

}  // namespace

Function unroll_partly(const Function& function, int together) {
    Function unrolled = rewritten<PartialUnroller>(function, together);
    remove_dead_code(unrolled);
    return unrolled;
}

Function unroll_loops(const Function& function) {
    return rewritten<Unroller>(function);
}

}  // namespace fw::ir
