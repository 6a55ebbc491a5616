#include "runtime/plan/typed_kernel.h"

#include <set>

#include "ir/analysis.h"
#include "ir/passes.h"

namespace fw::runtime {
namespace {

ir::Function walks_of(const graph::Fusion& fusion) {
    std::vector<std::uint32_t> computed;
    for (const graph::Fusion::Phase& phase : fusion.phases)
        std::ranges::copy(phase.computed(), std::back_inserter(computed));
    return slice(fusion.function, computed, true);
}

bool can_fault(const ir::Function& function) {
    return contains(function, ir::Op::check) || contains(function, ir::Op::guard);
}

bool can_outlast_fault(const ir::Function& function) {
    return function.locals.empty() &&
           std::ranges::none_of(function.insts, [](const ir::Inst& inst) {
               const bool divides = inst.op == ir::Op::div || inst.op == ir::Op::rem;
               return inst.op == ir::Op::loop || is_indexed_access(inst.op) ||
                      (divides && is_integer(inst.type));
           });
}

std::vector<bool> needed_by_terms(const graph::Fusion& fusion) {
    if (!fusion.order) return {};
    return used_parameters(
        slice(fusion.function, graph::Fusion::Phase{fusion.phases[0].reductions}.computed(), true));
}

std::vector<bool> needed_by_outputs(const graph::Fusion& fusion) {
    if (!fusion.order) return {};
    return used_parameters(slice(fusion.function, fusion.phases[0].outputs, false));
}

TermProfile profile_of(const graph::Fusion& fusion) {
    // Neighbours' loops would run apart, and long code would take long to compile for each.
    constexpr double most_cost_to_share = 4000;
    const ir::Function& function = fusion.function;
    TermProfile profile{cost_of(function, function.body), uses_type(function, DType::float64)};
    profile.is_straight = function.locals.empty();
    function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
        if (inst.op == ir::Op::read) ++profile.gathers;
        if (inst.op == ir::Op::loop || inst.op == ir::Op::print ||
            (is_indexed_access(inst.op) && inst.op != ir::Op::read))
            profile.is_straight = false;
    });
    if (fusion.phases.empty()) return profile;
    const ir::Function walks = walks_of(fusion);
    profile.can_fault = can_fault(walks);
    profile.can_outlast_fault = can_outlast_fault(walks);
    profile.totals = std::max(static_cast<int>(fusion.phases[0].reductions.size()), 1);
    profile.draws = contains(walks, ir::Op::philox) && !contains(walks, ir::Op::loop) &&
                    profile.cost <= most_cost_to_share;
    for (const graph::Fusion::Reduction& reduction : fusion.phases[0].reductions) {
        const ir::Function& combine = reduction.combiner->function;
        if (!fusion.order) break;
        profile.cost += cost_of(combine, combine.body);
        profile.can_fault = profile.can_fault || can_fault(combine);
        profile.can_outlast_fault = profile.can_outlast_fault && can_outlast_fault(combine);
        profile.is_straight =
            profile.is_straight && combine.locals.empty() && !contains(combine, ir::Op::loop);
    }
    return profile;
}

std::vector<graph::Id> numbers_for_devices(const graph::Graph& graph) {
    using Host = graph::Map::Host;
    std::set<graph::Id> numbers;
    for (const graph::Node& node : graph.nodes) {
        for (const graph::Ref operand : node.reads()) {
            if (!node.is_on_host(Host::once) && graph[operand.node].is_on_host(Host::once))
                numbers.insert(operand.node);
        }
    }
    return {numbers.begin(), numbers.end()};
}

}  // namespace

FusedStage::FusedStage(graph::Fusion fused)
    : fusion(std::move(fused)),
      profile(profile_of(fusion)),
      prints(contains(fusion.function, ir::Op::print)),
      is_walked(fusion.phases.empty() ? std::vector<bool>() : used_parameters(walks_of(fusion))),
      is_read_at_end(fusion.phases.empty()
                         ? std::vector<bool>()
                         : used_parameters(slice(fusion.function, fusion.results, false))),
      is_in_terms(needed_by_terms(fusion)),
      is_in_outputs(needed_by_outputs(fusion)) {}

VariantCache& FusedStage::code_for(const lower::Sweep& sweep) {
    return code_.get(sweep, [&] {
        return VariantCache(sweep.changes_function() ? apply_sweep(fusion.function, sweep)
                                                     : fusion.function);
    });
}

TypedKernel::TypedKernel(graph::Graph translated, Precision wanted)
    : graph(std::move(translated)),
      precision(wanted),
      bounds(graph, bounds_in(graph), precision),
      numbers(graph, numbers_for_devices(graph), precision) {}

CallShapes TypedKernel::shapes_for(const Slots& slots, const std::optional<Axes>& given,
                                   graph::Shapes::Bounds known) const {
    check_arrays(graph.parameters, slots);
    if (!bounds.nodes.empty()) {
        std::vector<std::int64_t> values(bounds.nodes.size());
        ir::Interpreter interpreter(bounds.fusion().function);
        bounds.run(
            interpreter,
            [&](graph::Id i) {
                return converted(graph.parameters[i], *slots[i]->number).as_signed();
            },
            values);
        for (std::size_t i = 0; i < values.size(); ++i) known[bounds.nodes[i]] = values[i];
    }
    return find_shapes(graph, rule, slots, given, std::move(known));
}

TypedKernel::Strategy& TypedKernel::strategy_for(const graph::Shapes& shapes,
                                                 const std::vector<graph::Id>& stored_masks) const {
    const std::vector products = large_products(graph, shapes);
    return strategies_.get(std::pair(products, stored_masks), [&] {
        const graph::Storing storing(graph, products, true, stored_masks);
        return Strategy{storing, {graph, storing}};
    });
}

FusedStage& TypedKernel::fused(Strategy& strategy, const graph::Stage& stage) const {
    return strategy.stages.get(
        stage, [&] { return FusedStage(fuse(graph, strategy.storing.is_stored, stage)); });
}

}  // namespace fw::runtime
