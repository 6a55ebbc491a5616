#include "ir/analysis.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/loops.h"

namespace fw::ir {
namespace {

class VaryingFinder {
public:
    VaryingFinder(const Function& function, const std::vector<bool>& parameters)
        : varying(function), function_(function), parameters_(parameters) {
        while (std::exchange(changed_, false)) visit(function.body);
    }

    ValueMap<bool> varying;

private:
    void mark(Value value, bool varies) {
        if (varies && !std::exchange(varying[value], true)) changed_ = true;
    }

    void visit(const Block& block) {
        for (const Value value : block.insts) {
            const Inst& inst = function_[value];
            if (inst.op == Op::loop) {
                visit_loop(value);
                continue;
            }
            if (inst.op == Op::ballot_count) continue;
            const std::size_t deciding = inst.op == Op::exit_if ? 1 : inst.args.size();
            for (std::size_t i = 0; i < deciding; ++i) mark(value, varying[inst.args[i]]);
            if (inst.op == Op::input) mark(value, parameters_[inst.ref]);
            if (inst.op == Op::load) mark(value, function_.locals[inst.ref].table.empty());
            mark(value, is_atomic(inst.op) || inst.op == Op::exchange || inst.op == Op::compress);
            for (const Block& arm : inst.blocks) {
                visit(arm);
                for (std::size_t i = 0; i < arm.yields.size(); ++i) {
                    mark(inst.results[i], varying[value] || varying[arm.yields[i]]);
                }
            }
        }
    }

    void visit_loop(Value value) {
        const Inst& loop = function_[value];
        const Block& body = loop.blocks[0];
        for (std::size_t i = 0; i < body.carried.size(); ++i) {
            mark(body.carried[i], varying[loop.args[i]] || varying[body.yields[i]]);
        }
        visit(body);
        for (const Value exit : body.insts) {
            if (function_[exit].op != Op::exit_if) continue;
            mark(value, varying[exit]);
            for (std::size_t i = 0; i < loop.results.size(); ++i) {
                mark(loop.results[i], varying[value] || varying[function_[exit].args[i + 1]]);
            }
        }
    }

    const Function& function_;
    const std::vector<bool>& parameters_;
    bool changed_ = true;
};

}  // namespace

double cost_of(const Function& function, const Block& block) {
    double cost = 0;
    for (const Value value : block.insts) {
        const Inst& inst = function[value];
        cost += info(inst.op).cost;
        if (inst.flags.unlikely) continue;
        const int repeats =
            inst.op == Op::loop ? trip_count(function, inst, 64).value_or(assumed_trips) : 1;
        for (const Block& inner : inst.blocks) cost += repeats * cost_of(function, inner);
    }
    return cost;
}

ValueMap<int> count_uses(const Function& function) {
    ValueMap<int> uses(function);
    function.walk(function.body, [&](Value, const Inst& inst) {
        for (const Value arg : inst.args) ++uses[arg];
        for (const Block& block : inst.blocks) {
            for (const Value yield : block.yields) ++uses[yield];
        }
    });
    return uses;
}

bool contains(const Function& function, Op op) {
    bool found = false;
    function.walk(function.body, [&](Value, const Inst& inst) { found = found || inst.op == op; });
    return found;
}

bool uses_type(const Function& function, Type type) {
    bool found = false;
    const auto has_type = [&](Value value) { return function[value].type == type; };
    function.walk(function.body, [&](Value value, const Inst& inst) {
        found = found || has_type(value) || std::ranges::any_of(inst.args, has_type) ||
                std::ranges::any_of(inst.results, has_type);
    });
    return found;
}

bool is_inverse_root(const Function& function, const Inst& inst) {
    if (inst.op != Op::div || function[inst.args[1]].op != Op::sqrt) return false;
    const Inst& dividend = function[inst.args[0]];
    return dividend.op == Op::constant && Scalar{inst.type, dividend.imm}.as_double() == 1;
}

bool scatters(const Function& function) {
    bool found = false;
    function.walk(function.body, [&](Value, const Inst& inst) {
        found = found || inst.op == Op::write || is_atomic(inst.op);
    });
    return found;
}

int team_size(const Function& function) {
    std::uint64_t size = 1;
    function.walk(function.body, [&](Value, const Inst& inst) {
        if (needs_team(inst.op))
            size = std::max(size, inst.op == Op::exchange ? 2 * inst.imm : inst.imm);
    });
    return static_cast<int>(size);
}

std::vector<bool> used_parameters(const Function& function) {
    std::vector<bool> used(function.parameters.size());
    function.walk(function.body, [&](Value, const Inst& inst) {
        if (names_parameter(inst.op)) used[inst.ref] = true;
    });
    return used;
}

bool usually_runs(const Function& function, const Block& block, Op op) {
    return std::ranges::any_of(block.insts, [&](Value value) {
        const Inst& inst = function[value];
        const auto inside = [&](const Block& inner) { return usually_runs(function, inner, op); };
        return inst.op == op || (!inst.flags.unlikely && std::ranges::any_of(inst.blocks, inside));
    });
}

Values free_values(const Function& function, const Block& block) {
    std::set<Value> used(block.yields.begin(), block.yields.end());
    std::set<Value> defined(block.carried.begin(), block.carried.end());
    function.walk(block, [&](Value value, const Inst& inst) {
        used.insert(inst.args.begin(), inst.args.end());
        defined.insert(value);
        defined.insert(inst.results.begin(), inst.results.end());
        for (const Block& inner : inst.blocks) {
            used.insert(inner.yields.begin(), inner.yields.end());
            defined.insert(inner.carried.begin(), inner.carried.end());
        }
    });
    Values free;
    std::ranges::copy_if(used, std::back_inserter(free), [&](Value value) {
        return !defined.contains(value) && function[value].op != Op::constant;
    });
    return free;
}

ValueMap<bool> find_varying(const Function& function, const std::vector<bool>& varying_parameters) {
    return VaryingFinder(function, varying_parameters).varying;
}

}  // namespace fw::ir
