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
    explicit FlowTracer(const ir::Function& function)
        : function_(function), parameters_(function.parameters) {}

    std::vector<FlowNode> trace() && {
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            if (parameters_[i].is_input()) add_input(i);
        }
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            if (parameters_[i].role == ir::Role::term) add_reduction(i);
        }
        for (const std::uint32_t i : outputs_in_order(function_)) add_output(i);
        return std::move(nodes_);
    }

private:
    FlowNode& add(FlowNode::Kind kind, const ir::Parameter& parameter) {
        return nodes_.emplace_back(FlowNode{kind, parameter.name,
                                            parameter.has_row ? parameter.width : 0,
                                            parameter.whole_axes > 0});
    }

    void add_input(std::uint32_t i) {
        node_of_[i] = static_cast<int>(nodes_.size());
        if (!add(FlowNode::Kind::input, parameters_[i]).is_whole) launch_.insert(node_of_[i]);
    }

    void add_reduction(std::uint32_t i) {
        const ir::Parameter& term = parameters_[i];
        node_of_[ir::total_of(i)] = static_cast<int>(nodes_.size());
        FlowNode& node = add(FlowNode::Kind::reduction, term);
        node.shaped_by = sources_of(term);
        node.axes = term.reduction.axes;
        node.keeps_axes = term.reduction.keeps_axes;
        node.uses_places = term.reduction.kind == ir::Reduction::Kind::place;
    }

    void add_output(std::uint32_t i) {
        FlowNode& node = add(FlowNode::Kind::output, parameters_[i]);
        node.shaped_by = sources_of(parameters_[i]);
        const std::vector<bool> used = used_parameters(slice(function_, std::array{i}, false));
        for (const auto& [parameter, number] : node_of_) {
            if (parameters_[parameter].is_input() && used[parameter]) node.reads.push_back(number);
        }
    }

    std::vector<int> sources_of(const ir::Parameter& computed) const {
        if (!computed.shaped_by) return {launch_.begin(), launch_.end()};
        std::set<int> nodes;
        for (const std::uint32_t source : *computed.shaped_by) {
            const ir::Parameter& parameter = parameters_[source];
            if (node_of_.contains(source)) nodes.insert(node_of_.at(source));
            // A place within a reduction has the shape of that one's other sources.
            if (parameter.role == ir::Role::index && !parameter.of)
                nodes.insert(launch_.begin(), launch_.end());
        }
        return {nodes.begin(), nodes.end()};
    }

    const ir::Function& function_;
    const std::vector<ir::Parameter>& parameters_;
    std::vector<FlowNode> nodes_;
    /// For each input and each total.
    std::map<std::uint32_t, int> node_of_;
    /// The inputs that give the launch its shape.
    std::set<int> launch_;
};

}  // namespace

std::vector<FlowNode> flow_of(const Kernel& kernel) {
    return FlowTracer(Internals::unwrap(kernel).function()).trace();
}

}  // namespace fw
