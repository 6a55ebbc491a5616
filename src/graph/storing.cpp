#include "graph/storing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "graph/fusion.h"
#include "ir/analysis.h"

namespace fw::graph {
namespace {

/// Of computing a value again for its shifted reads. About what a store and a load cost.
constexpr double most_repeated_work = 32;
/// Each shifted read of a value reads all its operands again.
constexpr std::size_t most_shifts = 12;
/// Each reduction of a chain would compute all the links before it, which is quadratic.
constexpr int longest_chain = 8;

bool is_computed(const Node& node) {
    return node.as<Map>() != nullptr || node.as<Position>() != nullptr;
}

void cut_chains(const Graph& graph, std::vector<bool>& is_stored) {
    // How many reductions lie before each node, and how many of those its unstored operands span.
    std::vector<int> level(graph.size());
    std::vector<int> span(graph.size());
    std::vector<int> users(graph.size());
    for (const Node& node : graph.nodes) {
        for (const Ref operand : node.reads()) ++users[operand.node];
    }
    for (Id id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        for (const Ref operand : node.reads()) level[id] = std::max(level[id], level[operand.node]);
        if (node.is_collective()) {
            ++level[id];
            continue;
        }
        for (const auto [operand, result] : node.reads()) {
            const bool is_link = !graph[operand].reads().empty() &&
                                 !graph[operand].is_collective() && !is_stored[operand];
            if (is_link)
                span[id] = std::max(span[id], span[operand] + (level[id] > level[operand] ? 1 : 0));
        }
        if (is_computed(node) && span[id] + 1 >= longest_chain && users[id] > 1)
            is_stored[id] = true;
    }
}

bool is_worth_storing(const Node& node, std::size_t shifts) {
    if (node.as<Map>() == nullptr || shifts < 2) return false;
    const ir::Function& body = node.as<Map>()->body;
    return shifts > most_shifts ||
           static_cast<double>(shifts - 1) * cost_of(body, body.body) > most_repeated_work;
}

/// A selection may go through its mask twice, and must find the same both times.
bool may_round_two_ways(const Graph& graph, Ref mask) {
    const auto may_be_regrouped = [](const ir::Inst& inst) {
        return inst.flags.fast && is_float(inst.type) && is_pure(inst.op) &&
               info(inst.op).kind != ir::Kind::other_pure;
    };
    return std::ranges::any_of(graph.sources_of({&mask, 1}), [&](Id id) {
        const Map* map = graph[id].as<Map>();
        return map != nullptr && std::ranges::any_of(map->body.insts, may_be_regrouped);
    });
}

}  // namespace

Storing::Storing(const Graph& graph, std::vector<Id> products, bool has_host,
                 std::span<const Id> masks)
    : library_products(std::move(products)), is_stored(graph.size()), is_whole(graph.size()) {
    const auto take_whole = [&](Ref array) {
        const Id base = graph.base_of(array).node;
        is_whole[base] = true;
        is_stored[base] = is_computed(graph[base]);
    };
    cut_chains(graph, is_stored);

    std::vector<std::set<Path>> paths(graph.size());
    for (Id id = graph.size(); id-- > 0;) {
        const Node& node = graph[id];
        if (is_library_product(id)) {
            is_whole[id] = true;
            for (const Ref factor : std::span(node.operands).last(2)) take_whole(factor);
            continue;
        }
        const View* view = node.as<View>();
        if (node.as<Sort>() != nullptr || (view != nullptr && view->kind == View::Kind::flat))
            take_whole(node.operands[0]);
        if (node.as<Sort>() != nullptr || node.as<Scatter>() != nullptr) is_whole[id] = true;
        if (node.as<Output>() != nullptr && graph[node.operands[0].node].as<Sort>() != nullptr)
            is_whole[node.as<Output>()->parameter] = true;
        if (node.as<Select>() != nullptr) {
            const Ref mask = graph.mask_of(id);
            if (std::ranges::count(masks, mask.node) > 0 || may_round_two_ways(graph, mask))
                is_stored[mask.node] = true;
        }
        const bool is_hosts =
            has_host && node.as<Map>() != nullptr && !node.is_on_host(Map::Host::never);
        if (!paths[id].empty() && (is_hosts || is_worth_storing(node, paths[id].size())))
            is_stored[id] = true;
        if (is_stored[id] || node.is_collective() || node.as<Output>() != nullptr) paths[id] = {{}};
        // The host computes its own operands.
        if (is_hosts && node.is_on_host(Map::Host::once)) continue;
        for (Path path : std::exchange(paths[id], {})) {
            if (node.as<View>() != nullptr) path.push_back(id);
            for (std::size_t i = 0; i < node.reads().size(); ++i) {
                if (!node.indexes(i)) {
                    paths[node.operands[i].node].insert(path);
                } else if (graph[node.operands[i].node].as<View>() != nullptr) {
                    take_whole(node.operands[i]);
                }
            }
        }
    }
}

bool Storing::is_library_product(Id id) const {
    return std::ranges::binary_search(library_products, id);
}

bool is_costly_mask(const Graph& graph, Ref mask) {
    constexpr double most_cost = 16;
    double cost = 0;
    for (const Id id : graph.sources_of({&mask, 1})) {
        if (const Map* map = graph[id].as<Map>()) cost += cost_of(map->body, map->body.body);
    }
    return cost > most_cost;
}

std::vector<Id> large_products(const Graph& graph, const Shapes& shapes) {
    constexpr double fewest_terms = 4096;
    constexpr double fewest_readings = 3;
    const auto count = [](const Axes& shape) {
        return static_cast<double>(count_elements(shape.all()));
    };
    std::vector<Id> products;
    for (Id id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (!node.is_product() || !shapes.is_known(id) ||
            node.as<Reduce>()->product != Reduce::Product::of_floats)
            continue;
        const double factor = std::max(count(shapes[node.operands.end()[-2].node]),
                                       count(shapes[node.operands.back().node]));
        if (count(shapes.domain(id).shape) >= std::max(fewest_terms, fewest_readings * factor))
            products.push_back(id);
    }
    return products;
}

}  // namespace fw::graph
