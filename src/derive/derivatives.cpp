#include "derive/derivatives.h"

#include <algorithm>
#include <set>

#include "derive/forward_mode.h"
#include "derive/reverse_mode.h"
#include "derive/rules.h"
#include "derive/sloped.h"
#include "ir/analysis.h"
#include "ir/passes.h"
#include "support/fail.h"

namespace fw::derive {
namespace {

using ir::Op;
using ir::Role;
using ir::Term;
using ir::Value;

class DerivativeResolver final : public ForwardMode {
public:
    DerivativeResolver(const ir::Function& source, ir::Builder& out, const Activity& activity,
                       Value derivative)
        : ForwardMode(source, out, activity, 1),
          derivative_(derivative),
          variable_(source[derivative].args[1]) {}

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (value == derivative_) return bind(value, tangents_of(inst.args[0])[0].value);
        if (value == variable_) {
            copy_as_it_is(value);
            return seed(value, 0);
        }
        if (names_parameter(inst.op) && has_value(inst.op) && activity_[value])
            fail(ErrorKind::kernel,
                 "grad is of each element by its own, but this goes by way of '{}'; for a whole "
                 "array's gradient, use the library's grad",
                 source_.parameters[inst.ref].name);
        ForwardMode::visit(value);
    }

    Value derivative_;
    Value variable_;
};

class VariableEraser final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        inst.op == Op::variable ? bind(value, mapped(inst.args[0])) : Rewriter::visit(value);
    }
};

/// What a pullback and a gradient have in common, in either mode.
struct Job {
    /// For each input that is wanted, the parameter of its adjoint.
    std::map<std::uint32_t, std::uint32_t> adjoints;
    bool is_gradient = false;
    bool keeps_value = false;

    Term cotangent_of(ir::Builder& b, const ir::Inst& output, ir::Type type) const {
        return {&b, is_gradient ? b.number(type, 1) : b.input(output.ref, output.imm, type)};
    }
};

/// By input and component.
using Totals = std::map<std::pair<std::uint32_t, std::uint64_t>, Term>;

Totals blank_totals(ir::Builder& b, const ir::Function& function, const Job& job) {
    Totals totals;
    for (const auto& [input, adjoint] : job.adjoints) {
        const ir::Parameter& own = function.parameters[input];
        for (int i = 0; i < own.width && !own.is_indexed; ++i)
            totals.emplace(std::pair(input, i), Term{&b, b.number(ir::promoted(own.type), 0)});
    }
    return totals;
}

void deliver_all(ir::Builder& b, const Job& job, const Totals& totals) {
    for (const auto& [component, total] : totals) {
        const std::uint32_t output = job.adjoints.at(component.first);
        b.output(output, component.second,
                 derive::narrow(b, total.value, b.parameter(output).type));
    }
}

/// With a direction for each component of the inputs.
class ForwardJob final : public ForwardMode {
public:
    ForwardJob(const ir::Function& source, ir::Builder& out, const Activity& activity,
               const Job& job, Totals& totals)
        : ForwardMode(source, out, activity, totals.size()), job_(job), totals_(totals) {}

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::output && job_.keeps_value) copy_as_it_is(value);
        if (inst.op == Op::output && activity_[value]) {
            const Tangents tangents = tangents_of(inst.args[0]);
            const Term cotangent = job_.cotangent_of(out_, inst, tangents[0].type());
            for (std::size_t k = 0; auto& [component, total] : totals_)
                total = accumulated(total, weighted(cotangent, tangents[k++]).to(total.type()));
        }
        if (inst.op == Op::output || inst.op == Op::write || inst.op == Op::print ||
            is_atomic(inst.op))
            return;
        ForwardMode::visit(value);
        if (inst.op == Op::input && activity_[value])
            seed(value, std::distance(totals_.begin(), totals_.find({inst.ref, inst.imm})));
    }

    const Job& job_;
    Totals& totals_;
};

/// In the one direction that further inputs give.
class Pushforward final : public ForwardMode {
public:
    Pushforward(const ir::Function& source, ir::Builder& out, const Activity& activity,
                const Job& job)
        : ForwardMode(source, out, activity, 1), job_(job) {}

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::output) {
            const Value tangent = tangents_of(inst.args[0])[0].value;
            return out_.output(inst.ref, inst.imm,
                               derive::narrow(out_, tangent, source_.parameters[inst.ref].type));
        }
        if (inst.op != Op::print) ForwardMode::visit(value);
        if (!names_parameter(inst.op) || !activity_[value]) return;
        const std::uint32_t tangents = job_.adjoints.at(inst.ref);
        set_tangents(
            value, {{&out_, inst.op == Op::input
                                ? out_.input(tangents, inst.imm, inst.type)
                                : out_.access(Op::read, tangents, inst.type, mapped(inst.args))}});
    }

    const Job& job_;
};

class ReverseJob final : public ReverseMode {
public:
    ReverseJob(const ir::Function& source, ir::Builder& out, const Activity& activity,
               const Job& job, Totals& totals)
        : ReverseMode(source, out, activity), job_(job), totals_(totals) {}

private:
    void visit(Value value) override {
        source_[value].op == Op::output&& job_.keeps_value ? copy_as_it_is(value)
                                                           : ReverseMode::visit(value);
    }

    Term cotangent_of(const ir::Inst& inst) override {
        const ir::Type type = source_[inst.args.back()].type;
        if (inst.op == Op::output) return job_.cotangent_of(out_, inst, type);
        const std::uint32_t shadow = job_.adjoints.at(inst.ref);
        const Value found = out_.access(Op::read, shadow, type, {mapped(inst.args[0])});
        // What was there before has no part in the result.
        if (inst.op == Op::write)
            out_.access(Op::write, shadow, type, {mapped(inst.args[0]), out_.number(type, 0)});
        return {&out_, found};
    }

    void deliver(const ir::Inst& inst, Term adjoint) override {
        if (inst.op == Op::input) {
            Term& total = totals_.at({inst.ref, inst.imm});
            total = accumulated(total, adjoint);
        } else if (!is_zero(adjoint)) {
            out_.access(Op::atomic_add, job_.adjoints.at(inst.ref), inst.type,
                        {mapped(inst.args[0]), adjoint.value});
        }
    }

    const Job& job_;
    Totals& totals_;
};

/// Computing it again would not find what an array held before the kernel wrote it.
void require_replayable(const ir::Function& function, const Activity& activity) {
    const ir::ValueMap<int> uses = count_uses(function);
    std::set<std::uint32_t> written;
    const auto note_write = [&](Value /*value*/, const ir::Inst& inst) {
        if (inst.op == Op::write || is_atomic(inst.op)) written.insert(inst.ref);
    };
    function.walk(function.body, [&](Value value, const ir::Inst& inst) {
        inst.op == Op::loop ? function.walk(inst.blocks[0], note_write) : note_write(value, inst);
        if (!is_indexed_access(inst.op) || !function.parameters[inst.ref].is_output()) return;
        const std::string& name = function.parameters[inst.ref].name;
        if (uses[value] > 0 && written.contains(inst.ref))
            fail(ErrorKind::kernel,
                 "the kernel reads '{}' after writing it, and so has no derivative; write to "
                 "another array",
                 name);
        if (is_atomic(inst.op) && inst.op != Op::atomic_add && activity.of_parameter(inst.ref))
            fail(ErrorKind::kernel, "an atomic min or max, as of '{}', has no derivative", name);
    });
}

/// Forward mode costs a pass for each input, and reverse mode about three in all, or far more in a
/// loop.
bool suits_forward_mode(const ir::Function& function, const Job& job, std::size_t inputs) {
    constexpr std::size_t most_with_loops = 12;
    const auto is_whole = [&](const auto& pair) {
        return function.parameters[pair.first].is_indexed;
    };
    return std::ranges::none_of(job.adjoints, is_whole) &&
           inputs <= (contains(function, Op::loop) ? most_with_loops : 2);
}

Activity activity_of(const ir::Function& function, const Job& job) {
    Activity::Ends sources;
    Activity::Ends results;
    for (const auto& [input, adjoint] : job.adjoints) sources.parameters.push_back(input);
    for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
        if (function.parameters[i].is_output()) results.parameters.push_back(i);
    }
    return {function, sources, results};
}

ir::Function differentiated(const ir::Function& function, std::vector<ir::Parameter> parameters,
                            const Job& job) {
    ir::Builder b(std::move(parameters));
    Totals totals = blank_totals(b, function, job);
    const bool goes_forward = suits_forward_mode(function, job, totals.size());
    const ir::Function source = goes_forward ? function : without_locals(function);
    const Activity activity = activity_of(source, job);
    require_replayable(source, activity);
    if (goes_forward) {
        ForwardJob(source, b, activity, job, totals).run();
    } else {
        ReverseJob(source, b, activity, job, totals).run_both_ways();
    }
    deliver_all(b, job, totals);
    return ir::optimize(std::move(b).finish());
}

ir::Parameter adjoint_of(ir::Parameter input) {
    input.name = "d_" + input.name;
    input.role = input.is_indexed ? Role::inout : Role::out;
    input.is_number = false;
    return input;
}

}  // namespace

ir::Function with_derivatives(ir::Function function, std::span<const Activity::Link> links) {
    for (;;) {
        // The first depends on no other.
        std::optional<Value> first;
        function.walk(function.body, [&](Value value, const ir::Inst& inst) {
            if (inst.op == Op::derivative && !first) first = value;
        });
        if (!first) break;
        const ir::Values& args = function[*first].args;
        function = ir::rewritten<DerivativeResolver>(
            function, Activity(function, {{args[1]}}, {{args[0]}}, links), *first);
        remove_dead_code(function);
    }
    return contains(function, Op::variable) ? ir::optimize(ir::rewritten<VariableEraser>(function))
                                            : function;
}

ir::Function pullback(const ir::Function& function, std::span<const std::uint32_t> inputs) {
    std::vector<ir::Parameter> parameters = function.parameters;
    for (ir::Parameter& parameter : parameters) {
        if (parameter.is_output()) parameter.role = Role::in;
    }
    Job job;
    for (const std::uint32_t input : inputs) {
        job.adjoints[input] = static_cast<std::uint32_t>(parameters.size());
        parameters.push_back(adjoint_of(function.parameters[input]));
    }
    return differentiated(function, std::move(parameters), job);
}

ir::Function pushforward(const ir::Function& function, std::span<const std::uint32_t> inputs) {
    ir::Builder b(function.parameters);
    Job job;
    for (const std::uint32_t input : inputs) {
        ir::Parameter tangent = adjoint_of(function.parameters[input]);
        tangent.role = Role::in;
        job.adjoints[input] = b.add_parameter(tangent);
    }
    Pushforward(function, b, activity_of(function, job), job).run();
    return ir::optimize(std::move(b).finish());
}

ir::Function gradient(const ir::Function& function, std::span<const std::uint32_t> inputs,
                      bool keeps_value) {
    std::vector<ir::Parameter> parameters = function.parameters;
    const auto output = static_cast<std::uint32_t>(
        std::ranges::find_if(parameters, &ir::Parameter::is_output) - parameters.begin());
    Job job{.adjoints = {}, .is_gradient = true, .keeps_value = keeps_value};
    for (const std::uint32_t input : inputs) {
        ir::Parameter adjoint = adjoint_of(function.parameters[input]);
        // A plain number has more digits than the arithmetic that it goes into.
        if (function.parameters[input].is_number) adjoint.type = function.parameters[output].type;
        const bool takes_its_place = !keeps_value && job.adjoints.empty();
        job.adjoints[input] =
            takes_its_place ? output : static_cast<std::uint32_t>(parameters.size());
        takes_its_place ? void(parameters[output] = adjoint) : parameters.push_back(adjoint);
    }
    return differentiated(function, std::move(parameters), job);
}

}  // namespace fw::derive
