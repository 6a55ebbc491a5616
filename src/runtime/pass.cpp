#include "runtime/pass.h"
#include <algorithm>
#include "runtime/launch_plan.h"

namespace fw::runtime {

using ir::Role;
using Kind = lower::Sweep::Source::Kind;

Pass::Pass(Parameters function_parameters, const Axes& shape)
    : parameters(function_parameters), domain(shape), operands(parameters.size()) {
    sweep.sources.resize(parameters.size());
    for (const ir::Parameter& parameter : parameters)
        variant.bindings.push_back({parameter.type, Access::scalar});
}

PerAxis Pass::leading_strides(AxisSet axes) const {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        for (int axis = 0; axis < domain.size() && !parameters[i].is_counter(); ++axis) {
            if (axes[axis] && operands[i].strides[axis] != 0) return operands[i].strides;
        }
    }
    return {};
}

bool Pass::is_written_in_walk(std::uint32_t i) const {
    return std::ranges::any_of(
        sweep.phases, [&](const auto& phase) { return std::ranges::count(phase.outputs, i) > 0; });
}

bool Pass::writes(std::uint32_t i) const {
    const bool is_side_effect = parameters[i].is_indexed && parameters[i].is_output() &&
                                variant.bindings[i].access != Access::scalar;
    return is_side_effect || is_written_in_walk(i) || std::ranges::count(sweep.results, i) > 0;
}

bool Pass::is_aligned(const Operand& operand, const Walk& walk, int size) const {
    std::int64_t low_bits = operand.origin;
    for (int axis = 0; axis < domain.size(); ++axis)
        low_bits |= axis != walk.axis && domain[axis] > 1 ? operand.strides[axis] : 0;
    return operand.strides[walk.axis] == size &&
           low_bits % (std::int64_t{size} * walk.neighbours) == 0;
}

bool Pass::walks_in_vectors(const Walk& walk) const {
    for (std::uint32_t i = 0; i < parameters.size(); ++i) {
        const Operand& operand = operands[i];
        const bool is_result = std::ranges::count(sweep.results, i) > 0;
        if (parameters[i].is_counter() || is_result || operand.strides[walk.axis] == 0) continue;
        const int size = size_of(variant.bindings[i].storage);
        if (size * walk.neighbours != vector_alignment || !is_aligned(operand, walk, size))
            return false;
    }
    return true;
}

void Pass::follow(const Walk& walk) {
    sweep.lanes = walk.lanes;
    sweep.is_team = walk.is_team;
    sweep.unrolled = walk.unrolled;
    if (walks_in_vectors(walk)) sweep.neighbours = walk.neighbours;
    sweep.length_type = walk.length > INT32_MAX ? DType::int64 : DType::int32;
    walk_strides_.assign(parameters.size(), 0);
    lane_strides_.assign(parameters.size(), 0);
    for (std::uint32_t i = 0; i < parameters.size(); ++i) {
        Binding& binding = variant.bindings[i];
        if (binding.access != Access::strided) continue;
        const bool counts_aligned = sweep.neighbours > 1 && is_aligned(operands[i], walk, 1);
        std::int64_t& stride = operands[i].strides[walk.axis];
        const bool is_result = std::ranges::count(sweep.results, i) > 0;
        if (!is_result) walk_strides_[i] = stride;
        if (is_result ? !walk.is_team : sweep.neighbours == 1) lane_strides_[i] = stride;
        stride *= is_result ? walk.results_per_part() : walk.stretch;

        // With nothing to walk over, an array may have nothing to load either.
        const bool moves = walk_strides_[i] != 0 || walk.length == 0 || is_written_in_walk(i);
        if (is_result ? !walk.is_team : !moves) continue;
        if (parameters[i].is_counter()) {
            sweep.sources[i] = {Kind::counter, binding.storage, counts_aligned};
            continue;
        }
        binding.access = Access::indexed;
        binding.has_long_offsets = has_long_offsets(operands[i], binding.storage);
        sweep.sources[i] = {Kind::array, binding.has_long_offsets ? DType::int64 : DType::int32};
    }
}

void Pass::describe_added(Parameters all, const Walk& walk, const std::vector<Operand>& starts) {
    for (std::size_t number = 0; parameters.size() + number < all.size(); ++number) {
        const ir::Parameter& added = all[parameters.size() + number];
        Operand& operand = operands.emplace_back();
        Binding& binding = variant.bindings.emplace_back(Binding{added.type, Access::strided});
        std::int64_t& lane_stride =
            lane_strides_.emplace_back(number == lower::lane_number ? 1 : 0);
        if (number == lower::remaining_length) {
            operand.origin = walk.length;
            operand.strides[walk.axis] = -walk.stretch;
        }
        if (number == lower::stretch_length) describe_number(added, walk.stretch, operand, binding);
        if (!added.of) continue;

        const std::uint32_t i = *added.of;
        const std::int64_t unit =
            parameters[i].is_counter() ? 1 : size_of(variant.bindings[i].storage);
        if (added.role == Role::stride) {
            describe_number(
                added, (added.axis == 0 ? walk_strides_[i] : starts[i].component_stride) / unit,
                operand, binding);
            continue;
        }
        for (int axis = 0; axis < domain.size(); ++axis)
            operand.strides[axis] = starts[i].strides[axis] / unit;
        lane_stride = lane_strides_[i] / unit;
    }
}

Launch Pass::launch_on(const devices::Device& device, Parameters all, const Walk& walk) {
    const std::vector<Operand> starts = operands;
    describe_added(all, walk, starts);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (variant.bindings[i].access != Access::indexed) continue;

        // Its starting offset does the moving.
        operands[i].strides = {};
    }
    Launch launch{.rank = domain.size(), .operands = operands};
    std::ranges::copy(domain.all(), launch.shape.begin());
    if (!sweep.phases.empty()) {
        launch.shape[walk.axis] = walk.parts;
        launch.cost = walk.cost;
    }

    // The first array that is walked sets the order, unless the device needs dense outputs.
    const auto is_start = [](const ir::Parameter& added) {
        return added.role == Role::offset && added.of;
    };
    std::size_t leader =
        std::find_if(all.begin() + std::ssize(parameters), all.end(), is_start) - all.begin();
    if (leader == all.size() || !device.features.can_scatter)
        leader = sweep.results.empty() ? 0 : sweep.results[0];
    simplify_axes(launch, leader, walk.lanes > 1 ? 1 : device.limits.shortest_row);
    if (walk.lanes > 1) {
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (variant.bindings[i].access != Access::indexed)
                operands[i].strides[launch.rank] = lane_strides_[i];
        }
        launch.shape[launch.rank++] = walk.lanes;
    }
    return launch;
}

}  // namespace fw::runtime
