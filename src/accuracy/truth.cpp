#include "accuracy/truth.h"
#include <algorithm>
#include <cmath>
#include "accuracy/collectives.h"
#include "accuracy/total.h"
#include "accuracy/wide_interpreter.h"
#include "devices/host/host_device.h"
#include "ir/analysis.h"
#include "ir/evaluate.h"
#include "lower/lower.h"
#include "runtime/plan/operands.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace fw::accuracy {

using ir::Op;
using ir::Role;

namespace {

constexpr std::int64_t most_traced = 1 << 20;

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

/// What computes one node of the graph, bound to the call's arrays.
class Truth::Slice {
public:
    Slice(const Truth& truth, graph::Id root)
        : fusion(
              fuse(truth.graph_, truth.storing_.is_stored, graph::Stage::of(truth.graph_, root))),
          scatters(ir::scatters(fusion.function)),
          domain(truth.shapes_.domain(root).shape),
          function(fusion.function),
          operands(fusion.ports.size()),
          bindings(fusion.ports.size()),
          stored(fusion.ports.size()) {
        for (std::uint32_t i = 0; i < operands.size(); ++i) bind(truth, i);
        function = lower::bind_storage(function, bindings);
    }

    /// The parameter through which it reaches that whole array, unless it never does.
    std::optional<std::uint32_t> port_of(graph::Id array) const {
        for (std::uint32_t i = 0; i < operands.size(); ++i) {
            if (fusion.ports[i].array.node == array && function.parameters[i].is_indexed) return i;
        }
        return std::nullopt;
    }

    const graph::Fusion fusion;
    /// Then all its elements must run, in order.
    const bool scatters;
    const Axes domain;
    ir::Function function;
    std::vector<Operand> operands;
    std::vector<Binding> bindings;
    /// For each parameter that reads wide numbers. Its addresses count those.
    std::vector<const Number*> stored;

private:
    void bind(const Truth& truth, std::uint32_t i) {
        ir::Parameter& parameter = function.parameters[i];
        const graph::Ref base = truth.graph_.base_of(fusion.ports[i].array);
        const bool is_callers = base.node < truth.slots_.size();
        const bool has_array = parameter.is_input() || parameter.is_output();
        if (has_array && !is_callers) parameter.type = ir::promoted(parameter.type);
        bindings[i] = {parameter.type, Access::scalar};
        if (parameter.role == Role::out) return;

        Layout layout;
        if (is_callers) {
            const runtime::Argument& given = *truth.slots_[base.node];
            if (given.number) return bind_number(i, *given.number);
            layout = given.array;
        } else if (has_array || parameter.of) {
            // A reduction does not read its own totals.
            if (!truth.stored_.contains(base)) return;
            Axes shape = truth.shapes_[base.node];
            if (truth.graph_[base].has_row) shape.push_back(truth.graph_[base].width);
            layout = Layout::dense(DType::uint8, shape);
        }
        runtime::describe(fusion, i, truth.shapes_, layout, domain.size(), operands[i],
                          bindings[i]);
        if (is_callers || !has_array) return;
        stored[i] = truth.stored_.at(base).data();
        bindings[i].storage = parameter.type;
    }

    /// The error is counted from a number as it was given, so only an integer's is converted.
    void bind_number(std::uint32_t i, Scalar number) {
        if (!is_float(function.parameters[i].type))
            number = runtime::converted(function.parameters[i], number);
        operands[i].origin = number.as_signed();
        bindings[i].storage = number.type;
    }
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
        const Number* stored = slice_.stored[array];
        const int size = stored != nullptr ? 1 : size_of(slice_.function.parameters[array].type);
        const std::int64_t address = operand.origin + offset * size;
        if (address < operand.reach.begin || address >= operand.reach.end) return {NAN};
        return stored != nullptr ? stored[address] : load(array, devices::host_pointer(address));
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
        if (parameter.is_counter() || slice_.bindings[inst.ref].access == Access::scalar)
            return load(inst.ref, &at);
        at += static_cast<std::int64_t>(inst.imm) * operand.component_stride;
        const Number* stored = slice_.stored[inst.ref];
        return stored != nullptr ? stored[at] : load(inst.ref, devices::host_pointer(at));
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

Truth::Truth(const graph::Graph& graph, const runtime::Slots& slots, const graph::Shapes& shapes,
             bool flushes_subnormals)
    : graph_(graph), slots_(slots), shapes_(shapes), flushes_subnormals_(flushes_subnormals) {
    const graph::Dependencies dependencies(graph, storing_);
    for (const graph::Id root : dependencies.roots) {
        if (graph[root].as<graph::Reduce>() != nullptr && !graph[root].is_ordered()) {
            reduce(root);
        } else if (graph[root].is_collective()) {
            stored_[{root}] = collected(graph, shapes, root, all_of(root));
        } else if (storing_.is_stored[root]) {
            for (std::uint32_t i = 0; std::vector<Number> & values : all_of(root))
                stored_[{root, i++}] = std::move(values);
        }
    }
}

void Truth::reduce(graph::Id id) {
    constexpr std::int64_t shortest_part = 1 << 12;
    const graph::Reduce& reduce = *graph_[id].as<graph::Reduce>();
    const Slice slice(*this, id);
    const std::uint32_t term = slice.fusion.phases[0].reductions[0].terms[0];
    const ir::Parameter& parameter = slice.fusion.function.parameters[term];
    const int width = parameter.width;
    const AxisSet reduced = shapes_.domain(id).axes;
    const std::int64_t length = count_along(slice.domain, reduced);
    const std::int64_t count = count_along(slice.domain, ~reduced);
    const std::int64_t parts = std::clamp<std::int64_t>(length / shortest_part, 1, 256);

    std::vector<Total> partials(count * parts * width, Total(reduce.combiner.kind, parameter.type));
    share_out(count * parts, slice.scatters, [&](std::int64_t first, std::int64_t end) {
        Tracer tracer(flushes_subnormals_);
        Runner runner(slice, count * length <= most_traced ? &tracer : nullptr);
        PerAxis place{};
        for (std::int64_t item = first; item < end; ++item) {
            unravel(item / parts, slice.domain, ~reduced, place);
            for (std::int64_t i = length * (item % parts) / parts;
                 i < length * (item % parts + 1) / parts; ++i) {
                unravel(i, slice.domain, reduced, place);
                runner.run(place);
                for (int c = 0; c < width; ++c)
                    partials[item * width + c].add(runner.outputs[{term, c}], i);
            }
        }
    });

    std::vector<Number>& totals = stored_[{id, 0}];
    std::vector<Number>& places = stored_[{id, 1}];
    for (std::int64_t i = 0; i < count * width; ++i) {
        const std::int64_t first = i / width * parts * width + i % width;
        Total& total = partials[first];
        for (std::int64_t part = 1; part < parts; ++part) total.add(partials[first + part * width]);
        totals.push_back(total.value(reduce.origin));
        if (graph_[id].results.size() > 1) places.push_back({.bits = total.place()});
    }
}

std::vector<std::vector<Number>> Truth::all_of(graph::Id id) const {
    const Slice slice(*this, id);
    const std::int64_t count = count_elements(slice.domain.all());
    std::map<std::uint32_t, std::vector<Number>> by_parameter;
    for (const std::uint32_t i : slice.fusion.results)
        by_parameter[i].resize(count * slice.function.parameters[i].width);
    share_out(count, slice.scatters, [&](std::int64_t first, std::int64_t end) {
        Tracer tracer(flushes_subnormals_);
        Runner runner(slice, count <= most_traced ? &tracer : nullptr);
        for (PerAxis place{}; first < end; ++first) {
            unravel(first, slice.domain, AxisSet().set(), place);
            runner.run(place);
            for (const auto& [where, value] : runner.outputs) {
                const auto [i, component] = where;
                by_parameter.at(i)[first * slice.function.parameters[i].width + component] = value;
            }
        }
    });
    std::vector<std::vector<Number>> all;
    for (const std::uint32_t i : slice.fusion.results) all.push_back(std::move(by_parameter[i]));
    return all;
}

void Truth::evaluate(std::uint32_t output, std::span<const std::int64_t> places, Tracer* tracer,
                     FunctionRef<void(std::size_t, const Number&)> take) const {
    const ir::Parameter& parameter = graph_.parameters[output];
    const Slice slice(*this, graph_.output_of(output));
    const std::optional port =
        parameter.is_indexed ? slice.port_of(output) : slice.fusion.results[0];
    if (!port) {
        const runtime::Array& untouched = slots_[output]->array;
        for (std::size_t i = 0; i < places.size(); ++i) {
            const std::int64_t address = untouched.origin + places[i] * size_of(untouched.type);
            take(i, {widened(Scalar::load(untouched.type, devices::host_pointer(address)))});
        }
        return;
    }
    const DType stored = slice.function.parameters[*port].type;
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
            run_through(parameter.is_indexed ? count_elements(slice.domain.all()) - 1
                                             : places[i] / parameter.width);
            give(i, parameter.is_indexed ? runner.element(*port, places[i])
                                         : runner.outputs[{*port, places[i] % parameter.width}]);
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
    const auto writer = std::ranges::find_if(graph_.nodes, &graph::Node::spans_launch);
    if (writer == graph_.nodes.end()) return {};
    const Slice slice(*this, static_cast<graph::Id>(writer - graph_.nodes.begin()));
    Runner runner(slice, nullptr);
    RaceFinder finder;
    std::int64_t element = 0;
    runner.watcher = [&](const ir::Inst& access, std::int64_t offset) {
        finder.note(access, offset, element);
    };
    for (PerAxis place{}; element < count_elements(slice.domain.all()); ++element) {
        unravel(element, slice.domain, AxisSet().set(), place);
        runner.run(place);
    }
    std::map<std::uint32_t, Race> races;
    for (auto [port, race] : finder.races) {
        race.array = slice.fusion.ports[port].array.node;
        races.emplace(race.array, race);
    }
    return races;
}

}  // namespace fw::accuracy
