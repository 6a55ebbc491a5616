#include "ir/analysis.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "ir/evaluate.h"

namespace fw::ir {
namespace {

/// Follows the part of a loop that depends only on constants.
class ConstantTrips {
public:
    ConstantTrips(const Function& function, const Inst& loop)
        : function_(function), body_(loop.blocks[0]) {
        enter(loop.args);
    }

    /// Runs one trip, and returns what it found the condition to be.
    std::optional<bool> run_trip(Value condition) {
        for (const Value value : body_.insts) {
            const Inst& inst = function_[value];
            if (!is_pure(inst.op) || info(inst.op).kind == Kind::math || inst.args.empty())
                continue;
            std::array<std::uint64_t, 3> args{};
            std::size_t count = 0;
            for (const Value arg : inst.args) {
                if (const auto bits = bits_of(arg)) args[count++] = *bits;
            }
            if (count < inst.args.size()) continue;
            known_[value] = evaluate(inst.op, inst.type, function_[inst.args.back()].type, args);
        }
        const auto outcome = bits_of(condition);
        enter(body_.yields);
        return outcome ? std::optional(*outcome != 0) : std::nullopt;
    }

private:
    std::optional<std::uint64_t> bits_of(Value value) const {
        if (function_[value].op == Op::constant) return function_[value].imm;
        const auto entry = known_.find(value);
        return entry != known_.end() ? std::optional(entry->second) : std::nullopt;
    }

    void enter(const Values& values) {
        std::unordered_map<Value, std::uint64_t> next;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (const auto bits = bits_of(values[i])) next[body_.carried[i]] = *bits;
        }
        known_ = std::move(next);
    }

    const Function& function_;
    const Block& body_;
    std::unordered_map<Value, std::uint64_t> known_;
};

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
            const std::size_t deciding = inst.op == Op::exit_if ? 1 : inst.args.size();
            for (std::size_t i = 0; i < deciding; ++i) mark(value, varying[inst.args[i]]);
            if (inst.op == Op::input) mark(value, parameters_[inst.ref]);
            if (inst.op == Op::load) mark(value, function_.locals[inst.ref].table.empty());
            mark(value, is_atomic(inst.op) || inst.op == Op::exchange);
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

std::optional<int> trip_count(const Function& function, const Inst& loop, int limit) {
    Values conditions;
    for (const Value value : loop.blocks[0].insts) {
        if (function[value].op == Op::exit_if) conditions.push_back(function[value].args[0]);
    }
    if (conditions.size() != 1) return std::nullopt;
    ConstantTrips simulation(function, loop);
    for (int trips = 0; trips <= limit; ++trips) {
        const auto exits = simulation.run_trip(conditions[0]);
        if (!exits) break;
        if (*exits) return trips;
    }
    return std::nullopt;
}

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

std::vector<CountedLoop> counted_loops(const Function& function) {
    const auto is_constant_from = [&](Value value, std::int64_t least) {
        const Inst& inst = function[value];
        return inst.op == Op::constant && inst.type == Type::int32 &&
               Scalar{inst.type, inst.imm}.as_signed() >= least;
    };
    const auto counts_up = [&](const Inst& loop, Value value) {
        const Block& body = loop.blocks[0];
        const std::size_t i = std::ranges::find(body.carried, value) - body.carried.begin();
        if (i == body.carried.size() || !is_constant_from(loop.args[i], 0)) return false;
        const Inst& next = function[body.yields[i]];
        return next.op == Op::add && next.args[0] == value && is_constant_from(next.args[1], 1);
    };
    const auto bound_of = [&](const Inst& loop) -> std::optional<std::uint32_t> {
        for (const Value value : loop.blocks[0].insts) {
            if (function[value].op != Op::exit_if) continue;
            const Inst& ends = function[function[value].args[0]];
            if (ends.op != Op::bit_not) continue;
            const Inst& test = function[ends.args[0]];
            if ((test.op == Op::lt || test.op == Op::le) && counts_up(loop, test.args[0]) &&
                function[test.args[1]].op == Op::input)
                return function[test.args[1]].ref;
        }
        return std::nullopt;
    };
    std::vector<CountedLoop> loops;
    for (const Value value : function.body.insts) {
        const Inst& inst = function[value];
        if (const auto bound = inst.op == Op::loop ? bound_of(inst) : std::nullopt)
            loops.push_back({*bound, cost_of(function, inst.blocks[0])});
    }
    return loops;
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

bool is_scan(const Function& function, const Inst& inst) {
    if (inst.op != Op::loop) return false;
    bool reads = false;
    bool is_innermost = true;
    function.walk(inst.blocks[0], [&](Value, const Inst& step) {
        reads = reads || (step.op == Op::read && function.parameters[step.ref].whole_axes > 0);
        is_innermost = is_innermost && step.op != Op::loop;
    });
    return reads && is_innermost;
}

bool has_scan(const Function& function) {
    bool found = false;
    function.walk(function.body,
                  [&](Value, const Inst& inst) { found = found || is_scan(function, inst); });
    return found;
}

int team_size(const Function& function) {
    std::uint64_t size = 1;
    function.walk(function.body, [&](Value, const Inst& inst) {
        if (inst.op == Op::exchange) size = std::max(size, 2 * inst.imm);
        if (inst.op == Op::barrier) size = std::max(size, inst.imm);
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

std::vector<std::uint32_t> loop_bounds(const Function& function) {
    std::vector<std::uint32_t> parameters;
    const auto beneath = [&](Value value) -> const Inst& {
        while (function[value].op == Op::bit_not || function[value].op == Op::convert)
            value = function[value].args[0];
        return function[value];
    };
    function.walk(function.body, [&](Value, const Inst& inst) {
        if (inst.op != Op::exit_if) return;
        for (const Value side : beneath(inst.args[0]).args) {
            if (beneath(side).op == Op::input) parameters.push_back(beneath(side).ref);
        }
    });
    return parameters;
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
