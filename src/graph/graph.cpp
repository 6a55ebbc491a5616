#include "graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace fw::graph {

std::span<const Ref> Node::reads() const {
    if (const Map* map = as<Map>()) return std::span(operands).first(map->reads);
    if (combiner() != nullptr) return std::span(operands).first(results.size());
    if (as<Select>() != nullptr || as<Scatter>() != nullptr) return std::span(operands).first(2);
    return std::span(operands).first(as<Argument>() != nullptr || as<Position>() != nullptr ? 0
                                                                                            : 1);
}

const Combiner* Node::combiner() const {
    if (const Scan* scan = as<Scan>()) return &scan->combiner;
    return as<Reduce>() != nullptr ? &as<Reduce>()->combiner : nullptr;
}

const AxisList* Node::axes() const {
    return std::visit(
        [](const auto& own) -> const AxisList* {
            if constexpr (requires { own.axes; }) return &own.axes;
            return nullptr;
        },
        operation);
}

bool Node::indexes(std::size_t operand) const {
    return as<Map>() != nullptr && as<Map>()->body.parameters[operand].is_indexed;
}

Id Graph::output_of(std::uint32_t parameter) const {
    const auto writes_it = [&](const Node& node) {
        return node.as<Output>() != nullptr && node.as<Output>()->parameter == parameter;
    };
    return static_cast<Id>(std::ranges::find_if(nodes, writes_it) - nodes.begin());
}

Ref Graph::base_of(Ref ref) const {
    while (nodes[ref.node].as<View>() != nullptr) ref = nodes[ref.node].operands[0];
    return ref;
}

std::vector<Id> Graph::sources_of(std::span<const Ref> operands) const {
    std::set<Id> met;
    for (std::vector rest(operands.begin(), operands.end()); !rest.empty();) {
        const Id id = rest.back().node;
        rest.pop_back();
        if (met.insert(id).second && nodes[id].as<Map>() != nullptr)
            rest.insert(rest.end(), nodes[id].operands.begin(), nodes[id].operands.end());
    }
    return {met.begin(), met.end()};
}

std::vector<Id> Graph::measures() const {
    std::vector<Id> found;
    for (Id id = 0; id < size(); ++id) {
        if (nodes[id].as<Measure>() != nullptr) found.push_back(id);
    }
    return found;
}

bool Graph::is_elementwise() const {
    return std::ranges::none_of(
        nodes, [](const Node& node) { return node.is_collective() || node.rearranges(); });
}

bool Graph::any_body(bool (*test)(const ir::Function&)) const {
    return std::ranges::any_of(nodes, [&](const Node& node) {
        return node.as<Map>() != nullptr && test(node.as<Map>()->body);
    });
}

std::vector<Id> put_in_order(Graph& graph) {
    std::vector<Id> place(graph.size(), no_place);
    std::vector<Node> nodes;
    for (Id root = 0; root < graph.size(); ++root) {
        if (root >= graph.parameters.size() && graph[root].as<Output>() == nullptr) continue;
        // Each node on the way down, and its next operand. A chain may be too long to recurse on.
        for (std::vector<std::pair<Id, std::size_t>> path{{root, 0}}; !path.empty();) {
            const auto [id, next] = path.back();
            Node& node = graph.nodes[id];
            if (next < node.operands.size()) {
                ++path.back().second;
                if (place[node.operands[next].node] == no_place)
                    path.emplace_back(node.operands[next].node, 0);
                continue;
            }
            for (Ref& operand : node.operands) operand.node = place[operand.node];
            place[id] = static_cast<Id>(nodes.size());
            nodes.push_back(std::move(node));
            path.pop_back();
        }
    }
    graph.nodes = std::move(nodes);
    return place;
}

std::string to_text(const Graph& graph) {
    constexpr std::array names{"argument", "position", "map",   "view",    "reduce",  "scan",
                               "sort",     "select",   "count", "measure", "scatter", "output"};
    std::string text;
    for (Id id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        text += fmt::format("n{} = {}", id, names.at(node.operation.index()));
        for (const auto [operand, result] : node.operands)
            text += fmt::format(" n{}.{}", operand, result);
        for (const ir::Parameter& result : node.results)
            text += fmt::format(" -> {}x{}", name_of(result.type), result.width);
        text += "\n" + (node.as<Map>() != nullptr ? to_text(node.as<Map>()->body) : "");
        if (node.is_ordered() && node.combiner() != nullptr)
            text += to_text(node.combiner()->function);
    }
    return text;
}

}  // namespace fw::graph
