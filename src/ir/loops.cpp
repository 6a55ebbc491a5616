#include "ir/loops.h"

#include <algorithm>
#include <unordered_map>

#include "ir/analysis.h"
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
            if (!can_fold(inst.op) || inst.args.empty()) continue;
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

/// What each of the loop's exits tests, apart from any negation.
Values tests_of(const Function& function, const Inst& loop) {
    Values tests;
    for (const Value value : loop.blocks[0].insts) {
        if (function[value].op != Op::exit_if) continue;
        const Value condition = function[value].args[0];
        const bool is_negated = function[condition].op == Op::bit_not;
        tests.push_back(is_negated ? function[condition].args[0] : condition);
    }
    return tests;
}

/// The constant that each trip adds to the value, if it is an integer that the loop carries, or 0.
std::int64_t step_of(const Function& function, const Inst& loop, Value value) {
    const Block& body = loop.blocks[0];
    const std::size_t i = std::ranges::find(body.carried, value) - body.carried.begin();
    if (i == body.carried.size()) return 0;
    const Inst& next = function[body.yields[i]];
    if ((next.op != Op::add && next.op != Op::sub) || !is_integer(next.type) ||
        next.args[0] != value || function[next.args[1]].op != Op::constant)
        return 0;
    const std::uint64_t step = Scalar{next.type, function[next.args[1]].imm}.as_signed();
    return static_cast<std::int64_t>(next.op == Op::add ? step : -step);
}

bool is_ordering(const Inst& test) {
    return test.op == Op::lt || test.op == Op::le;
}

bool has_within(const Function& function, const Inst& loop, FunctionRef<bool(const Inst&)> fits) {
    bool found = false;
    function.walk(loop.blocks[0], [&](Value, const Inst& inst) { found = found || fits(inst); });
    return found;
}

bool is_loop(const Inst& inst) {
    return inst.op == Op::loop;
}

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

bool counts_to_a_limit(const Function& function, const Inst& loop) {
    const auto counts = [&](Value side) {
        const Inst& inst = function[side];
        const bool is_cast = inst.op == Op::convert || inst.op == Op::bitcast;
        const bool is_moved =
            (inst.op == Op::add || inst.op == Op::sub) && function[inst.args[1]].op == Op::constant;
        return step_of(function, loop, is_cast || is_moved ? inst.args[0] : side) != 0;
    };
    return std::ranges::any_of(tests_of(function, loop), [&](Value test) {
        return is_ordering(function[test]) && std::ranges::any_of(function[test].args, counts);
    });
}

std::optional<Counter> counter_of(const Function& function, const Inst& loop) {
    const Block& body = loop.blocks[0];
    const auto op_of = [&](Value value) { return function[value].op; };
    if (std::ranges::count(body.insts, Op::exit_if, op_of) != 1) return std::nullopt;
    const Value ends = function[*std::ranges::find(body.insts, Op::exit_if, op_of)].args[0];
    if (op_of(ends) != Op::bit_not) return std::nullopt;
    const Inst& test = function[function[ends].args[0]];
    if (test.op != Op::lt || function[test.args[0]].type != Type::int32 ||
        step_of(function, loop, test.args[0]) != 1 ||
        (op_of(test.args[1]) != Op::input && op_of(test.args[1]) != Op::constant))
        return std::nullopt;
    const std::size_t place = std::ranges::find(body.carried, test.args[0]) - body.carried.begin();
    return Counter{place, test.args[1]};
}

std::vector<CountedLoop> counted_loops(const Function& function) {
    const auto is_natural_constant = [&](Value value) {
        const Inst& inst = function[value];
        return inst.op == Op::constant && inst.type == Type::int32 &&
               Scalar{inst.type, inst.imm}.as_signed() >= 0;
    };
    const auto counts_up = [&](const Inst& loop, Value value) {
        const Block& body = loop.blocks[0];
        const std::size_t i = std::ranges::find(body.carried, value) - body.carried.begin();
        if (i == body.carried.size() || !is_natural_constant(loop.args[i])) return false;
        return step_of(function, loop, value) > 0;
    };
    const auto bound_of = [&](const Inst& loop) -> std::optional<std::uint32_t> {
        for (const Value value : loop.blocks[0].insts) {
            if (function[value].op != Op::exit_if) continue;
            const Inst& ends = function[function[value].args[0]];
            if (ends.op != Op::bit_not) continue;
            const Inst& test = function[ends.args[0]];
            if (is_ordering(test) && counts_up(loop, test.args[0]) &&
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

std::vector<std::uint32_t> loop_bounds(const Function& function) {
    std::vector<std::uint32_t> parameters;
    const auto beneath = [&](Value value) -> const Inst& {
        while (function[value].op == Op::bit_not || function[value].op == Op::convert)
            value = function[value].args[0];
        return function[value];
    };
    const auto add_sides = [&](const Inst& test) {
        for (const Value side : test.args) {
            if (beneath(side).op == Op::input) parameters.push_back(beneath(side).ref);
        }
    };
    function.walk(function.body, [&](Value, const Inst& inst) {
        if (inst.op != Op::exit_if) return;
        const Inst& test = beneath(inst.args[0]);
        if (test.op != Op::bit_xor) return add_sides(test);
        // Lowering may have hidden the comparison.
        for (const Value part : test.args) add_sides(beneath(part));
    });
    return parameters;
}

bool is_tight(const Function& function, const Inst& loop) {
    constexpr double most_cost = 32;
    const auto is_slow = [](const Inst& inst) {
        return is_loop(inst) || is_indexed_access(inst.op);
    };
    return !has_within(function, loop, is_slow) && counts_to_a_limit(function, loop) &&
           cost_of(function, loop.blocks[0]) <= most_cost;
}

bool is_read_loop(const Function& function, const Inst& inst) {
    const auto reads_whole_array = [&](const Inst& step) {
        return step.op == Op::read && function.parameters[step.ref].whole_axes > 0;
    };
    return is_loop(inst) && has_within(function, inst, reads_whole_array) &&
           !has_within(function, inst, [](const Inst& step) { return is_loop(step); });
}

bool has_read_loop(const Function& function) {
    bool found = false;
    function.walk(function.body,
                  [&](Value, const Inst& inst) { found = found || is_read_loop(function, inst); });
    return found;
}

}  // namespace fw::ir
