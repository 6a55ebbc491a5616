#include "graph/rounds.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/running_state.h"

namespace fw::graph {
namespace {

class RoundCutter {
public:
    explicit RoundCutter(const Graph& whole) : whole_(whole), is_done_(whole.size()) {
        // A node's level is how many rounds must have ended before it can be computed.
        std::vector<std::size_t> levels;
        for (Id id = 0; id < whole.size(); ++id) {
            std::size_t& level = levels.emplace_back();
            for (const Ref operand : whole[id].operands)
                level = std::max(level, levels[operand.node]);
            if (whole[id].as<Measure>() == nullptr) continue;
            goals_.resize(std::max(goals_.size(), ++level));
            goals_[level - 1].push_back(id);
        }
        goals_.emplace_back();
        for (Id id = 0; id < whole.size(); ++id) {
            if (whole[id].as<Output>() != nullptr) goals_.back().push_back(id);
            is_done_[id] = whole[id].as<Argument>() != nullptr;
        }
    }

    std::vector<Round> cut() && {
        std::vector<Round> rounds;
        for (auto goals = goals_.begin(); goals != goals_.end(); ++goals) {
            const Reach own = reach_of({goals, 1});
            for (const Id id : own.nodes)
                is_done_[id] = whole_[id].is_collective() || whole_[id].as<Measure>() != nullptr;
            std::vector<Ref> outputs;
            for (const Id id : own.nodes) {
                if (whole_[id].as<Measure>() != nullptr) outputs.push_back({id});
            }
            for (const Ref array : reach_of({goals + 1, goals_.end()}).inputs) {
                if (own.nodes.contains(array.node) && whole_[array.node].is_collective())
                    outputs.push_back(array);
            }
            rounds.push_back(round_of(own, std::move(outputs)));
        }
        return rounds;
    }

private:
    /// What some goals need that has been done, and all that lies between.
    struct Reach {
        std::set<Ref> inputs;
        std::set<Id> nodes;
    };

    Reach reach_of(std::span<const std::vector<Id>> goals) const {
        Reach reach;
        std::vector<Ref> rest;
        for (const std::vector<Id>& some : goals) {
            for (const Id id : some) rest.push_back({id});
        }
        while (!rest.empty()) {
            const Ref next = rest.back();
            rest.pop_back();
            if (is_done_[next.node]) {
                reach.inputs.insert(next);
            } else if (reach.nodes.insert(next.node).second) {
                std::ranges::copy(whole_[next.node].operands, std::back_inserter(rest));
            }
        }
        return reach;
    }

    static Ref add_parameter(Graph& graph, const ir::Parameter& parameter) {
        graph.parameters.push_back(parameter);
        graph.nodes.push_back({parameter.name, Argument(), {}, {parameter}});
        return {graph.size() - 1};
    }

    /// A bound is a Map.
    static Ref add_bound(Graph& graph, Ref number) {
        ir::Function same = function_of(std::array{DType::int64}, [](const Item& x) { return x; });
        const ir::Parameter result = same.parameters.back();
        graph.nodes.push_back(
            {"", Map{std::move(same), 1, false, Map::Host::once}, {number}, {result}});
        return {graph.size() - 1};
    }

    Round round_of(const Reach& reach, std::vector<Ref> outputs) const {
        Round round{{.parameters = {}, .nodes = {}, .is_round = true},
                    {reach.inputs.begin(), reach.inputs.end()},
                    std::move(outputs)};
        Graph& graph = round.graph;
        std::map<Ref, Ref> places;
        for (const Ref input : round.inputs) {
            ir::Parameter parameter = whole_[input];
            parameter.is_number =
                parameter.is_number || whole_[input.node].as<Measure>() != nullptr;
            if (whole_[input.node].as<Measure>() != nullptr) parameter.type = DType::int64;
            places[input] = add_parameter(graph, parameter);
        }
        const auto first_output = static_cast<std::uint32_t>(graph.size());
        for (int number = 0; const Ref output : round.outputs) {
            add_parameter(graph, {.name = whole_[output.node].name,
                                  .role = ir::Role::out,
                                  .type = whole_[output].type,
                                  .output_number = number++});
        }
        const auto first_own = static_cast<std::uint32_t>(
            std::ranges::count_if(whole_.parameters, &ir::Parameter::is_input));
        if (round.outputs.empty()) {
            for (const ir::Parameter& output : std::span(whole_.parameters).subspan(first_own))
                add_parameter(graph, output);
        }
        for (const Ref input : round.inputs) {
            if (whole_[input.node].as<Measure>() != nullptr)
                places[input] = add_bound(graph, places[input]);
        }

        for (const Id id : reach.nodes) {
            Node node = whole_[id];
            for (Ref& operand : node.operands) operand = places.at(operand);
            if (node.as<Measure>() != nullptr) {
                places[{id}] = node.operands[0];
                continue;
            }
            if (auto* output = std::get_if<Output>(&node.operation))
                output->parameter += first_output - first_own;
            for (std::uint32_t i = 0; i < node.results.size(); ++i)
                places[{id, i}] = {graph.size(), i};
            graph.nodes.push_back(std::move(node));
        }
        for (std::uint32_t i = first_output; const Ref output : round.outputs)
            graph.nodes.push_back({whole_[output.node].name, Output{i++}, {places.at(output)}});
        return round;
    }

    const Graph& whole_;
    /// For each round, its Measures or the Outputs.
    std::vector<std::vector<Id>> goals_;
    std::vector<bool> is_done_;
};

}  // namespace

std::vector<Round> rounds_of(const Graph& whole) {
    return RoundCutter(whole).cut();
}

}  // namespace fw::graph
