#include "graph/launch_rule.h"

#include <algorithm>

namespace fw::graph {
namespace {

bool is_of_launch(const Node& node) {
    return node.as<Position>() != nullptr && node.operands.empty();
}

bool is_launch_index(const Node& node) {
    return is_of_launch(node) && node.results[0].role == ir::Role::index;
}

/// The nodes that pass `starts`, and those that pass `carries` and have such an operand.
std::vector<bool> downstream_of(const Graph& graph, bool (*starts)(const Node&),
                                bool (*carries)(const Node&)) {
    std::vector<bool> found;
    for (const Node& node : graph.nodes) {
        const auto is_found = [&](Ref operand) -> bool { return found[operand.node]; };
        found.push_back(starts(node) ||
                        (carries(node) && std::ranges::any_of(node.operands, is_found)));
    }
    return found;
}

bool is_elementwise(const Node& node) {
    return node.as<Map>() != nullptr || node.as<Output>() != nullptr;
}

/// Whether it counts in place of its operands, as the user sees them.
bool has_own_shape(const Node& node) {
    return node.rearranges() &&
           (node.as<View>() == nullptr || node.as<View>()->kind < View::Kind::mask);
}

}  // namespace

LaunchRule::LaunchRule(const Graph& graph)
    : says(graph.parameters.size()),
      is_early(graph.size()),
      takes_given_shape(downstream_of(
          graph, [](const Node& node) { return node.is_collective() || node.rearranges(); },
          is_elementwise)) {
    takes_given_shape.flip();
    // The rounds of a call must agree on every shape.
    if (graph.is_round || !graph.measures().empty()) takes_given_shape.assign(graph.size(), false);
    if (graph.is_round) {
        std::fill_n(is_early.begin(), graph.parameters.size(), true);
        return;
    }
    const std::vector<bool> is_late = downstream_of(
        graph, [](const Node& node) { return node.as<Measure>() != nullptr; },
        [](const Node&) { return true; });
    const std::vector<bool> needs_launch =
        downstream_of(graph, is_launch_index, [](const Node&) { return true; });
    const std::vector<bool> follows_index =
        downstream_of(graph, is_launch_index, [](const Node& node) {
            return is_elementwise(node) ||
                   (node.as<View>() != nullptr && node.as<View>()->kind == View::Kind::index);
        });

    std::vector<bool> is_met(graph.size());
    std::vector<bool> has_user(graph.size());
    for (Id id = graph.size(); id-- > 0;) {
        const Node& node = graph[id];
        is_needed = is_needed || is_of_launch(node) || node.spans_launch();
        if (const auto* output = node.as<Output>()) {
            says[output->parameter] = graph[node.operands[0].node].spans_launch()
                                          ? Say::always
                                          : (follows_index[id] ? Say::without_arrays : Say::never);
        }
        const bool is_seen = is_met[id] || !has_user[id];
        const bool is_input = id < graph.parameters.size() && node.results[0].is_input();
        const bool is_source =
            is_seen && (is_input ? node.results[0].whole_axes == 0
                                 : has_own_shape(node) && !needs_launch[id] && !is_late[id]);
        if (is_source) sources.push_back(id);
        is_early[id] = is_early[id] || is_source || id < graph.parameters.size();
        if (is_input && node.results[0].whole_axes > 0) walked_table = id;

        const bool is_table =
            node.as<View>() != nullptr && node.as<View>()->kind == View::Kind::table;
        if (is_table && needs_launch[id] && !is_late[id]) walked_table = node.operands[0].node;
        for (std::size_t i = 0; i < node.operands.size(); ++i) {
            const Id operand = node.operands[i].node;
            has_user[operand] = true;
            const bool is_whole = is_table && i == 0 && !needs_launch[operand] && !is_late[operand];
            if (is_early[id] || is_whole) is_early[operand] = true;
            if (is_seen && !is_source && !is_whole) is_met[operand] = true;
        }
    }
    std::ranges::reverse(sources);
    if (std::ranges::none_of(graph.nodes, is_launch_index)) walked_table.reset();
}

}  // namespace fw::graph
