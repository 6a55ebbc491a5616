#include "gradients/traced_call.h"

#include <fmt/ranges.h>

#include "devices/host/host_device.h"
#include "gradients/operations.h"
#include "lang/syntax/tree.h"
#include "lazy/kernels.h"
#include "lazy/trace.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"

namespace fw::gradients {
namespace {

using graph::Id;
using lazy::elements_of;
using lazy::Operand;
using runtime::Array;

Scalar number_in(const Handle& value) {
    const Array own = upload(runtime::cpu_queue(), elements_of(value));
    return Scalar::load(own.type, devices::host_pointer(own.origin));
}

/// Those axes, last and as one.
Handle in_rows(const Handle& value, AxisSet axes) {
    Axes shape = reduced_shape(value->shape, axes, false);
    shape.push_back(count_along(value->shape, axes));
    return reshaped(seen_as(value, with_axes_last(elements_of(value), axes)), shape);
}

/// The last axis goes to that place.
Handle with_last_at(const Handle& value, int place) {
    Array array = elements_of(value);
    for (int axis = array.rank() - 1; axis > place; --axis)
        array = array.transposed(axis, axis - 1);
    return seen_as(value, array);
}

Handle sorted_rows(const Handle& rows) {
    Axes starts = rows->shape;
    const std::int64_t length = std::exchange(starts[starts.size() - 1], 1);
    const Handle numbers =
        reshaped(counting(rows->home, DType::int64, count_elements(starts.all())), starts);
    const Handle first = ufunc("multiply", {numbers, static_cast<int>(length)});
    return gathered(flat(rows), ufunc("add", {first, lazy::along("argsort", rows, -1)}));
}

class Interpreter {
public:
    Interpreter(const runtime::TypedKernel& kernel, runtime::CallShapes shapes,
                const runtime::Slots& slots, std::optional<Axes> shape, runtime::Queue& home)
        : kernel_(kernel),
          graph_(kernel.graph),
          shapes_(std::move(shapes)),
          slots_(slots),
          shape_(std::move(shape)),
          home_(home) {}

    /// Returns the outputs that have no argument.
    std::vector<Array> run() {
        for (Id id = 0; id < graph_.size(); ++id) {
            id_ = id;
            values_.push_back(
                std::visit([&](const auto& own) { return values_of(own); }, graph_[id].operation));
        }
        std::vector<Array> made;
        for (const std::uint32_t i : outputs_in_order(graph_.parameters)) {
            const Handle value =
                changed_.contains(i)
                    ? changed_[i]
                    : broadcast(array(graph_[graph_.output_of(i)].operands[0]), shape_of_output(i));
            if (slots_[i] != nullptr)
                lazy::assign(std::make_shared<lazy::Value>(slots_[i]->array), {value});
            made.push_back(
                slots_[i] != nullptr
                    ? slots_[i]->array
                    : copied(converted(value, graph_.parameters[i].type), value->shape)->stored());
        }
        return made;
    }

private:
    using Values = std::vector<Operand>;

    static Values one(const Handle& value) { return {{value, value->dtype}}; }
    static Values one(Scalar number) { return {{nullptr, number.type, number}}; }
    const graph::Node& node() const { return graph_[id_]; }
    const Operand& operator[](graph::Ref ref) const { return values_[ref.node].at(ref.result); }

    Axes shape_of_output(std::uint32_t i) const {
        return slots_[i] != nullptr ? slots_[i]->array.shape : output_shape(graph_, shapes_, i);
    }

    Handle array(graph::Ref ref) const {
        const Operand& own = (*this)[ref];
        if (own.value) return own.value;
        const Handle made = std::make_shared<lazy::Value>(Array::allocate(home_, own.dtype, {}));
        const runtime::Argument number{.number = own.number, .is_weak = false};
        lazy::assign(made, {nullptr, &number});
        return made;
    }

    /// An operand with the shape of all that the node goes through, and any row.
    Handle terms(std::size_t i = 0) const {
        Axes shape = shapes_.domain(id_).shape;
        if (const ir::Parameter& own = graph_[node().operands[i]]; own.has_row)
            shape.push_back(own.width);
        return broadcast(array(node().operands[i]), shape);
    }

    [[noreturn]] void refuse() const {
        fail(ErrorKind::argument, "'{}' has no derivative", node().name);
    }

    Values values_of(const graph::Argument& /*argument*/) const {
        const ir::Parameter& parameter = graph_.parameters[id_];
        if (slots_[id_] == nullptr)
            return parameter.is_indexed
                       ? one(filled(home_, parameter.type, shape_of_output(id_), 0))
                       : Values();
        if (slots_[id_]->number) return one(runtime::converted(parameter, *slots_[id_]->number));
        const Array& own = slots_[id_]->array;
        const bool is_there = own.storage ? &own.storage->queue == &home_ : home_.is_host;
        if (!is_there) lazy::require_untraced(own, "a move to another device");
        return one(std::make_shared<lazy::Value>(is_there ? own : upload(home_, own)));
    }

    Values values_of(const graph::Position& /*position*/) const {
        const DType type = node().results[0].type;
        if (node().results[0].role == ir::Role::size)
            return one(Scalar::of(shapes_.size(id_)).to(type).value());
        Layout places = shapes_.counter(id_);
        const std::int64_t count = places.count() > 0 ? places.extent().end : 0;
        for (int axis = 0; axis < places.rank(); ++axis) places.strides[axis] *= size_of(type);
        places.type = type;
        return one(part_of(counting(home_, type, count), places));
    }

    Values values_of(const graph::Map& map) {
        Values operands;
        for (const graph::Ref ref : node().reads()) operands.push_back((*this)[ref]);
        const bool is_of_numbers =
            map.host == graph::Map::Host::once &&
            std::ranges::none_of(operands, [](const Operand& own) { return own.value != nullptr; });
        const std::vector<Handle> found =
            run_function(map.body, operands, shapes_[id_],
                         is_of_numbers ? runtime::cpu_queue() : home_, kernel_.precision);
        // The whole arrays that it writes come first, and go straight to their Outputs.
        const std::size_t written = found.size() - node().results.size();
        Values results;
        for (const Handle& value : std::span(found).subspan(written))
            results.push_back(is_of_numbers ? one(number_in(value))[0] : one(value)[0]);
        for (std::size_t i = 0, next = 0; i < operands.size(); ++i) {
            if (map.body.parameters[i].is_output())
                changed_[node().operands[i].node] = found[next++];
        }
        return results;
    }

    Values values_of(const graph::View& view) const {
        const graph::Ref base = node().operands[0];
        if (view.kind == graph::View::Kind::kept) return {(*this)[base]};
        const Handle own = array(base);
        const graph::Window& window = shapes_.window(id_);
        if (window.is_flat) return one(flat(broadcast(own, shapes_[base.node])));
        return one(seen_as(own, window.show(elements_of(own))));
    }

    Values values_of(const graph::Reduce& reduce) const {
        constexpr std::array names{"sum", "min", "max", "prod"};
        if (reduce.combiner.kind == graph::Combiner::Kind::custom) refuse();
        const std::string name = names.at(static_cast<std::size_t>(reduce.combiner.kind));
        const AxisSet axes = shapes_.domain(id_).axes;
        Axes shape = shapes_[id_];
        if (node().results[0].has_row) shape.push_back(node().results[0].width);
        const auto shaped = [&](const Handle& value, std::size_t i) {
            return one(reshaped(converted(value, node().results[i].type), shape))[0];
        };
        if (count_along(terms()->shape, axes) == 0)
            return one(filled(home_, node().results[0].type, shape,
                              identity_of(reduce.combiner.kind, DType::float64).as_double()));
        Values results{shaped(reduced(name, terms(), axes), 0)};
        if (node().results.size() > 1)
            results.push_back(
                shaped(lazy::reduce("arg" + name, in_rows(terms(), axes), {{-1}}, 0), 1));
        return results;
    }

    Values values_of(const graph::Scan& scan) const {
        using Kind = graph::Combiner::Kind;
        if (scan.combiner.kind != Kind::sum && scan.combiner.kind != Kind::prod) refuse();
        const std::optional<int> axis = scan.axes ? std::optional(scan.axes->at(0)) : std::nullopt;
        return one(converted(
            gradients::along(scan.combiner.kind == Kind::sum ? "cumsum" : "cumprod", terms(), axis),
            node().results[0].type));
    }

    Values values_of(const graph::Sort& sort) const {
        const AxisSet axes = shapes_.domain(id_).axes;
        const Handle rows = in_rows(terms(), axes);
        const Handle sorted =
            sort.gives_places ? converted(lazy::along("argsort", rows, -1), node().results[0].type)
                              : sorted_rows(rows);
        return one(reshaped(
            with_last_at(sorted, sort.axes && !sort.leads ? std::countr_zero(axes.to_ulong()) : 0),
            shapes_[id_]));
    }

    /// It gives only what it keeps.
    Values values_of(const graph::Select& /*select*/) const {
        const graph::Ref mask = graph_[node().operands[0].node].operands[0];
        return one(selected(terms(1),
                            ufunc("not_equal", {broadcast(array(mask), shapes_[mask.node]), 0})));
    }

    Values values_of(const graph::Count& /*count*/) const {
        return one(Scalar::of(count_elements(array(node().operands[0])->shape.all()))
                       .to(node().results[0].type)
                       .value());
    }

    Values values_of(const graph::Measure& /*measure*/) {
        const Operand& own = (*this)[node().operands[0]];
        const Scalar number = own.value ? number_in(own.value) : own.number;
        measures_[id_] = number.as_signed();
        shapes_ = kernel_.shapes_for(slots_, shape_, measures_);
        return one(number);
    }

    Values values_of(const graph::Scatter& /*scatter*/) const {
        return one(
            sums_by_key(terms(0), converted(terms(1), node().results[0].type), shapes_[id_][0]));
    }

    static Values values_of(const graph::Output& /*output*/) { return {}; }

    const runtime::TypedKernel& kernel_;
    const graph::Graph& graph_;
    runtime::CallShapes shapes_;
    const runtime::Slots& slots_;
    std::optional<Axes> shape_;
    runtime::Queue& home_;
    graph::Shapes::Bounds measures_;
    Id id_ = 0;
    std::vector<Values> values_;
    /// By parameter, the whole arrays that have been written.
    std::map<Id, Handle> changed_;
};

}  // namespace

bool is_traced(const runtime::Call& call) {
    return lazy::is_any_trace() &&
           std::ranges::any_of(call.arguments, [](const runtime::Argument& own) {
               return !own.number && lazy::is_traced(own.array);
           });
}

void run_traced(runtime::Kernel& kernel, const runtime::Call& call) {
    if (kernel.is_composite(call))
        fail(ErrorKind::argument,
             "a kernel that takes structs, matrices or complex numbers has no derivative; pass "
             "their parts");
    const auto first = std::ranges::find_if(call.arguments, [](const runtime::Argument& own) {
        return !own.number && lazy::is_traced(own.array);
    });
    runtime::Queue& home = first->array.storage->queue;
    runtime::Slots slots;
    match_arguments(kernel.parameters(), call.arguments, call.results == nullptr, slots);
    auto [typed, shapes] = kernel.resolve(slots, call.shape, home.device.features);
    check_arrays(typed.graph.parameters, slots);
    std::vector<Array> made = Interpreter(typed, std::move(shapes), slots, call.shape, home).run();
    if (call.results != nullptr) *call.results = std::move(made);
}

std::vector<Handle> evaluate(const lazy::Finale& finale) {
    if (!lazy::is_any_traced(finale.operands)) return lazy::evaluate(finale);
    std::string text;
    std::vector<runtime::Argument> arguments;
    for (char letter = 'a'; const Operand& own : finale.operands) {
        text += fmt::format("_{} = ", letter++);
        own.is_weak ? void(text += fmt::format("x{}", arguments.size()))
                    : lazy::write_input(text, arguments.size(), own.dtype);
        text += '\n';
        arguments.push_back(own.value ? runtime::Argument{.array = elements_of(own.value)}
                                      : runtime::Argument{.number = own.number,
                                                          .is_weak = own.is_weak,
                                                          .imag = own.imag});
    }
    for (int number = 0; const std::string& expression : finale.expressions)
        text += fmt::format("z{} = {}\n", number++, expression);
    std::vector<Array> made;
    run_traced(*lazy::kernel_for(text, recording().precision),
               {.arguments = arguments, .results = &made});
    std::vector<Handle> results;
    for (Array& array : made) results.push_back(std::make_shared<lazy::Value>(std::move(array)));
    return results;
}

Handle reduce(std::string_view function, const Handle& terms, const Along& along, int ddof) {
    if (!lazy::is_traced(*terms) ||
        lang::is_one_of(function, "sum mean min max prod argmin argmax any all count_nonzero"))
        return lazy::reduce(function, terms, along, ddof);
    // The rest are made of those.
    const Handle plain = [&] {
        const lazy::Untraced untraced;
        return lazy::reduce(function, terms, along, ddof);
    }();
    const std::string call = fmt::format("np.{}(_a{})", function, plain->recipe.keywords);
    return converted(gradients::evaluate({{&call, 1}, {{terms, terms->dtype}}, terms->home})[0],
                     plain->dtype);
}

Handle along(std::string_view function, const Handle& value, std::optional<int> axis) {
    if (!lazy::is_traced(*value) || function == "argsort")
        return lazy::along(function, value, axis);
    if (!axis) return gradients::along(function, flat(value), 0);
    const int rank = value->shape.size();
    if (function != "sort" || *axis < -rank || *axis >= rank)
        return lazy::along(function, value, axis);
    const int own = (*axis + rank) % rank;
    return copied(with_last_at(sorted_rows(in_rows(value, 1U << own)), own), value->shape);
}

}  // namespace fw::gradients
