#include "graph/fusion.h"

#include <map>
#include <set>

#include "ir/passes.h"
#include "ir/rewriter.h"
#include "support/fp_mode.h"

namespace fw::graph {
namespace {

using ir::Role;

/// A node, as it is seen through a path.
using Reading = std::pair<Id, Path>;
/// For each result, its components.
using Results = std::vector<ir::Values>;

class Fuser {
public:
    Fuser(const Graph& graph, const std::vector<bool>& is_stored, const Stage& stage)
        : graph_(graph), is_stored_(is_stored), stage_(stage) {}

    Fusion run() && {
        for (const Stage::Phase& phase : stage_.phases) {
            for (const Id id : phase.reductions) want_operands({id, {}});
            for (const Id id : phase.stores) want_store(id);
        }
        for (const Id id : stage_.results) want_store(id);
        // Each adds only what comes before it.
        for (auto next = readings_.end(); next != readings_.begin();) {
            if (--next; !is_leaf(next->first.first)) want_operands(next->first);
        }
        add_inputs();
        for (auto& [reading, results] : readings_) results = compute(reading);

        for (const Stage::Phase& phase : stage_.phases) {
            Fusion::Phase& own = fusion_.phases.emplace_back();
            for (const Id id : phase.reductions) own.reductions.push_back(add_reduction(id));
            for (const Id id : phase.stores) store(id, own.outputs);
        }
        for (const Id id : stage_.results) store(id, fusion_.results);
        fusion_.function = std::move(b_).finish();
        remove_dead_code(fusion_.function);
        return std::move(fusion_);
    }

private:
    class Inliner;

    bool is_leaf(Id id) const {
        const Node& node = graph_[id];
        return (node.as<Map>() == nullptr && node.as<View>() == nullptr) ||
               (is_stored_[id] && !roots_.contains(id));
    }

    Reading operand_of(const Reading& reading, std::size_t i) const {
        const auto& [id, path] = reading;
        Reading operand{graph_[id].operands[i].node, path};
        if (graph_[id].as<View>() != nullptr) operand.second.push_back(id);
        // A number looks the same from anywhere.
        const Node& node = graph_[operand.first];
        if (node.is_on_host(Map::Host::once) ||
            (!node.results.empty() && node.results[0].is_number))
            operand.second.clear();
        return operand;
    }

    void want_operands(const Reading& reading) {
        const Node& node = graph_[reading.first];
        for (std::size_t i = 0; i < node.reads().size(); ++i) {
            if (!node.indexes(i)) readings_.try_emplace(operand_of(reading, i));
        }
    }

    void want_store(Id id) {
        if (graph_[id].as<Output>() != nullptr) return want_operands({id, {}});
        roots_.insert(id);
        readings_.try_emplace({id, {}});
    }

    /// So that the caller's arrays keep their order, whole ones included.
    void add_inputs() {
        std::map<Id, const ir::Parameter*> used;
        for (const auto& [reading, results] : readings_) {
            const auto& [id, path] = reading;
            const Node& node = graph_[id];
            if (id < graph_.parameters.size() && path.empty()) used[id] = node.results.data();
            for (std::size_t i = 0; !is_leaf(id) && i < node.reads().size(); ++i) {
                if (node.indexes(i))
                    used[node.operands[i].node] = &node.as<Map>()->body.parameters[i];
            }
        }
        for (auto [id, model] : used) port({{id}}, model->is_indexed ? *model : as_input(*model));
    }

    static ir::Parameter as_input(ir::Parameter model) {
        if (model.is_output()) model.role = Role::in;
        return model;
    }

    /// The same one each time for the same role, axis and type.
    std::uint32_t port(const Fusion::Port& wanted, const ir::Parameter& model) {
        const auto [known, is_new] =
            numbers_.try_emplace({wanted.array, wanted.path, model.role, model.axis, model.type});
        if (is_new) known->second = add_port(wanted, model);
        return known->second;
    }

    std::uint32_t add_port(const Fusion::Port& wanted, const ir::Parameter& model) {
        fusion_.ports.push_back(wanted);
        return b_.add_parameter(model);
    }

    Results compute(const Reading& reading);

    const ir::Values& value_of(const Reading& reading, std::size_t operand) const {
        return readings_.at(
            operand_of(reading, operand))[graph_[reading.first].operands[operand].result];
    }

    std::uint32_t output(std::uint32_t parameter, const ir::Values& components) {
        for (std::size_t i = 0; i < components.size(); ++i) b_.output(parameter, i, components[i]);
        return parameter;
    }

    std::uint32_t add_output(Ref array, const ir::Values& components) {
        ir::Parameter model = graph_[array];
        model.role = Role::out;
        return output(add_port({array}, model), components);
    }

    Fusion::Reduction add_reduction(Id id) {
        Fusion::Reduction reduction{&graph_[id].as<Reduce>()->combiner};
        for (std::uint32_t i = 0; i < graph_[id].results.size(); ++i) {
            reduction.terms.push_back(add_output({id, i}, value_of({id, {}}, i)));
            reduction.totals.push_back(port({{id, i}}, graph_[Ref{id, i}]));
        }
        return reduction;
    }

    void store(Id id, std::vector<std::uint32_t>& written) {
        const Node& node = graph_[id];
        for (std::uint32_t i = 0; i < node.results.size(); ++i) {
            written.push_back(node.as<Reduce>() != nullptr
                                  ? port({{id, i}}, node.results[i])
                                  : add_output({id, i}, readings_.at({id, {}})[i]));
        }
        if (node.as<Output>() == nullptr) return;
        const Ref array{node.as<Output>()->parameter};
        if (graph_[array].is_indexed) return;
        if (graph_[array].role == Role::out)
            return written.push_back(add_output(array, value_of({id, {}}, 0)));
        written.push_back(output(port({array}, as_input(graph_[array])), value_of({id, {}}, 0)));
        b_.parameter(written.back()).role = Role::inout;
    }

    const Graph& graph_;
    const std::vector<bool>& is_stored_;
    const Stage& stage_;
    /// The values that this stage stores.
    std::set<Id> roots_;
    std::map<Reading, Results> readings_;
    std::map<std::tuple<Ref, Path, Role, std::optional<int>, DType>, std::uint32_t> numbers_;
    ir::Builder b_;
    Fusion fusion_;
};

class Fuser::Inliner final : public ir::Rewriter {
public:
    Inliner(Fuser& fuser, const Reading& reading, const Node& node)
        : Rewriter(node.as<Map>()->body, fuser.b_),
          results(node.results.size()),
          fuser_(fuser),
          reading_(reading),
          node_(node) {
        for (std::size_t i = 0; i < results.size(); ++i) results[i].resize(node.results[i].width);
    }

    Results results;

private:
    void visit(ir::Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == ir::Op::output) {
            results[inst.ref - node_.reads().size()][inst.imm] = mapped(inst.args[0]);
        } else if (inst.op == ir::Op::input && !source_.parameters[inst.ref].of) {
            bind(value, fuser_.value_of(reading_, inst.ref)[inst.imm]);
        } else {
            Rewriter::visit(value);
        }
    }

    std::uint32_t parameter(const ir::Inst& inst) override {
        ir::Parameter model = source_.parameters[inst.ref];
        const std::uint32_t operand = model.of.value_or(inst.ref);
        const Ref array = node_.operands[operand];
        const std::uint32_t whole = fuser_.port({array}, source_.parameters[operand]);
        if (!model.of) return whole;
        model.of = whole;
        return fuser_.port({array, model.role == Role::offset ? reading_.second : Path()}, model);
    }

    Fuser& fuser_;
    const Reading& reading_;
    const Node& node_;
};

Results Fuser::compute(const Reading& reading) {
    const auto& [id, path] = reading;
    const Node& node = graph_[id];
    if (node.as<View>() != nullptr) return {value_of(reading, 0)};
    if (!is_leaf(id)) {
        Inliner inliner(*this, reading, node);
        inliner.run();
        return std::move(inliner.results);
    }
    Results results;
    for (std::uint32_t i = 0; i < node.results.size(); ++i) {
        ir::Parameter model = as_input(node.results[i]);
        if (is_stored_[id] && !roots_.contains(id)) model.role = Role::in;
        const std::uint32_t parameter = port({{id, i}, path}, model);
        ir::Values& components = results.emplace_back();
        for (int component = 0; component < model.width; ++component)
            components.push_back(b_.input(parameter, component, ir::promoted(model.type)));
    }
    return results;
}

}  // namespace

std::vector<std::uint32_t> Fusion::Phase::computed() const {
    std::vector<std::uint32_t> all = outputs;
    for (const Reduction& reduction : reductions)
        all.insert(all.end(), reduction.terms.begin(), reduction.terms.end());
    return all;
}

Fusion fuse(const Graph& graph, const std::vector<bool>& is_stored, const Stage& stage) {
    const IeeeMode mode;
    return Fuser(graph, is_stored, stage).run();
}

}  // namespace fw::graph
