#include "runtime/placement/cost_model.h"

#include <fmt/format.h>

#include "ir/analysis.h"
#include "ir/loops.h"

namespace fw::runtime {

CostModel::CostModel(const graph::Graph& graph, Precision precision)
    : graph_(graph), precision_(precision) {
    for (graph::Id id = 0; id < graph.size(); ++id) {
        const graph::Node& node = graph[id];
        if (node.is_collective())
            work_.push_back({id,
                             node.as<graph::Sort>() != nullptr
                                 ? 60.0
                                 : (node.as<graph::Reduce>() != nullptr ? 2.0 : 12.0),
                             {}});
        const auto* map = graph[id].as<graph::Map>();
        if (map == nullptr) continue;
        work_.push_back({id, cost_of(map->body, map->body.body), loop_bounds(map->body)});
        has_counts_ = has_counts_ || !work_.back().loop_bounds.empty();
    }
}

/// The value of a body's parameter, if it is an integer argument or a whole array's length.
std::optional<double> CostModel::count_at(const graph::Node& map, std::uint32_t bound,
                                          const Slots& slots) const {
    const ir::Parameter& parameter = map.as<graph::Map>()->body.parameters[bound];
    const graph::Id source = map.operands[parameter.of.value_or(bound)].node;
    if (source >= slots.size()) return std::nullopt;
    const Argument& given = *slots[source];
    if (given.number && is_integer(parameter.type)) return given.number->as_double();
    if (!parameter.of || parameter.role != ir::Role::size) return std::nullopt;
    return static_cast<double>(given.array.shape[*parameter.axis]);
}

Demand CostModel::demand_of(const Slots& slots, const graph::Shapes& shapes) const {
    Demand demand;
    for (const auto& [id, cost, bounds] : work_) {
        // The cost takes each loop to make the usual number of trips. Loops may or may not be
        // nested, so only the longest corrects it.
        std::optional<double> trips;
        for (const std::uint32_t bound : bounds)
            trips = std::max(trips, count_at(graph_[id], bound, slots));
        const double share =
            trips && cost > ir::assumed_trips ? std::max(*trips, 1.0) / ir::assumed_trips : 1;
        demand.work +=
            static_cast<double>(count_elements(shapes.domain(id).shape.all())) * cost * share;
    }
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i]->number) continue;
        const Array& array = slots[i]->array;
        const int crossings = graph_.parameters[i].role == ir::Role::inout ? 2 : 1;
        demand.bytes +=
            crossings * static_cast<double>(std::min(array.bytes(), array.extent().bytes()));
    }
    return demand;
}

History& CostModel::history() const {
    constexpr double compile_guess = 0.15;
    return *history_.get(precision_, [&] {
        return History::of(fmt::format("{}\n{}", name_of(precision_), to_text(graph_)),
                           compile_guess);
    });
}

}  // namespace fw::runtime
