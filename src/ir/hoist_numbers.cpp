#include <algorithm>
#include <map>
#include <set>

#include "ir/passes.h"
#include "ir/rewriter.h"

namespace fw::ir {
namespace {

class NumberHoister final : public Rewriter {
public:
    using Rewriter::Rewriter;

private:
    /// It is computed without its guards, which stay where they were.
    struct Hoisted {
        Value value;
        std::set<Value> guards = {};
    };

    void hoist(Value value, const Inst& inst) {
        const auto is_known = [&](Value arg) {
            return source_[arg].op == Op::constant || known_.contains(arg);
        };
        if ((!is_pure(inst.op) && inst.op != Op::guard) || inst.args.empty() ||
            !std::ranges::all_of(inst.args, is_known))
            return;
        Values args;
        std::set<Value> guards;
        for (const Value arg : inst.args) {
            args.push_back(unguarded(arg));
            if (known_.contains(arg))
                guards.insert(known_.at(arg).guards.begin(), known_.at(arg).guards.end());
        }
        if (inst.op == Op::guard) guards.insert(value);
        const FlagScope flags(out_, inst.flags);
        out_.origin = inst.origin;
        known_[value] = {inst.op == Op::guard ? args[0] : replace(inst, args), std::move(guards)};
    }

    Value unguarded(Value value) {
        return known_.contains(value) ? known_.at(value).value : mapped(value);
    }

    void visit(Value value) override {
        const Inst& inst = source_[value];
        if (const auto own = known_.find(value); own != known_.end()) {
            Value result = own->second.value;
            for (const Value guard : own->second.guards)
                result = out_.guard(result, unguarded(source_[guard].args[1]),
                                    source_.faults[source_[guard].ref]);
            return bind(value, result);
        }
        if (depth_ == 0) {
            for (const Block& block : inst.blocks)
                source_.walk(block, [&](Value inner, const Inst& own) { hoist(inner, own); });
        }
        ++depth_;
        Rewriter::visit(value);
        if (--depth_ == 0 && is_number(inst)) known_[value] = {mapped(value)};
    }

    bool is_number(const Inst& inst) const {
        if (inst.op == Op::input) {
            const Parameter& parameter = source_.parameters[inst.ref];
            return parameter.is_number || (parameter.role == Role::size && !parameter.of);
        }
        return (is_pure(inst.op) || inst.op == Op::guard) && !inst.args.empty() &&
               std::ranges::all_of(inst.args, [&](Value arg) {
                   return source_[arg].op == Op::constant || known_.contains(arg);
               });
    }

    std::map<Value, Hoisted> known_;
    int depth_ = 0;
};

}  // namespace

Function hoist_numbers(const Function& function) {
    Function hoisted = rewritten<NumberHoister>(function);
    remove_dead_code(hoisted);
    return hoisted;
}

}  // namespace fw::ir
