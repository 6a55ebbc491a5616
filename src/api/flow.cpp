#include <flopwise/interop.h>

#include <map>
#include <set>

#include "api/internals.h"
#include "ir/analysis.h"
#include "ir/passes.h"

namespace fw {
namespace {

class FlowTracer {
public:
    explicit FlowTracer(const graph::Graph& graph) : graph_(graph) {}

    std::vector<FlowNode> trace() && {
        for (graph::Id id = 0; id < graph_.parameters.size(); ++id) {
            if (graph_.parameters[id].is_input()) add_input(id);
        }
        const auto view = std::ranges::find_if(graph_.nodes, [](const graph::Node& node) {
            return node.rearranges() ||
                   (node.is_collective() && node.as<graph::Reduce>() == nullptr);
        });
        if (view != graph_.nodes.end()) {
            nodes_.push_back({FlowNode::Kind::view, view->name});
            return std::move(nodes_);
        }
        for (graph::Id id = 0; id < graph_.size(); ++id) {
            if (graph_[id].as<graph::Reduce>() != nullptr) add_reduction(id);
        }
        for (const std::uint32_t i : outputs_in_order(graph_.parameters)) {
            if (!is_later_field(i)) add_output(i);
        }
        return std::move(nodes_);
    }

private:
    FlowNode& add(FlowNode::Kind kind, const std::string& name, const ir::Parameter& element) {
        const std::string owner(ir::owner_of(name));
        const int row = element.has_row && owner == name ? element.width : 0;
        return nodes_.emplace_back(FlowNode{kind, kind == FlowNode::Kind::reduction ? name : owner,
                                            row, element.whole_axes > 0});
    }

    /// A struct is one node, which its first field makes.
    bool is_later_field(std::uint32_t i) const {
        const ir::Parameter& own = graph_.parameters[i];
        return std::ranges::any_of(
            std::span(graph_.parameters).first(i), [&](const ir::Parameter& other) {
                return ir::owner_of(other.name) == ir::owner_of(own.name) && other.role == own.role;
            });
    }

    void add_input(graph::Id id) {
        const ir::Parameter& input = graph_.parameters[id];
        const bool is_new = nodes_.empty() || nodes_.back().name != ir::owner_of(input.name);
        node_of_[id] = static_cast<int>(nodes_.size()) - (is_new ? 0 : 1);
        if (is_new && !add(FlowNode::Kind::input, input.name, input).is_whole)
            launch_.insert(node_of_[id]);
    }

    void add_reduction(graph::Id id) {
        const graph::Node& own = graph_[id];
        node_of_[id] = static_cast<int>(nodes_.size());
        FlowNode& node = add(FlowNode::Kind::reduction, own.name, own.results[0]);
        node.shaped_by = sources_of(own.operands[0]);
        node.axes = own.as<graph::Reduce>()->axes;
        node.keeps_axes = own.as<graph::Reduce>()->keeps_axes;
        node.uses_places = own.results.size() > 1;
    }

    void add_output(std::uint32_t i) {
        const graph::Id id = graph_.output_of(i);
        FlowNode& node =
            add(FlowNode::Kind::output, graph_.parameters[i].name, graph_.parameters[i]);
        node.shaped_by = sources_of(graph_[id].operands[0]);
        const graph::Fusion fusion =
            fuse(graph_, std::vector<bool>(graph_.size()), {.results = {id}});
        const std::vector<bool> used =
            used_parameters(slice(fusion.function, fusion.results, false));
        for (std::size_t port = 0; port < used.size(); ++port) {
            const graph::Id source = fusion.ports[port].array.node;
            if (used[port] && fusion.function.parameters[port].is_input() &&
                source < graph_.parameters.size())
                node.reads.push_back(node_of_.at(source));
        }
    }

    std::vector<int> sources_of(graph::Ref value) const {
        std::set<int> nodes;
        for (const graph::Id id : graph_.sources_of({&value, 1})) {
            const graph::Node& source = graph_[id];
            if (source.spans_launch()) return {launch_.begin(), launch_.end()};
            if (node_of_.contains(id)) nodes.insert(node_of_.at(id));
            if (source.as<graph::Position>() != nullptr &&
                source.results[0].role == ir::Role::index)
                nodes.insert(launch_.begin(), launch_.end());
        }
        return {nodes.begin(), nodes.end()};
    }

    const graph::Graph& graph_;
    std::vector<FlowNode> nodes_;
    /// For each input and each reduction.
    std::map<graph::Id, int> node_of_;
    /// The inputs that give the launch its shape.
    std::set<int> launch_;
};

}  // namespace

std::vector<FlowNode> flow_of(const Kernel& kernel) {
    return FlowTracer(Internals::unwrap(kernel).plain().graph).trace();
}

}  // namespace fw
