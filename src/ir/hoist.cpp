#include "ir/hoist.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/passes.h"
#include "ir/rewriter.h"

namespace fw::ir {
namespace {

void for_each_operand(const Inst& inst, FunctionRef<void(Value)> visit) {
    std::ranges::for_each(inst.args, visit);
    for (const Block& block : inst.blocks) std::ranges::for_each(block.yields, visit);
}

/// A number that is only ever converted, and all to one type, may as well arrive in it.
std::map<std::uint32_t, Type> find_converted_numbers(const Function& function) {
    std::map<std::uint32_t, Type> types;
    std::set<std::uint32_t> others;
    function.walk(function.body, [&](Value, const Inst& user) {
        for_each_operand(user, [&](Value operand) {
            const Inst& input = function[operand];
            if (input.op != Op::input || !function.parameters[input.ref].is_number) return;
            const bool always_fits =
                is_float(user.type) || (!is_float(input.type) && holds_all(user.type, input.type));
            if (user.op != Op::convert || !always_fits ||
                types.try_emplace(input.ref, user.type).first->second != user.type)
                others.insert(input.ref);
        });
    });
    std::erase_if(types, [&](const auto& entry) { return others.contains(entry.first); });
    return types;
}

class Retyper final : public Rewriter {
public:
    Retyper(const Function& source, Builder& out, const std::map<std::uint32_t, Type>& types)
        : Rewriter(source, out) {
        for (const auto& [parameter, type] : types) out.parameter(parameter).type = type;
    }

private:
    /// Each conversion then has nothing to do.
    Value replace(const Inst& inst, const Values& args) override {
        if (inst.op != Op::input || !source_.parameters[inst.ref].is_number)
            return Rewriter::replace(inst, args);
        return out_.input(inst.ref, 0, out_.parameter(inst.ref).type);
    }
};

/// What the host knows of a value.
struct Knowledge {
    bool is_known = false;
    bool needs_index = false;
    /// The kernel will not compute it.
    bool is_hoisted = false;
};

ValueMap<Knowledge> find_knowledge(const Function& function, bool lacks_float64) {
    ValueMap<Knowledge> all(function);
    for (const Value value : function.body.insts) {
        const Inst& inst = function[value];
        Knowledge& own = all[value];
        if (inst.op == Op::input) {
            const Parameter& parameter = function.parameters[inst.ref];
            own.needs_index = parameter.role == Role::index;
            own.is_known = parameter.is_number ||
                           (!parameter.of &&
                            (parameter.role == Role::size || (own.needs_index && lacks_float64)));
            continue;
        }
        own.is_known = (is_pure(inst.op) || inst.op == Op::guard) && !inst.args.empty();
        bool has_double = inst.type == Type::float64;
        bool is_wide = size_of(inst.type) == 8;
        for (const Value arg : inst.args) {
            own.is_known = own.is_known && (all[arg].is_known || function[arg].op == Op::constant);
            own.needs_index = own.needs_index || all[arg].needs_index;
            has_double = has_double || function[arg].type == Type::float64;
            is_wide = is_wide || size_of(function[arg].type) == 8;
        }
        own.is_hoisted = own.is_known && (own.needs_index ? has_double : is_wide);
    }
    return all;
}

/// The hoisted values that the rest of the function uses.
Values find_frontier(const Function& function, const ValueMap<Knowledge>& knowledge) {
    std::set<Value> frontier;
    function.walk(function.body, [&](Value user, const Inst& inst) {
        if (knowledge[user].is_hoisted) return;
        for_each_operand(inst, [&](Value operand) {
            if (knowledge[operand].is_hoisted) frontier.insert(operand);
        });
    });
    return {frontier.begin(), frontier.end()};
}

/// For each known value, the index parameters that it is computed from.
std::map<Value, std::set<std::uint32_t>> find_indices(const Function& function,
                                                      const ValueMap<Knowledge>& knowledge) {
    std::map<Value, std::set<std::uint32_t>> inputs;
    for (const Value value : function.body.insts) {
        const Inst& inst = function[value];
        if (!knowledge[value].is_known) continue;
        std::set<std::uint32_t>& own = inputs[value];
        if (inst.op == Op::input && function.parameters[inst.ref].role == Role::index)
            own = {inst.ref};
        for (const Value arg : inst.args) own.insert(inputs[arg].begin(), inputs[arg].end());
    }
    return inputs;
}

class HostWriter final : public Rewriter {
public:
    HostWriter(const Function& source, Builder& out, const Values& results, Hoisted& hoisted)
        : Rewriter(source, out), is_needed_(source), hoisted_(hoisted) {
        for (Values rest = results; !rest.empty();) {
            const Value value = rest.back();
            rest.pop_back();
            if (!std::exchange(is_needed_[value], true))
                rest.insert(rest.end(), source[value].args.begin(), source[value].args.end());
        }
        run();
        for (const Value result : results)
            out.output(out.add_parameter({"result", Role::out, source[result].type}), 0,
                       mapped(result));
    }

private:
    void visit(Value value) override {
        const Inst& inst = source_[value];
        if (!is_needed_[value]) return;
        if (inst.op != Op::input) return Rewriter::visit(value);
        const Parameter& parameter = source_.parameters[inst.ref];
        if (parameter.is_number) hoisted_.sources.push_back(inst.ref);
        bind(value, out_.input(out_.add_parameter(parameter), 0, inst.type));
    }

    ValueMap<bool> is_needed_;
    Hoisted& hoisted_;
};

class KernelWriter final : public Rewriter {
public:
    KernelWriter(const Function& source, Builder& out, const std::map<Value, std::uint32_t>& inputs)
        : Rewriter(source, out), inputs_(inputs) {}

private:
    void visit(Value value) override {
        const auto input = inputs_.find(value);
        if (input == inputs_.end()) return Rewriter::visit(value);
        bind(value, out_.input(input->second, 0, source_[value].type));
    }

    const std::map<Value, std::uint32_t>& inputs_;
};

bool is_argument(const Parameter& parameter) {
    return parameter.is_input() || parameter.is_output();
}

Function with_inputs_for(const Function& function, const Values& frontier,
                         const ValueMap<Knowledge>& knowledge) {
    const auto indices = find_indices(function, knowledge);
    std::vector<Parameter> parameters = function.parameters;
    std::map<Value, std::uint32_t> inputs;
    for (const Value value : frontier) {
        const auto number = inputs[value] = static_cast<std::uint32_t>(parameters.size());
        // An array has the launch's shape, so it is only for what has that too.
        for (Parameter& user : parameters) {
            if (user.shaped_by &&
                std::ranges::includes(std::set(user.shaped_by->begin(), user.shaped_by->end()),
                                      indices.at(value)))
                user.shaped_by->push_back(number);
        }
        parameters.push_back({"(from the host)", Role::in, function[value].type});
    }
    Builder out(std::move(parameters));
    KernelWriter(function, out, inputs).run();
    Function kernel = std::move(out).finish();
    remove_dead_code(kernel);
    sort_parameters(kernel,
                    [](const Parameter& parameter) { return is_argument(parameter) ? 0 : 1; });
    return kernel;
}

}  // namespace

std::optional<Split> hoist_to_host(const Function& whole, bool lacks_float64) {
    const auto converted = find_converted_numbers(whole);
    const Function function = converted.empty() ? whole : rewritten<Retyper>(whole, converted);
    const ValueMap<Knowledge> knowledge = find_knowledge(function, lacks_float64);
    const Values frontier = find_frontier(function, knowledge);
    if (converted.empty() && frontier.empty()) return std::nullopt;

    const auto first =
        static_cast<std::uint32_t>(std::ranges::count_if(function.parameters, is_argument));
    const auto for_host = [&](bool needs_index) {
        Hoisted hoisted;
        Values results;
        for (std::uint32_t i = 0; i < frontier.size(); ++i) {
            if (knowledge[frontier[i]].needs_index != needs_index) continue;
            results.push_back(frontier[i]);
            hoisted.targets.push_back(first + i);
        }
        Builder out;
        const HostWriter writer(function, out, results, hoisted);
        hoisted.function = std::move(out).finish();
        sort_parameters(hoisted.function,
                        [](const Parameter& parameter) { return is_argument(parameter) ? 0 : 1; });
        return hoisted;
    };
    return Split{with_inputs_for(function, frontier, knowledge), for_host(false), for_host(true)};
}

}  // namespace fw::ir
