#include <algorithm>
#include <functional>
#include <utility>

#include "ir/passes.h"

namespace fw::ir {
namespace {

/// Marks from the roots, so that values which only feed themselves round a loop die.
class Liveness {
public:
    Liveness(const Function& function, FunctionRef<bool(const Inst&)> is_root)
        : function_(function), needs_(function), stores_(function.locals.size()), live_(function) {
        link(function.body, std::nullopt);
        function.walk(function.body, [&](Value value, const Inst& inst) {
            if (is_root(inst)) pending_.push_back(value);
        });
        while (!pending_.empty()) {
            const Value value = pending_.back();
            pending_.pop_back();
            if (std::exchange(live_[value], true)) continue;
            add_pending(needs_[value]);
            const Inst& inst = function[value];
            if (inst.op == Op::load) add_pending(std::exchange(stores_[inst.ref], {}));
        }
    }

    bool operator()(Value value) const { return live_[value]; }

private:
    void add_pending(const Values& values) {
        pending_.insert(pending_.end(), values.begin(), values.end());
    }

    void link(const Block& block, std::optional<Value> owner) {
        for (const Value value : block.insts) {
            const Inst& inst = function_[value];
            if (owner) needs_[value].push_back(*owner);
            for (const Value result : inst.results) needs_[result].push_back(value);
            for (const Block& inner : inst.blocks) link(inner, value);
            if (inst.op == Op::loop) {
                link_loop(value);
            } else if (inst.op == Op::exit_if) {
                needs_[value].push_back(inst.args[0]);
            } else {
                std::ranges::copy(inst.args, std::back_inserter(needs_[value]));
            }
            if (inst.op == Op::branch) link_branch(inst);
            if (inst.op == Op::store || inst.op == Op::tally) stores_[inst.ref].push_back(value);
        }
    }

    void link_branch(const Inst& branch) {
        for (const Block& arm : branch.blocks) {
            for (std::size_t i = 0; i < arm.yields.size(); ++i) {
                needs_[branch.results[i]].push_back(arm.yields[i]);
            }
        }
    }

    void link_loop(Value value) {
        const Inst& loop = function_[value];
        const Block& body = loop.blocks[0];
        for (std::size_t i = 0; i < body.carried.size(); ++i) {
            needs_[body.carried[i]] = {loop.args[i], body.yields[i]};
        }
        bool can_end = false;
        for (const Value exit : body.insts) {
            if (function_[exit].op != Op::exit_if) continue;
            can_end = true;
            needs_[value].push_back(exit);
            for (std::size_t i = 0; i < loop.results.size(); ++i) {
                needs_[loop.results[i]].push_back(function_[exit].args[i + 1]);
            }
        }
        // Dropping an endless loop would give an answer where the kernel has none.
        if (!can_end) pending_.push_back(value);
    }

    const Function& function_;
    ValueMap<Values> needs_;
    std::vector<Values> stores_;
    ValueMap<bool> live_;
    Values pending_;
};

/// Keeps `values[offset + i]` where `deciders[i]` is live.
void keep_matching(Values& values, const Values& deciders, const Liveness& live,
                   std::size_t offset = 0) {
    std::size_t kept = offset;
    for (std::size_t i = 0; i < deciders.size(); ++i) {
        if (live(deciders[i])) values[kept++] = values[offset + i];
    }
    values.resize(kept);
}

void sweep(Function& function, Block& block, const Liveness& live) {
    std::erase_if(block.insts, std::not_fn(std::cref(live)));
    for (const Value value : block.insts) {
        Inst& inst = function[value];
        for (Block& inner : inst.blocks) {
            sweep(function, inner, live);
            if (inst.op == Op::branch) {
                keep_matching(inner.yields, inst.results, live);
                continue;
            }
            for (const Value exit : inner.insts) {
                if (function[exit].op != Op::exit_if) continue;
                keep_matching(function[exit].args, inst.results, live, 1);
            }
            keep_matching(inst.args, inner.carried, live);
            keep_matching(inner.yields, inner.carried, live);
            keep_matching(inner.carried, inner.carried, live);
        }
        keep_matching(inst.results, inst.results, live);
    }
}

}  // namespace

void remove_dead_code(Function& function) {
    const auto is_root = [](const Inst& inst) {
        return inst.op == Op::output || is_side_effect(inst.op);
    };
    sweep(function, function.body, Liveness(function, is_root));
}

Function slice(Function function, std::span<const std::uint32_t> outputs, bool keeps_side_effects) {
    const auto is_root = [&](const Inst& inst) {
        return inst.op == Op::output ? std::ranges::count(outputs, inst.ref) > 0
                                     : keeps_side_effects && is_side_effect(inst.op);
    };
    sweep(function, function.body, Liveness(function, is_root));
    return function;
}

}  // namespace fw::ir
