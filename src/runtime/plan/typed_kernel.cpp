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

TermProfile profile_of(const graph::Fusion& fusion) {
    // Neighbours' loops would run apart, and long code would take long to compile for each.
    constexpr double most_cost_to_share = 4000;
    if (fusion.phases.empty()) return {};
    const ir::Function& function = fusion.function;
    const ir::Function walks = walks_of(fusion);
    const double cost = cost_of(function, function.body);
    return {cost, uses_type(function, DType::float64),
            contains(walks, ir::Op::check) || contains(walks, ir::Op::guard),
            contains(walks, ir::Op::philox) && !contains(walks, ir::Op::loop) &&
                cost <= most_cost_to_share};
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
                         : used_parameters(slice(fusion.function, fusion.results, false))) {}

VariantCache& FusedStage::code_for(const lower::Sweep& sweep) {
    return code_.get(sweep, [&] {
        return VariantCache(sweep.phases.empty() ? fusion.function
                                                 : apply_sweep(fusion.function, sweep));
    });
}

TypedKernel::TypedKernel(graph::Graph translated, Precision wanted)
    : graph(std::move(translated)),
      precision(wanted),
      bounds(graph, bounds_in(graph), precision),
      numbers(graph, numbers_for_devices(graph), precision) {}

CallShapes TypedKernel::shapes_for(const Slots& slots, const std::optional<Axes>& given) const {
    check_arrays(graph.parameters, slots);
    graph::Shapes::Bounds known;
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

TypedKernel::Strategy& TypedKernel::strategy_for(const graph::Shapes& shapes) const {
    const std::vector products = large_products(graph, shapes);
    return strategies_.get(products, [&] {
        const graph::Storing storing(graph, products);
        return Strategy{storing, {graph, storing}};
    });
}

FusedStage& TypedKernel::fused(Strategy& strategy, const graph::Stage& stage) const {
    return strategy.stages.get(
        stage, [&] { return FusedStage(fuse(graph, strategy.storing.is_stored, stage)); });
}

}  // namespace fw::runtime
