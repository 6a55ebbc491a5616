#include "accuracy/truth.h"
#include <algorithm>
#include <cmath>
#include "accuracy/total.h"
#include "accuracy/wide_interpreter.h"
#include "devices/host/host_device.h"
#include "ir/analysis.h"
#include "ir/evaluate.h"
#include "ir/passes.h"
#include "runtime/operands.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace fw::accuracy {

using ir::Op;
using ir::Role;
using runtime::Axes;
using runtime::AxisSet;

namespace {

/// Sets the place on those axes from a number that counts along them in C order.
void unravel(std::int64_t number, const Axes& shape, AxisSet axes, PerAxis& place) {
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
        if (!axes[axis]) continue;
        place[axis] = number % shape[axis];
        number /= shape[axis];
    }
}

/// Gives each task a range of the items. With `in_order`, there is one.
void share_out(std::int64_t items, bool in_order,
               FunctionRef<void(std::int64_t, std::int64_t)> run) {
    const std::int64_t tasks = std::min<std::int64_t>(items, in_order ? 1 : 8 * thread_count());
    parallel_for(tasks,
                 [&](std::int64_t task) { run(items * task / tasks, items * (task + 1) / tasks); });
}

}  // namespace

/// The part of the function that computes one output or term, bound to the call's arrays.
class Truth::Slice {
public:
    /// With `more`, it computes those too.
    Slice(const Truth& truth, std::uint32_t target, std::vector<std::uint32_t> more = {})
        : totals(truth.totals_),
          scatters(ir::scatters(truth.function_) && !truth.function_.parameters[target].shaped_by),
          domain(scatters ? truth.shape_.axes : truth.shape_.of(target)),
          operands(truth.function_.parameters.size()) {
        more.push_back(target);
        function = slice(truth.function_, more, scatters);
        const std::vector<bool> used = used_parameters(function);
        for (std::size_t i = 0; i < used.size(); ++i) {
            const ir::Parameter& parameter = function.parameters[i];
            Binding& binding = bindings.emplace_back(Binding{parameter.type, Access::scalar});
            if ((!used[i] && i != target) || parameter.role == Role::out ||
                parameter.role == Role::term)
                continue;
            if (parameter.role == Role::total) {
                Binding counter;
                runtime::describe_index({.name = parameter.name, .type = DType::int64},
                                        truth.shape_.own[i], AxisSet().set(), domain.size(),
                                        operands[i], counter);
            } else {
                runtime::describe(function.parameters, i, truth.slots_, truth.shape_, domain.size(),
                                  operands[i], binding);
            }
        }
        function = lower::bind_storage(function, bindings);
    }

    const std::map<std::uint32_t, std::vector<Number>>& totals;
    /// Then all its elements must run, in order.
    const bool scatters;
    const Axes domain;
    ir::Function function;
    std::vector<Operand> operands;
    std::vector<Binding> bindings;
};

/// One thread's way to run a slice.
class Truth::Runner {
public:
    Runner(const Slice& slice, Tracer* tracer)
        : slice_(slice), interpreter_(slice.function, tracer) {}

    /// Is told of each access to an array that the kernel writes, and its offset.
    std::function<void(const ir::Inst&, std::int64_t)> watcher;

    void run(const PerAxis& place) {
        interpreter_.run([&](const ir::Inst& inst, std::span<const Number> args) {
            if (inst.op == Op::input) return input(inst, place);
            if (inst.op == Op::output) return outputs[{inst.ref, inst.imm}] = args[0];
            return access(inst, args);
        });
    }

    /// Of an array that it reaches by offset.
    Number element(std::uint32_t array, std::int64_t offset) const {
        if (const auto found = written_.find({array, offset}); found != written_.end())
            return found->second;
        const Operand& operand = slice_.operands[array];
        const std::int64_t address =
            operand.origin + offset * size_of(slice_.function.parameters[array].type);
        if (address < operand.reach.begin || address >= operand.reach.end) return {NAN};
        return load(array, devices::host_pointer(address));
    }

    /// By parameter and component.
    std::map<std::pair<std::uint32_t, std::uint64_t>, Number> outputs;

private:
    Number load(std::uint32_t parameter, const void* source) const {
        const DType stored = slice_.function.parameters[parameter].type;
        const std::int64_t extended = Scalar::load(stored, source).as_signed();
        return Number::of(Scalar::load(ir::carrier(stored), &extended));
    }

    Number input(const ir::Inst& inst, const PerAxis& place) const {
        const ir::Parameter& parameter = slice_.function.parameters[inst.ref];
        const Operand& operand = slice_.operands[inst.ref];
        std::int64_t at = operand.origin;
        for (int axis = 0; axis < slice_.domain.size(); ++axis)
            at += place[axis] * operand.strides[axis];
        if (parameter.role == Role::total)
            return slice_.totals.at(inst.ref)[at * parameter.width + inst.imm];
        if (parameter.is_counter() || slice_.bindings[inst.ref].access == Access::scalar)
            return load(inst.ref, &at);
        return load(inst.ref, devices::host_pointer(at + static_cast<std::int64_t>(inst.imm) *
                                                             operand.component_stride));
    }

    Number swap(std::uint32_t array, std::int64_t offset, const Number& old,
                std::span<const Number> args) {
        const DType type = slice_.function.parameters[array].type;
        const std::uint64_t bits = is_float(type) ? bits_nearest(old.real, type) : old.bits;
        if (bits == args[1].bits) written_[{array, offset}] = Number::of({type, args[2].bits});
        return {.bits = bits};
    }

    Number access(const ir::Inst& inst, std::span<const Number> args) {
        const std::int64_t offset =
            Scalar{slice_.function[inst.args[0]].type, args[0].bits}.as_signed();
        const Number old = element(inst.ref, offset);
        if (watcher && slice_.function.parameters[inst.ref].is_output()) watcher(inst, offset);
        if (inst.op == Op::read) return old;
        if (inst.op == Op::compare_swap) return swap(inst.ref, offset, old, args);
        Number& fresh = written_[{inst.ref, offset}] = args[1];
        if (inst.op == Op::write) return old;
        if (!is_float(inst.type)) {
            fresh.bits =
                ir::evaluate(combining(inst.op), inst.type, inst.type, {old.bits, args[1].bits});
            return old;
        }
        fresh.real = evaluate_widely(combining(inst.op), {old.real, args[1].real});
        fresh.error +=
            old.error + (inst.op == Op::atomic_add ? ulp_of(fresh.real, inst.type) / 2 : 0);
        assign_loss({inst.op, inst.origin}, inst.type, old.error > args[1].error ? old : args[1],
                    inst.type, fresh);
        return old;
    }

    const Slice& slice_;
    WideInterpreter interpreter_;
    std::map<std::pair<std::uint32_t, std::int64_t>, Number> written_;
};

Truth::Truth(const ir::Function& function, const runtime::Slots& slots,
             const runtime::LaunchShape& shape, bool flushes_subnormals)
    : function_(function), slots_(slots), shape_(shape) {
    // Each term comes after those that it needs.
    for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
        if (function.parameters[i].role == Role::term) reduce(i, flushes_subnormals);
    }
}

void Truth::reduce(std::uint32_t term, bool flushes_subnormals) {
    constexpr std::int64_t most_traced = 1 << 20;
    constexpr std::int64_t shortest_part = 1 << 12;
    const bool wants_place =
        function_.parameters[term].reduction.kind == ir::Reduction::Kind::place;
    const std::uint32_t valued = wants_place ? *function_.parameters[term].of : term;
    const ir::Parameter& parameter = function_.parameters[valued];
    const Slice slice(*this, valued);
    const AxisSet reduced = runtime::reduced_axes(parameter, slice.domain);
    const std::int64_t length = runtime::count_along(slice.domain, reduced);
    const std::int64_t count = runtime::count_along(slice.domain, ~reduced);
    const std::int64_t parts = std::clamp<std::int64_t>(length / shortest_part, 1, 256);

    std::vector<Total> partials(count * parts * parameter.width,
                                Total(parameter.reduction.kind, parameter.type));
    share_out(count * parts, slice.scatters, [&](std::int64_t first, std::int64_t end) {
        Tracer tracer(flushes_subnormals);
        Runner runner(slice, count * length <= most_traced ? &tracer : nullptr);
        PerAxis place{};
        for (std::int64_t item = first; item < end; ++item) {
            unravel(item / parts, slice.domain, ~reduced, place);
            for (std::int64_t i = length * (item % parts) / parts;
                 i < length * (item % parts + 1) / parts; ++i) {
                unravel(i, slice.domain, reduced, place);
                runner.run(place);
                for (const auto& [component, value] : runner.outputs)
                    partials[item * parameter.width + component.second].add(value, i);
            }
        }
    });

    std::uint32_t origin = 0;
    slice.function.walk(slice.function.body, [&](ir::Value, const ir::Inst& inst) {
        if (inst.op == Op::output) origin = inst.origin;
    });
    std::vector<Number>& totals = totals_[ir::total_of(term)];
    for (std::int64_t i = 0; i < count * parameter.width; ++i) {
        const std::int64_t first =
            i / parameter.width * parts * parameter.width + i % parameter.width;
        Total& total = partials[first];
        for (std::int64_t part = 1; part < parts; ++part)
            total.add(partials[first + part * parameter.width]);
        totals.push_back(wants_place ? Number{.bits = total.place()} : total.value(origin));
    }
}

void Truth::evaluate(std::uint32_t output, std::span<const std::int64_t> places, Tracer* tracer,
                     FunctionRef<void(std::size_t, const Number&)> take) const {
    const ir::Parameter& parameter = function_.parameters[output];
    const Slice slice(*this, output);
    const DType stored = slice.function.parameters[output].type;
    const auto give = [&](std::size_t i, Number value) {
        if (!is_float(ir::carrier(stored))) value.real = widened(Scalar::load(stored, &value.bits));
        take(i, value);
    };
    share_out(std::ssize(places), slice.scatters, [&](std::int64_t first, std::int64_t end) {
        Runner runner(slice, tracer);
        PerAxis place{};
        std::int64_t next = 0;
        const auto run_through = [&](std::int64_t last) {
            for (next = slice.scatters ? next : std::max(next, last); next <= last; ++next) {
                unravel(next, slice.domain, AxisSet().set(), place);
                runner.run(place);
            }
        };
        for (std::int64_t i = first; i < end; ++i) {
            run_through(parameter.is_indexed ? runtime::count_elements(slice.domain.all()) - 1
                                             : places[i] / parameter.width);
            give(i, parameter.is_indexed ? runner.element(output, places[i])
                                         : runner.outputs[{output, places[i] % parameter.width}]);
        }
    });
}

std::vector<Wide> Truth::values(std::uint32_t output, std::span<const std::int64_t> places) const {
    std::vector<Wide> found(places.size());
    evaluate(output, places, nullptr,
             [&](std::size_t i, const Number& value) { found[i] = value.real; });
    return found;
}

Number Truth::trace(std::uint32_t output, std::int64_t place, Tracer& tracer) const {
    Number found;
    evaluate(output, {&place, 1}, &tracer,
             [&](std::size_t /*i*/, const Number& value) { found = value; });
    return found;
}

std::map<std::uint32_t, Race> Truth::races() const {
    std::optional<std::uint32_t> whole;
    std::vector<std::uint32_t> others;
    for (std::uint32_t i = 0; i < function_.parameters.size(); ++i) {
        const ir::Parameter& parameter = function_.parameters[i];
        if (parameter.is_output() && parameter.whole_axes > 0) whole = i;
        if ((parameter.is_output() || parameter.role == Role::term) && !parameter.shaped_by)
            others.push_back(i);
    }
    if (!whole) return {};
    const Slice slice(*this, *whole, others);
    Runner runner(slice, nullptr);
    RaceFinder finder;
    std::int64_t element = 0;
    runner.watcher = [&](const ir::Inst& access, std::int64_t offset) {
        finder.note(access, offset, element);
    };
    for (PerAxis place{}; element < runtime::count_elements(slice.domain.all()); ++element) {
        unravel(element, slice.domain, AxisSet().set(), place);
        runner.run(place);
    }
    return finder.races;
}

}  // namespace fw::accuracy
