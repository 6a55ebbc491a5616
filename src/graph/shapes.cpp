#include "graph/shapes.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "support/fail.h"
#include "support/text.h"

namespace fw::graph {
namespace {

AxisSet axes_in(const Node& node, const AxisList& list, const Axes& shape) {
    const int rank = shape.size();
    if (!list) return (1U << rank) - 1;
    AxisSet axes;
    for (const int axis : *list) {
        if (axis < -rank || axis >= rank) {
            if (node.operands.empty())
                fail(ErrorKind::argument, "the kernel calls {}, but the launch's shape is {}",
                     node.name, shape_text(shape.all()));
            fail(ErrorKind::argument, "'{}' {} axis {}, but the shape is {}", node.name,
                 node.as<Reduce>() != nullptr ? "reduces" : "takes", axis, shape_text(shape.all()));
        }
        if (axes[(axis + rank) % rank])
            fail(ErrorKind::argument, "'{}' reduces axis {} twice", node.name,
                 (axis + rank) % rank);
        axes.set((axis + rank) % rank);
    }
    return axes;
}

}  // namespace

Shapes::Shapes(const Graph& graph, const LaunchRule& rule, std::vector<Axes> arguments,
               Bounds bounds)
    : graph_(&graph),
      rule_(&rule),
      bounds_(std::move(bounds)),
      shapes_(std::move(arguments)),
      is_unknown_(graph.size()) {
    shapes_.resize(graph.size());
    for (auto id = static_cast<Id>(graph.parameters.size()); id < graph.size(); ++id) {
        if (rule.is_early[id]) infer(id);
    }
}

void Shapes::set_launch(const Axes& shape, bool is_given) {
    launch_ = shape;
    is_given_ = is_given;
    for (Id id = 0; id < graph_->size(); ++id) {
        if (!rule_->is_early[id]) infer(id);
    }
}

Shapes::Domain Shapes::domain(Id id) const {
    const Node& node = (*graph_)[id];
    if (node.as<Scatter>() != nullptr) return {broadcast_operands(node, node.reads())};
    if (node.as<Select>() != nullptr) {
        const Axes& shape = shapes_[node.operands[1].node];
        return {shape, axes_in(node, std::nullopt, shape)};
    }
    const AxisList* axes = node.axes();
    if (axes == nullptr) return {shapes_[id]};
    const bool is_launchs =
        node.operands.empty() ||
        (is_given_ && !rule_->is_early[id] && rule_->takes_given_shape[node.operands[0].node]);
    const Axes& shape = is_launchs ? launch_ : shapes_[node.operands[0].node];
    return {shape, axes_in(node, *axes, shape)};
}

Axes Shapes::collected(Id id) const {
    const Node& node = (*graph_)[id];
    const auto [terms, axes] = domain(id);
    if (const auto* reduce = node.as<Reduce>()) {
        const Combiner::Kind kind = reduce->combiner.kind;
        if (kind != Combiner::Kind::sum && kind != Combiner::Kind::prod && !reduce->may_be_empty &&
            count_along(terms, axes) == 0) {
            fail(ErrorKind::argument,
                 "'{}' is {} of nothing, which has no value: the shape is {}, which is empty",
                 node.name,
                 kind == Combiner::Kind::custom ? "without initial=, and" : "a min or max",
                 shape_text(terms.all()));
        }
        return reduced_shape(terms, axes, reduce->keeps_axes);
    }
    if (node.as<Count>() != nullptr) return {};
    if (node.as<Scatter>() != nullptr) return shapes_[node.operands[2].node];
    const auto* sort = node.as<Sort>();
    const auto* scan = node.as<Scan>();
    if ((scan != nullptr && scan->axes) || (sort != nullptr && sort->axes && !sort->leads))
        return terms;
    // The axes that it goes through become the first.
    const AxisSet joined = node.as<Select>() != nullptr
                               ? (1U << window(node.operands[0].node).lines.size()) - 1
                               : axes;
    const Axes rest = reduced_shape(terms, joined, sort != nullptr && sort->keeps_axes);
    Axes shape;
    shape.push_back(count_along(terms, joined));
    for (const std::int64_t length : rest.all()) shape.push_back(length);
    return shape;
}

void Shapes::infer(Id id) {
    const Node& node = (*graph_)[id];
    Axes& shape = shapes_[id];
    is_unknown_[id] =
        (node.as<Measure>() != nullptr && !bounds_.contains(id)) ||
        std::ranges::any_of(node.operands, [&](Ref own) { return !is_known(own.node); });
    if (is_unknown_[id]) return;
    if (node.is_collective()) {
        shape = collected(id);
    } else if (node.as<Position>() != nullptr) {
        if (node.results[0].role == ir::Role::index) shape = domain(id).shape;
    } else if (node.as<View>() != nullptr) {
        const auto shape_of = [&](std::size_t i) -> const Axes& {
            return shapes_[node.operands[i].node];
        };
        const auto number_of = [&](std::size_t i) { return bounds_.at(node.operands[i].node); };
        const auto window_at = [&](std::size_t i) -> const Window& {
            return window(node.operands[i].node);
        };
        const Window& own = windows_[id] = window_of(node, {shape_of, number_of, window_at});
        shape = own.shape.first(own.shape.size() - own.indexed_axes);
    } else {
        shape = node.spans_launch() ? launch_ : broadcast_operands(node, node.operands);
    }
}

Axes Shapes::broadcast_operands(const Node& node, std::span<const Ref> operands) const {
    Axes shape;
    for (const Ref operand : operands) {
        if (!broadcast_into(shape, shapes_[operand.node].all())) refuse_operands(node);
    }
    return shape;
}

void Shapes::refuse_operands(const Node& node) const {
    // The user knows the Maps only by the arrays that they are computed from.
    std::vector<std::string> all;
    bool has_total = false;
    for (const Id id : graph_->sources_of(node.operands)) {
        const Node& source = (*graph_)[id];
        const bool is_total = source.as<Reduce>() != nullptr && !source.is_product();
        if (source.as<Map>() != nullptr || (shapes_[id].size() == 0 && !is_total)) continue;
        all.push_back(fmt::format("'{}' is {}", source.name, shape_text(shapes_[id].all())));
        has_total = has_total || is_total;
    }
    if (is_given_)
        all.push_back(fmt::format("the shape asked for is {}", shape_text(launch_.all())));
    fail(ErrorKind::argument, "the shapes{} do not broadcast together: {}{}",
         node.name.empty() ? "" : fmt::format(" in '{}'", node.name), join(all),
         has_total ? "; keepdims=True keeps a reduced axis" : "");
}

Layout Shapes::layout_of(Id id, const Layout& base) const {
    std::vector<Id> views;
    for (; (*graph_)[id].as<View>() != nullptr; id = (*graph_)[id].operands[0].node)
        views.push_back(id);
    return through(views, base);
}

Layout Shapes::through(std::span<const Id> views, Layout array) const {
    for (const Id view : views | std::views::reverse) array = window(view).show(array);
    return array;
}

std::int64_t Shapes::size(Id position) const {
    const auto [shape, axes] = domain(position);
    return count_along(shape, axes);
}

Layout Shapes::counter(Id position) const {
    const auto [shape, axes] = domain(position);
    return Layout::dense(DType::uint8, reduced_shape(shape, ~axes, true));
}

std::vector<Id> bounds_in(const Graph& graph) {
    std::set<Id> bounds;
    for (const Node& node : graph.nodes) {
        const auto* view = node.as<View>();
        if (view == nullptr) continue;
        auto operand = node.operands.begin() + 1;
        const bool has_length = view->kind == View::Kind::kept || view->kind == View::Kind::repeat;
        if (has_length && graph[operand->node].as<Measure>() == nullptr)
            bounds.insert(operand->node);
        for (const Subscript& item : view->subscripts) {
            const bool is_index = item.kind == Subscript::Kind::index;
            for (auto count = is_index ? 1 : std::ranges::count(item.has_bound, true); count > 0;
                 --count, ++operand) {
                if (!is_index || view->kind == View::Kind::subscript) bounds.insert(operand->node);
            }
        }
    }
    return {bounds.begin(), bounds.end()};
}

}  // namespace fw::graph
