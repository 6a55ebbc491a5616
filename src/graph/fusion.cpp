#include "graph/fusion.h"

#include <map>
#include <set>

#include "graph/running_state.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "support/fp_mode.h"

namespace fw::graph {
namespace {

using ir::Role;

/// A node, as it is seen through a path.
using Reading = std::pair<Id, Path>;
/// For each result, its components.
using Results = std::vector<ir::Values>;

const Combiner& counting(DType type) {
    static const std::array<Combiner, 2> both{
        {{Combiner::Kind::sum, DType::int32}, {Combiner::Kind::sum, DType::int64}}};
    return both.at(type == DType::int64 ? 1 : 0);
}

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
            for (const Id id : phase.reductions) {
                // Selections that share a stage have one mask.
                if (own.reductions.empty() || graph_[id].as<Select>() == nullptr)
                    own.reductions.push_back(graph_[id].is_ordered() ? add_ordered(id)
                                                                     : add_reduction(id));
            }
            for (const Id id : phase.stores) store(id, own.outputs);
        }
        for (const Id id : stage_.results) store(id, fusion_.results);
        if (!stage_.phases.empty()) add_order(stage_.phases[0].reductions[0]);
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
        const Node& node = graph_[id];
        if (stage_.part == Stage::Part::identity || node.as<Count>() != nullptr) return;
        if (stage_.part == Stage::Part::operands || node.as<Output>() != nullptr ||
            node.as<Scatter>() != nullptr || node.as<Select>() != nullptr)
            return want_operands({id, {}});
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

    bool is_running(Id id) const {
        return graph_[id].is_ordered() && !stage_.phases.empty() &&
               std::ranges::count(stage_.phases[0].reductions, id) > 0;
    }

    /// The parameters for a state of an ordered node.
    Fusion::Reduction& running(Id id) {
        const auto [known, is_new] = running_.try_emplace(id);
        if (!is_new) return known->second;
        const Node& node = graph_[id];
        const Combiner& own =
            node.combiner() != nullptr ? *node.combiner() : counting(graph_[node.operands[0]].type);
        Fusion::Reduction& reduction = known->second = {own.state ? &own.state->combiner : &own};
        for (const Scalar part : reduction.combiner->identity) {
            reduction.terms.push_back(add_port({{id}}, {node.name, Role::out, part.type}));
            reduction.totals.push_back(add_port({{id}}, {node.name, Role::in, part.type}));
            reduction.carries.push_back(add_port(
                {{id}},
                {.name = node.name, .type = part.type, .is_indexed = true, .whole_axes = 1}));
        }
        return reduction;
    }

    const RunningState* state_of(Id id) const {
        return graph_[id].combiner() != nullptr ? graph_[id].combiner()->state.get() : nullptr;
    }

    Results total_so_far(Id id) {
        ir::Values parts;
        for (const std::uint32_t i : running(id).totals)
            parts.push_back(b_.input(i, 0, b_.parameter(i).type));
        if (const RunningState* state = state_of(id)) parts = inline_call(b_, state->finish, parts);
        Results results;
        for (const ir::Value part : parts) results.push_back({part});
        return results;
    }

    Fusion::Reduction add_ordered(Id id) {
        ir::Values parts;
        for (std::size_t i = 0; i < graph_[id].results.size(); ++i)
            parts.push_back(value_of({id, {}}, i)[0]);
        if (const RunningState* state = state_of(id)) parts = inline_call(b_, state->start, parts);
        if (graph_[id].as<Select>() != nullptr) {
            // A stored mask may hold anything, if the launch that wrote it failed.
            const ir::Term mask{&b_, parts[0]};
            parts[0] = (mask != 0).to(mask.type()).value;
        }
        Fusion::Reduction reduction = running(id);
        for (std::size_t i = 0; i < parts.size(); ++i) {
            b_.output(reduction.terms[i], 0, parts[i]);
            reduction.is_blank.push_back(parts[i] == b_.constant(reduction.combiner->identity[i]));
        }
        return reduction;
    }

    void add_order(Id first) {
        if (!graph_[first].is_ordered()) return;
        const auto add = [&](const char* name, Role role, DType type) {
            return add_port({{first}}, {name, role, type});
        };
        fusion_.order = {add("stretch", Role::offset, DType::int64),
                         add("stretch in row", Role::offset, DType::int32),
                         add("stretch in launch", Role::offset, DType::int32),
                         add("board", Role::inout, DType::uint32),
                         add("stretches", Role::stride, DType::int32),
                         graph_[first].as<Select>() != nullptr,
                         add("room", Role::stride, DType::int64)};
        b_.parameter(fusion_.order->board).is_indexed = true;
        b_.parameter(fusion_.order->board).whole_axes = 1;
    }

    void scatter(Id id) {
        ir::Parameter sums = graph_[Ref{id}];
        sums.role = Role::inout;
        sums.is_indexed = true;
        sums.whole_axes = 1;
        const std::uint32_t array = add_port({{id}}, sums);
        const std::uint32_t length = add_port(
            {{id}},
            {.name = sums.name, .role = Role::size, .type = DType::int32, .axis = 0, .of = array});
        const ir::Term place{&b_, value_of({id, {}}, 0)[0]};
        // As unsigned, a negative place is a huge one.
        const DType word = size_of(place.type()) == 8 ? DType::uint64 : DType::uint32;
        const ir::Term is_within =
            place.to(word) < place.with(b_.input(length, 0, DType::int32)).to(word);
        const auto add = [&] {
            b_.access(ir::Op::atomic_add, array, sums.type,
                      {place.to(DType::int32).value, value_of({id, {}}, 1)[0]});
            return ir::Values();
        };
        b_.branch(is_within.value, b_.arm(add), {});
    }

    void store(Id id, std::vector<std::uint32_t>& written) {
        const Node& node = graph_[id];
        if (stage_.part == Stage::Part::operands) {
            for (std::size_t i = 0; i < node.reads().size(); ++i) {
                const ir::Values& value = value_of({id, {}}, i);
                written.push_back(
                    output(add_port({{id}}, {node.name, Role::out, b_.type_of(value[0])}), value));
            }
            return;
        }
        if (stage_.part == Stage::Part::identity)
            return written.push_back(add_output({id}, {b_.number(node.results[0].type, -0.0)}));
        if (node.as<Scatter>() != nullptr) return scatter(id);
        if (node.as<Select>() != nullptr)
            return written.push_back(add_output({id}, value_of({id, {}}, 1)));
        if (node.as<Count>() != nullptr)
            return written.push_back(
                add_output({id}, total_so_far(stage_.phases[0].reductions[0])[0]));
        for (std::uint32_t i = 0; i < node.results.size(); ++i) {
            written.push_back(node.as<Reduce>() != nullptr && !node.is_ordered()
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
    std::map<Id, Fusion::Reduction> running_;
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
    if (is_running(id)) return total_so_far(id);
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
