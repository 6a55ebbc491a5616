#include "runtime/plan/loop_nest.h"

#include <algorithm>

#include "runtime/plan/launch_axes.h"
#include "runtime/plan/operands.h"

namespace fw::runtime {
namespace {

using ir::Role;

/// Gives a nest's operands the form that its lower::Sweep takes them in.
class SweepPlanner {
public:
    explicit SweepPlanner(LoopNest& nest) : nest_(nest) {}

    VariantCache& follow_tiling() {
        sweep_.lanes = tiling_.lanes;
        sweep_.is_team = tiling_.is_team;
        sweep_.unrolled = tiling_.unrolled;
        if (walks_in_vectors()) sweep_.neighbours = tiling_.neighbours;
        sweep_.length_type = tiling_.length > INT32_MAX ? DType::int64 : DType::int32;
        sweep_.sources.resize(parameters_.size());
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            if (bindings_[i].access == Access::strided) follow(i);
        }
        VariantCache& code = nest_.stage->code_for(sweep_);
        describe_added(code.function.parameters);
        for (std::size_t i = 0; i < parameters_.size(); ++i) {
            // Its starting offset does the moving.
            if (bindings_[i].access == Access::indexed) operands_[i].strides = {};
        }
        nest_.domain[tiling_.axis] = tiling_.parts;
        return code;
    }

    /// The first array that is walked sets the order, unless the device needs dense outputs.
    std::size_t leader(Parameters all, const Target& target) const {
        for (std::size_t i = parameters_.size(); i < all.size() && target.features.can_scatter;
             ++i) {
            if (all[i].role == Role::offset && all[i].of) return i;
        }
        return sweep_.results.empty() ? 0 : sweep_.results[0];
    }

    void add_lanes(Launch& launch) const {
        for (std::size_t i = 0; i < operands_.size(); ++i) {
            if (bindings_[i].access != Access::indexed)
                operands_[i].strides[launch.rank] = lane_strides_[i];
        }
        launch.shape[launch.rank++] = tiling_.lanes;
    }

private:
    /// Whether it moves by `size` along the walk, from a whole number of the tiling's neighbours.
    bool is_aligned(const Operand& operand, int size) const {
        std::int64_t low_bits = operand.origin;
        for (int axis = 0; axis < nest_.domain.size(); ++axis)
            low_bits |= axis != tiling_.axis && nest_.domain[axis] > 1 ? operand.strides[axis] : 0;
        return operand.strides[tiling_.axis] == size &&
               low_bits % (std::int64_t{size} * tiling_.neighbours) == 0;
    }

    /// Whether every array that moves along the walk can be read a vector at a time.
    bool walks_in_vectors() const {
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            const Operand& operand = operands_[i];
            if (parameters_[i].is_counter() || nest_.is_result(i) ||
                operand.strides[tiling_.axis] == 0)
                continue;
            const int size = size_of(bindings_[i].storage);
            if (size * tiling_.neighbours != vector_alignment || !is_aligned(operand, size))
                return false;
        }
        return true;
    }

    void follow(std::uint32_t i) {
        using Kind = lower::Sweep::Source::Kind;
        Binding& binding = bindings_[i];
        const bool counts_aligned = sweep_.neighbours > 1 && is_aligned(operands_[i], 1);
        std::int64_t& stride = operands_[i].strides[tiling_.axis];
        const bool is_result = nest_.is_result(i);
        if (!is_result) walk_strides_[i] = stride;
        if (is_result ? !tiling_.is_team : sweep_.neighbours == 1) lane_strides_[i] = stride;
        stride *= is_result ? tiling_.results_per_part() : tiling_.stretch;

        // With nothing to walk over, an array may have nothing to load either.
        const bool moves =
            walk_strides_[i] != 0 || tiling_.length == 0 || nest_.is_written_in_walk(i);
        if (is_result ? !tiling_.is_team : !moves) return;
        if (parameters_[i].is_counter()) {
            sweep_.sources[i] = {Kind::counter, binding.storage, counts_aligned};
            return;
        }
        binding.access = Access::indexed;
        binding.has_long_offsets = has_long_offsets(operands_[i], binding.storage);
        sweep_.sources[i] = {Kind::array, binding.has_long_offsets ? DType::int64 : DType::int32};
    }

    /// Appends an operand for each parameter that the sweep added.
    void describe_added(Parameters all) {
        for (std::size_t number = 0; parameters_.size() + number < all.size(); ++number) {
            const ir::Parameter& added = all[parameters_.size() + number];
            Operand& operand = operands_.emplace_back();
            Binding& binding = bindings_.emplace_back(Binding{added.type, Access::strided});
            std::int64_t& lane_stride =
                lane_strides_.emplace_back(number == lower::lane_number ? 1 : 0);
            if (number == lower::remaining_length) {
                operand.origin = tiling_.length;
                operand.strides[tiling_.axis] = -tiling_.stretch;
            }
            if (number == lower::stretch_length)
                describe_number(added, tiling_.stretch, operand, binding);
            if (!added.of) continue;

            const std::uint32_t i = *added.of;
            const std::int64_t unit =
                parameters_[i].is_counter() ? 1 : size_of(bindings_[i].storage);
            if (added.role == Role::stride) {
                describe_number(
                    added,
                    (added.axis == 0 ? walk_strides_[i] : operands_[i].component_stride) / unit,
                    operand, binding);
                continue;
            }
            for (int axis = 0; axis < nest_.domain.size(); ++axis)
                operand.strides[axis] = operands_[i].strides[axis] / unit;
            lane_stride = lane_strides_[i] / unit;
        }
    }

    LoopNest& nest_;
    const Parameters parameters_ = nest_.parameters();
    const ReductionTiling& tiling_ = nest_.tiling;
    lower::Sweep& sweep_ = nest_.sweep;
    std::vector<Operand>& operands_ = nest_.operands;
    std::vector<Binding>& bindings_ = nest_.variant.bindings;
    /// For each operand, its strides along the walk, and along the lanes.
    std::vector<std::int64_t> walk_strides_ = std::vector<std::int64_t>(parameters_.size());
    std::vector<std::int64_t> lane_strides_ = walk_strides_;
};

/// The first output that moves with the elements, or else the first operand that does.
std::size_t leader_of_map(const LoopNest& nest) {
    std::optional<std::size_t> leader;
    for (std::size_t i = 0; i < nest.operands.size(); ++i) {
        if (nest.variant.bindings[i].access != Access::strided) continue;
        if (nest.parameters()[i].is_output()) return i;
        leader = leader.value_or(i);
    }
    return leader.value_or(0);
}

}  // namespace

LoopNest::LoopNest(FusedStage& fused, const Axes& shape)
    : stage(&fused), domain(shape), operands(parameters().size()) {
    variant.bindings.reserve(operands.size());
    for (const ir::Parameter& parameter : parameters())
        variant.bindings.push_back({parameter.type, Access::scalar});
}

bool LoopNest::is_result(std::uint32_t i) const {
    return std::ranges::count(sweep.results, i) > 0;
}

bool LoopNest::is_written_in_walk(std::uint32_t i) const {
    return std::ranges::any_of(
        sweep.phases, [&](const auto& phase) { return std::ranges::count(phase.outputs, i) > 0; });
}

PerAxis LoopNest::leading_strides(AxisSet axes) const {
    for (std::size_t i = 0; i < operands.size(); ++i) {
        for (int axis = 0; axis < domain.size() && !parameters()[i].is_counter(); ++axis) {
            if (axes[axis] && operands[i].strides[axis] != 0) return operands[i].strides;
        }
    }
    return {};
}

KernelLaunch launch_for(LoopNest nest, const Target& target) {
    std::optional<SweepPlanner> sweep;
    if (!nest.sweep.phases.empty()) sweep.emplace(nest);
    VariantCache& code = sweep ? sweep->follow_tiling() : nest.stage->code_for({});
    Launch launch{.rank = nest.domain.size(), .operands = nest.operands, .cost = nest.tiling.cost};
    std::ranges::copy(nest.domain.all(), launch.shape.begin());
    const bool has_lanes = nest.tiling.lanes > 1;
    simplify_axes(launch,
                  sweep ? sweep->leader(code.function.parameters, target) : leader_of_map(nest),
                  has_lanes ? 1 : target.limits.shortest_row);
    if (has_lanes) sweep->add_lanes(launch);
    code.complete(nest.variant, launch, target);
    launch.operands = {};
    return {&code, std::move(nest.variant), launch, std::move(nest.operands)};
}

}  // namespace fw::runtime
