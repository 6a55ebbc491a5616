#include "graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace fw::graph {

std::span<const Ref> Node::reads() const {
    if (const Map* map = as<Map>()) return std::span(operands).first(map->reads);
    if (as<Reduce>() != nullptr) return std::span(operands).first(results.size());
    return std::span(operands).first(as<View>() != nullptr || as<Output>() != nullptr ? 1 : 0);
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

bool Graph::is_elementwise() const {
    return std::ranges::none_of(
        nodes, [](const Node& node) { return node.as<Reduce>() != nullptr || node.rearranges(); });
}

bool Graph::any_body(bool (*test)(const ir::Function&)) const {
    return std::ranges::any_of(nodes, [&](const Node& node) {
        return node.as<Map>() != nullptr && test(node.as<Map>()->body);
    });
}

std::string to_text(const Graph& graph) {
    constexpr std::array names{"argument", "position", "map", "view", "reduce", "output"};
    std::string text;
    for (Id id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        text += fmt::format("n{} = {}", id, names.at(node.operation.index()));
        for (const auto [operand, result] : node.operands)
            text += fmt::format(" n{}.{}", operand, result);
        for (const ir::Parameter& result : node.results)
            text += fmt::format(" -> {}x{}", name_of(result.type), result.width);
        text += "\n" + (node.as<Map>() != nullptr ? to_text(node.as<Map>()->body) : "");
    }
    return text;
}

}  // namespace fw::graph
