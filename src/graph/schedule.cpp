#include "graph/schedule.h"

#include <algorithm>
#include <set>

namespace fw::graph {
namespace {

/// More would make a kernel whose compile time grows faster than its length.
constexpr std::size_t most_phases = 8;

bool has_side_effects(const Node& node) {
    if (node.as<Map>() == nullptr) return false;
    return std::ranges::any_of(node.as<Map>()->body.insts, ir::is_side_effect, &ir::Inst::op);
}

/// Whether broadcasting gives each element of the domain the total that its own row went into.
bool lines_up(const Axes& total, const Shapes::Domain& domain) {
    const Axes kept = reduced_shape(domain.shape, domain.axes, true);
    return total.size() <= kept.size() &&
           count_elements(total.all()) == count_elements(kept.all()) &&
           std::ranges::equal(total.all(), kept.all().last(total.size()));
}

std::vector<Dependencies::Source> sources_of(Id root, const Graph& graph, const Storing& storing) {
    std::vector<Dependencies::Source> found;
    std::vector<Dependencies::Source> rest;
    const auto follow = [&](const Node& node, bool is_direct) {
        // A stage has its side effects in its first pass.
        is_direct = is_direct && node.as<View>() == nullptr && !has_side_effects(node);
        for (const Ref operand : node.reads()) rest.push_back({operand.node, is_direct});
    };
    if (storing.is_library_product(root)) {
        for (const Ref factor : std::span(graph[root].operands).last(2))
            rest.push_back({factor.node, false});
    } else {
        follow(graph[root], true);
    }
    for (std::set<std::pair<Id, bool>> met; !rest.empty();) {
        const auto [id, is_direct] = rest.back();
        rest.pop_back();
        if (!met.emplace(id, is_direct).second) continue;
        const Node& node = graph[id];
        if (storing.is_stored[id] || (node.as<Map>() == nullptr && node.as<View>() == nullptr)) {
            found.push_back({id, is_direct});
        } else {
            follow(node, is_direct);
        }
    }
    return found;
}

}  // namespace

Dependencies::Dependencies(const Graph& graph, const Storing& storing) : sources(graph.size()) {
    std::vector<bool> is_needed(graph.size());
    for (Id id = graph.size(); id-- > 0;) {
        const Node& node = graph[id];
        const bool is_kept =
            node.is_collective() || (storing.is_stored[id] && !node.is_on_host(Map::Host::once));
        if (node.as<Output>() == nullptr && !(is_kept && is_needed[id])) continue;
        roots.push_back(id);
        sources[id] = sources_of(id, graph, storing);
        for (const Source source : sources[id]) is_needed[source.node] = true;
    }
    std::ranges::reverse(roots);
}

Schedule::Schedule(const Graph& graph, const Storing& storing, const Dependencies& dependencies,
                   const Shapes& shapes, bool can_scatter)
    : graph_(graph),
      storing_(storing),
      dependencies_(dependencies),
      shapes_(shapes),
      can_scatter_(can_scatter),
      pending_(dependencies.roots),
      is_pending_(graph.size()) {
    for (const Id root : pending_) is_pending_[root] = true;
    // Each root comes after those that it needs. Nothing needs an Output, so they can gather, and
    // the host's work needs only the host's.
    std::ranges::stable_sort(pending_, {}, [&](Id id) {
        if (graph[id].is_on_host(Map::Host::each_element)) return 0;
        return graph[id].as<Output>() == nullptr ? 1 : 2;
    });
}

std::optional<Stage> Schedule::propose(bool is_one_pass) const {
    if (pending_.empty()) return std::nullopt;
    const Id first = pending_[0];
    const Node& node = graph_[first];
    if (node.is_ordered()) return ordered_from(first);
    if (node.as<Reduce>() != nullptr && !storing_.is_library_product(first))
        return sweep_from(first, is_one_pass);
    if (node.is_collective() || node.is_on_host(Map::Host::each_element))
        return Stage{.results = {first}};
    return map_from(first);
}

void Schedule::complete(const Stage& stage) {
    for (const auto& [reductions, stores] : stage.phases) {
        for (const Id id : reductions) is_pending_[id] = false;
        for (const Id id : stores) is_pending_[id] = false;
    }
    for (const Id id : stage.results) is_pending_[id] = false;
    std::erase_if(pending_, [&](Id id) { return !is_pending_[id]; });
}

Stage Schedule::map_from(Id first) const {
    const Flags none(graph_.size());
    Stage stage;
    for (const Id id : pending_) {
        if (!graph_[id].is_collective() && shapes_[id] == shapes_[first] &&
            is_ready(id, {shapes_[first]}, none))
            stage.results.push_back(id);
    }
    return stage;
}

Stage Schedule::sweep_from(Id first, bool is_one_pass) const {
    const Shapes::Domain domain = shapes_.domain(first);
    Stage stage;
    Flags is_taken(graph_.size());
    Flags is_reduced(graph_.size());
    do {
        Stage::Phase phase;
        for (const Id id : pending_) {
            const bool reduces = graph_[id].as<Reduce>() != nullptr && !graph_[id].is_ordered();
            if (is_taken[id] || storing_.is_library_product(id) ||
                (graph_[id].is_collective() && !reduces) || !is_ready(id, domain, is_reduced))
                continue;
            const Shapes::Domain own = reduces ? shapes_.domain(id) : Shapes::Domain{shapes_[id]};
            is_taken[id] =
                own.shape == domain.shape && (reduces ? own.axes == domain.axes : can_scatter_);
            if (is_taken[id]) (reduces ? phase.reductions : phase.stores).push_back(id);
        }
        if (phase == Stage::Phase()) break;
        for (const Id id : phase.reductions) is_reduced[id] = true;
        stage.phases.push_back(std::move(phase));
    } while (is_one_pass && stage.phases.size() < most_phases);

    Walked walked;
    for (const Id id : pending_) {
        if (!is_taken[id]) continue;
        for (const auto [source, is_direct] : dependencies_.sources[id])
            walked.emplace(source, is_direct);
    }
    std::set<Id> needed_later;
    for (const Id id : pending_) {
        if (is_taken[id]) continue;
        if (!graph_[id].is_collective() &&
            follows_from_totals(id, is_reduced, shapes_[first], walked)) {
            stage.results.push_back(id);
            continue;
        }
        for (const auto [source, is_direct] : dependencies_.sources[id]) {
            if (is_reduced[source]) needed_later.insert(source);
        }
    }
    stage.results.insert(stage.results.end(), needed_later.begin(), needed_later.end());
    return stage;
}

bool Schedule::can_share_walk(Id first, Id other) const {
    const Node& a = graph_[first];
    const Node& b = graph_[other];
    if (!b.is_ordered() || a.operation.index() != b.operation.index()) return false;
    const Shapes::Domain own = shapes_.domain(first);
    const Shapes::Domain theirs = shapes_.domain(other);
    return own.shape == theirs.shape && own.axes == theirs.axes &&
           shapes_[first] == shapes_[other] &&
           (a.as<Select>() == nullptr || graph_.mask_of(first) == graph_.mask_of(other)) &&
           is_ready(other, own, Flags(graph_.size()));
}

Stage Schedule::ordered_from(Id first) const {
    Stage stage{.phases = {{}}};
    Stage::Phase& phase = stage.phases[0];
    Flags is_taken(graph_.size());
    for (const Id id : pending_) {
        is_taken[id] = can_share_walk(first, id);
        if (is_taken[id]) phase.reductions.push_back(id);
    }
    if (graph_[first].as<Reduce>() != nullptr) {
        stage.results = phase.reductions;
        return stage;
    }
    const auto is_own = [&](Dependencies::Source source) -> bool { return is_taken[source.node]; };
    const auto is_at_hand = [&](Dependencies::Source source) {
        return is_own(source) ? source.is_direct : !is_pending_[source.node];
    };
    const bool selects = graph_[first].as<Select>() != nullptr;
    std::set<Id> stored;
    if (selects) stored.insert(phase.reductions.begin(), phase.reductions.end());
    for (const Id id : pending_) {
        const std::vector<Dependencies::Source>& sources = dependencies_.sources[id];
        if (std::ranges::none_of(sources, is_own)) continue;
        if (graph_[id].as<Count>() != nullptr) {
            stage.results.push_back(id);
        } else if (!selects && !graph_[id].is_collective() && shapes_[id] == shapes_[first] &&
                   std::ranges::all_of(sources, is_at_hand)) {
            stored.insert(id);
        } else {
            for (const Dependencies::Source source : sources) {
                if (is_own(source)) stored.insert(source.node);
            }
        }
    }
    phase.stores.assign(stored.begin(), stored.end());
    return stage;
}

bool Schedule::is_ready(Id root, const Shapes::Domain& domain, const Flags& is_reduced) const {
    return std::ranges::all_of(dependencies_.sources[root], [&](Dependencies::Source source) {
        return !is_pending_[source.node] || (is_reduced[source.node] && source.is_direct &&
                                             lines_up(shapes_[source.node], domain));
    });
}

/// Whether it has the shape of the stage's totals, and can be computed as each of them is ready.
bool Schedule::follows_from_totals(Id root, const Flags& is_reduced, const Axes& first_total,
                                   const Walked& walked) const {
    bool uses_one = false;
    for (const auto [source, is_direct] : dependencies_.sources[root]) {
        // One parameter cannot line up both with the terms and with the totals.
        const bool is_own = shapes_[root] == first_total && !walked.contains({source, is_direct});
        const bool will_do =
            is_reduced[source]
                ? is_direct && shapes_[source] == shapes_[root]
                : !is_pending_[source] && (is_own || count_elements(shapes_[source].all()) == 1);
        if (!will_do) return false;
        uses_one = uses_one || is_reduced[source];
    }
    return uses_one;
}

}  // namespace fw::graph
