#include "graph/blocks.h"

#include <algorithm>

#include "graph/schedule.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "support/fail.h"

namespace fw::graph {
namespace {

using ir::Op;
using ir::Role;
using ir::Term;

struct WholeCall {
    const Graph& graph;
    const Shapes& shapes;
    std::span<const DType> types;
    /// For each total and stored value so far.
    std::map<Ref, int> step_of = {};
};

/// Sizes become constants, and indices count from the block's first place.
class StepWriter final : public ir::Rewriter {
public:
    /// Of a reduction, it computes one result. `stores` are the stage's results.
    StepWriter(const WholeCall& whole, const Fusion& fusion, Ref target, std::span<const Id> stores,
               ir::Builder& out, BlockStep& step)
        : Rewriter(fusion.function, out),
          whole_(whole),
          fusion_(fusion),
          target_(target),
          step_(step),
          places_(fusion.ports.size()) {
        const auto [shape, axes] = whole.graph[target.node].is_collective()
                                       ? whole.shapes.domain(target.node)
                                       : Shapes::Domain{whole.shapes[target.node]};
        step.shape = shape;
        if (reduces()) add_reduction(axes);
        if (whole.graph[target.node].is_ordered()) leave_to_caller(axes);
        for (std::uint32_t i = 0; i < places_.size(); ++i) add(i, stores);
        if (finds_place())
            extreme_ = add_input({{target.node}}, whole.graph[Ref{target.node}], true);
        for (int axis = 0; axis < shape.size(); ++axis)
            firsts_.push_back(out_.add_parameter(
                {.name = fmt::format("first place {}", axis), .type = counting_type()}));
    }

    void write() {
        run();
        if (!reduces()) return;
        const ir::Parameter total = whole_.graph[target_];
        for (int c = 0; c < total.width; ++c)
            out_.output(result_, c, out_.input(step_.draft.cuts[0].results[0], c, total.type));
    }

private:
    bool reduces() const { return !fusion_.phases.empty(); }
    bool finds_place() const { return reduces() && target_.result > 0; }
    const Fusion::Reduction& reduction() const { return fusion_.phases[0].reductions[0]; }
    DType counting_type() const {
        return count_elements(step_.shape.all()) > INT32_MAX ? DType::int64 : DType::int32;
    }

    void leave_to_caller(AxisSet axes) {
        const Node& node = whole_.graph[target_.node];
        if (node.as<Select>() != nullptr) {
            step_.combine = Step::Combine::select;
            axes = (1U << whole_.shapes.window(node.operands[0].node).lines.size()) - 1;
        } else if (node.as<Scan>() != nullptr) {
            step_.combine = node.combiner()->kind == Combiner::Kind::sum ? Step::Combine::cumsum
                                                                         : Step::Combine::cumprod;
        } else {
            step_.combine = Step::Combine::prod;
        }
        for (int axis = 0; axis < step_.shape.size(); ++axis) {
            if (axes[axis]) step_.axes.push_back(axis);
        }
    }

    void add_reduction(AxisSet reduced) {
        for (int axis = 0; axis < step_.shape.size(); ++axis) {
            if (reduced[axis]) step_.axes.push_back(axis);
        }
        // The first place that has the extreme is the least such place.
        const Combiner::Kind kind =
            finds_place() ? Combiner::Kind::min : reduction().combiner->kind;
        step_.combine = static_cast<Step::Combine>(1 + static_cast<int>(kind));
        ir::Parameter model = whole_.graph[target_];
        const std::uint32_t total = out_.add_parameter(model);
        model.role = Role::out;
        term_ = out_.add_parameter(model);
        result_ = out_.add_parameter(model);
        step_.draft.cuts = {
            {model.name, Reduce{{kind, model.type}, step_.axes, true}, {term_}, {total}}};
        step_.draft.inner_outputs = {term_};
        step_.draft.shaped_by[result_] = {total};
        step_.outputs.push_back({-1, model.type, model.has_row ? model.width : 0});
    }

    void add(std::uint32_t i, std::span<const Id> stores) {
        ir::Parameter parameter = source_.parameters[i];
        const Fusion::Port& port = fusion_.ports[i];
        const Graph& graph = whole_.graph;
        const bool is_own_total = reduces() && port.array.node == target_.node;
        if (is_own_total || is_constant(i) || parameter.role == Role::index) return;
        if (parameter.of) parameter.of = places_[*parameter.of];
        places_[i] =
            parameter.is_input() ? add_input(port, parameter) : out_.add_parameter(parameter);
        if (!parameter.is_output()) return;
        const bool is_callers = port.array.node < graph.parameters.size();
        const bool is_target =
            is_callers && std::ranges::count(stores, graph.output_of(port.array.node)) > 0;
        step_.outputs.push_back({is_target ? graph[port.array].output_number : -1,
                                 parameter.is_input()
                                     ? whole_.types[port.array.node]
                                     : parameter.stands_for.value_or(parameter.type),
                                 parameter.has_row ? parameter.width : 0});
    }

    /// A size of the launch or of a reduction, or the start of a table.
    bool is_constant(std::uint32_t i) const {
        const ir::Parameter& parameter = source_.parameters[i];
        if (!parameter.of) return parameter.role == Role::size;
        return parameter.role == Role::offset && source_.parameters[*parameter.of].whole_axes > 0;
    }

    std::uint32_t add_input(const Fusion::Port& port, const ir::Parameter& model,
                            bool keeps_axes = false) {
        Ref array = port.array;
        if (const Node& table = whole_.graph[array.node]; table.as<View>() != nullptr) {
            array = table.operands[0];
            if (whole_.graph.base_of(array) != array ||
                whole_.shapes[array.node].size() != model.whole_axes)
                fail(ErrorKind::argument,
                     "'{}' cannot run block by block; index every axis of an array that has no "
                     "other subscript",
                     table.name);
        }
        const bool is_step = array.node >= whole_.graph.parameters.size();
        const Axes& shape = keeps_axes ? step_.shape : whole_.shapes[array.node];
        Step::Input& input = step_.inputs.emplace_back(
            Step::Input{is_step, is_step ? whole_.step_of.at(array) : static_cast<int>(array.node),
                        model.whole_axes > 0 && !is_step ? 0 : shape.size()});
        input.is_whole = model.whole_axes > 0;
        for (int axis = 0; axis < shape.size() && !port.path.empty(); ++axis)
            input.view.push_back(line_of(shape, axis, port.path));
        return out_.add_parameter(model);
    }

    /// Follows one axis through the views.
    Step::Slice line_of(const Axes& shape, int axis, const Path& path) const {
        const Axes alone = reduced_shape(shape, ~AxisSet().set(axis), true);
        const Layout seen = whole_.shapes.through(path, Layout::dense(DType::uint8, alone));
        const PerAxis strides = seen.broadcast_strides(step_.shape.size());
        const auto* moving = std::ranges::find_if(strides, [](std::int64_t s) { return s != 0; });
        if (moving == strides.end()) return {seen.origin, 0, 0};
        return {seen.origin, *moving, static_cast<int>(moving - strides.begin())};
    }

    Term number(std::int64_t value, DType type) {
        return Term{&out_, out_.constant(Scalar::of(value))}.to(type);
    }

    Term index(const Fusion::Port& port) {
        const DType type = counting_type();
        const Layout seen =
            whole_.shapes.through(port.path, whole_.shapes.counter(port.array.node));
        const PerAxis strides = seen.broadcast_strides(step_.shape.size());
        const DType wide = seen.extent().end > INT32_MAX ? DType::int64 : type;
        Term sum = number(seen.origin, wide);
        for (int axis = 0; axis < step_.shape.size(); ++axis) {
            if (strides[axis] == 0) continue;
            const Term in_block{
                &out_,
                out_.supplied({.name = "index", .role = Role::index, .type = type, .axis = axis})};
            const Term place = in_block + in_block.with(out_.input(firsts_[axis], 0, type));
            sum = sum + place.to(wide) * number(strides[axis], wide);
        }
        return sum;
    }

    void write_term(const ir::Inst& inst) {
        Term value{&out_, mapped(inst.args[0])};
        const bool is_wanted = inst.ref == reduction().terms[target_.result];
        if (!is_wanted && finds_place()) {
            const Term extreme = value.with(out_.input(extreme_, 0, value.type()));
            is_extreme_ = (value == extreme) | apply(Op::ne, value, value);
        }
        if (!is_wanted) return;
        if (finds_place())
            value =
                select(is_extreme_, value,
                       value.with(out_.constant(identity_of(Combiner::Kind::min, value.type()))));
        out_.output(term_, inst.imm, value.value);
    }

    void visit(ir::Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::output && reduces()) return write_term(inst);
        if (inst.op != Op::input) return Rewriter::visit(value);
        const Fusion::Port& port = fusion_.ports[inst.ref];
        const Role role = source_.parameters[inst.ref].role;
        if (role == Role::index) return bind(value, index(port).to(inst.type).value);
        if (!is_constant(inst.ref)) return Rewriter::visit(value);
        bind(value,
             number(role == Role::size ? whole_.shapes.size(port.array.node) : 0, inst.type).value);
    }

    std::uint32_t parameter(const ir::Inst& inst) override { return places_[inst.ref]; }

    const WholeCall& whole_;
    const Fusion& fusion_;
    const Ref target_;
    BlockStep& step_;
    /// Of the fusion's parameters, among the step's.
    std::vector<std::uint32_t> places_;
    std::vector<std::uint32_t> firsts_;
    std::uint32_t term_ = 0;
    std::uint32_t result_ = 0;
    std::uint32_t extreme_ = 0;
    Term is_extreme_{};
};

}  // namespace

std::vector<BlockStep> steps_by_block(const Graph& graph, const Shapes& shapes,
                                      std::span<const DType> types) {
    for (const ir::Parameter& parameter : graph.parameters) {
        if (parameter.is_output() && parameter.whole_axes > 0)
            fail(ErrorKind::argument,
                 "the kernel writes anywhere in '{}', so it cannot run block by block",
                 parameter.name);
    }
    for (const Node& node : graph.nodes) {
        const bool is_custom =
            node.combiner() != nullptr && node.combiner()->kind == Combiner::Kind::custom;
        if (is_custom || node.as<Sort>() != nullptr || node.as<Scatter>() != nullptr)
            fail(ErrorKind::argument, "'{}' cannot run block by block; compute its arrays first",
                 node.name);
    }
    const Storing storing(graph, {}, false);
    WholeCall whole{graph, shapes, types};
    std::vector<BlockStep> steps;
    const auto add = [&](const Stage& stage, Ref target) {
        Fusion fusion = fuse(graph, storing.is_stored, stage);
        BlockStep step;
        ir::Builder out;
        StepWriter(whole, fusion, target, stage.results, out, step).write();
        step.draft.function = std::move(out).finish();
        whole.step_of[target] = static_cast<int>(steps.size());
        steps.push_back(std::move(step));
    };
    std::map<Shape, std::vector<Id>> outputs_by_shape;
    const Dependencies dependencies(graph, storing);
    const std::vector<Id> measures = graph.measures();
    auto measure = measures.begin();
    for (const Id id : dependencies.roots) {
        if (!shapes.is_known(id))
            fail(ErrorKind::argument,
                 "'{}' uses only the shape of a selection, so it cannot run block by block",
                 graph[id].name);
        const std::span lengths = shapes[id].all();
        if (graph[id].as<Output>() != nullptr)
            outputs_by_shape[{lengths.begin(), lengths.end()}].push_back(id);
        if (storing.is_stored[id] && graph[id].results.size() > 1)
            fail(ErrorKind::argument,
                 "the kernel stores several values at once, so it cannot run block by block");
        for (std::uint32_t i = 0; i < graph[id].results.size(); ++i)
            add(Stage::of(graph, id), {id, i});
        if (graph[id].as<Select>() != nullptr && !shapes.is_known(*measure++)) return steps;
    }
    for (const auto& [lengths, outputs] : outputs_by_shape) add({.results = outputs}, {outputs[0]});
    return steps;
}

}  // namespace fw::graph
