#include "runtime/plan/loop_nest.h"

#include <algorithm>

#include "ir/analysis.h"
#include "runtime/plan/blocking.h"
#include "runtime/plan/coalescing.h"
#include "runtime/plan/launch_axes.h"
#include "runtime/plan/operands.h"
#include "support/arithmetic.h"

namespace fw::runtime {
namespace {

using ir::Role;

/// Gives a nest's operands the form that its lower::Sweep takes them in.
class SweepPlanner {
public:
    /// `places` is as in Blocking. The `looked_up` inputs are read by offset, even if not walked.
    SweepPlanner(LoopNest& nest, const Axes& places, std::vector<std::uint32_t> looked_up)
        : nest_(nest), looked_up_(std::move(looked_up)) {
        for (int axis = 0; axis < places.size(); ++axis) {
            if (places[axis] == 1) continue;
            block_axes_.push_back(axis);
            const bool overlaps = nest.domain[axis] % places[axis] != 0;
            sweep_.block.push_back({static_cast<int>(places[axis]), overlaps});
            nest.variant.copies *= sweep_.block.back().places;
            // The elements that share a place would each use it to wait in.
            sweep_.keeps_values = sweep_.keeps_values && !overlaps;
        }
    }

    VariantCache& follow_tiling(const Target& target) {
        if (!walks_ && sweep_.block.empty() && looked_up_.empty()) return nest_.stage->code_for({});
        sweep_.lanes = tiling_.lanes;
        sweep_.is_team = tiling_.is_team;
        sweep_.unrolled = tiling_.unrolled;
        sweep_.is_unrolled_whole = tiling_.is_unrolled_whole;
        sweep_.keeps_values = sweep_.keeps_values && !tiling_.is_unrolled_whole;
        if (tiling_.is_ordered) follow_order(target.limits);
        // Half as many doubles fill a vector.
        for (const int neighbours : {tiling_.neighbours / 2, tiling_.neighbours}) {
            if (neighbours > 1 && walks_in_vectors(neighbours)) sweep_.neighbours = neighbours;
        }
        sweep_.length_type = tiling_.length > INT32_MAX ? DType::int64 : DType::int32;
        sweep_.sources.resize(parameters_.size());
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            if (bindings_[i].access == Access::strided) follow(i);
        }
        VariantCache& code = nest_.stage->code_for(sweep_);
        describe_added(code.function.parameters,
                       target.limits.vector_bytes > 0 &&
                           (nest_.variant.copies > 1 || (tiling_.is_ordered && tiling_.is_team)));
        for (std::size_t i = 0; i < operands_.size(); ++i) {
            // Its starting offset does the moving.
            if (bindings_[i].access == Access::indexed) operands_[i].strides = {};
            for (std::size_t k = 0; k < block_axes_.size(); ++k)
                operands_[i].strides[block_axes_[k]] *= sweep_.block[k].places;
        }
        if (walks_) nest_.domain[tiling_.axis] = tiling_.parts;
        for (std::size_t k = 0; const int axis : block_axes_)
            nest_.domain[axis] = pieces(nest_.domain[axis], sweep_.block[k++].places);
        return code;
    }

    /// The operand that now moves as that one did.
    std::size_t stand_in(std::size_t operand, Parameters all) const {
        for (std::size_t i = parameters_.size(); i < all.size(); ++i) {
            if (all[i].role == Role::offset && all[i].of == operand) return i;
        }
        return operand;
    }

    void add_lanes(Launch& launch) const {
        for (std::size_t i = 0; i < operands_.size(); ++i) {
            if (bindings_[i].access != Access::indexed)
                operands_[i].strides[launch.rank] = lane_strides_[i];
        }
        launch.shape[launch.rank++] = tiling_.lanes;
    }

private:
    void follow_order(const Limits& limits) {
        sweep_.is_even = tiling_.length > 0 && tiling_.length % tiling_.stretch == 0;
        sweep_.run = tiling_.run;
        sweep_.is_register = tiling_.is_team && limits.vector_bytes > 0;
        sweep_.shelf_slots = tiling_.shelf_slots;
        // The code is the same for any number of them.
        if (sweep_.is_by_place) sweep_.lanes = 2;
    }

    /// Whether it moves by `size` along the walk, from a whole number of `neighbours`.
    bool is_aligned(const Operand& operand, int size, int neighbours) const {
        std::int64_t low_bits = operand.origin;
        for (int axis = 0; axis < nest_.domain.size(); ++axis)
            low_bits |= axis != tiling_.axis && nest_.domain[axis] > 1 ? operand.strides[axis] : 0;
        return operand.strides[tiling_.axis] == size &&
               low_bits % (std::int64_t{size} * neighbours) == 0;
    }

    /// Whether every array that moves along the walk can be read a vector at a time.
    bool walks_in_vectors(int neighbours) const {
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            const Operand& operand = operands_[i];
            if (parameters_[i].is_counter() || nest_.moves_by_stretch(i) ||
                operand.strides[tiling_.axis] == 0)
                continue;
            const int size = size_of(bindings_[i].storage);
            if (size * neighbours > vector_alignment || !is_aligned(operand, size, neighbours))
                return false;
        }
        return true;
    }

    /// A walk that is written out whole can take vectors of some arrays and not of others.
    int alignment_of(std::uint32_t i) const {
        if (nest_.is_result(i) || parameters_[i].is_counter()) return 1;
        const int size = size_of(bindings_[i].storage);
        int lanes = tiling_.is_unrolled_whole ? tiling_.neighbours : sweep_.neighbours;
        while (lanes > 1 && !is_aligned(operands_[i], size, lanes)) lanes /= 2;
        return lanes;
    }

    /// Returns whether the walk must reach it by offset.
    bool cut_into_stretches(std::uint32_t i) {
        std::int64_t& stride = operands_[i].strides[tiling_.axis];
        const bool is_result = nest_.is_result(i);
        if (tiling_.is_ordered && nest_.moves_by_stretch(i)) return is_result && tiling_.is_team;
        if (tiling_.is_ordered) {
            const bool is_own = sweep_.is_by_place && nest_.is_written_in_walk(i);
            lane_strides_[i] = is_own ? stride : (sweep_.is_register ? stride * tiling_.run : 0);
            if (!is_own) walk_strides_[i] = stride;
            stride *= tiling_.stretch;
            return !is_own &&
                   (walk_strides_[i] != 0 || tiling_.length == 0 || nest_.is_written_in_walk(i));
        }
        if (!is_result) walk_strides_[i] = stride;
        if (is_result ? !tiling_.is_team : sweep_.neighbours == 1) lane_strides_[i] = stride;
        stride *= is_result ? tiling_.results_per_part() : tiling_.stretch;
        if (is_result) return tiling_.is_team;
        // With nothing to walk over, an array may have nothing to load either.
        return walk_strides_[i] != 0 || tiling_.length == 0 || nest_.is_written_in_walk(i);
    }

    void follow(std::uint32_t i) {
        using Kind = lower::Sweep::Source::Kind;
        Binding& binding = bindings_[i];
        const bool counts_aligned = sweep_.neighbours > 1 && !tiling_.is_ordered &&
                                    is_aligned(operands_[i], 1, sweep_.neighbours);
        const int alignment = alignment_of(i);
        const bool walks = walks_ && cut_into_stretches(i);
        const auto moves_along = [&](int axis) { return operands_[i].strides[axis] != 0; };
        if (!walks && std::ranges::none_of(block_axes_, moves_along) &&
            std::ranges::count(looked_up_, i) == 0)
            return;
        if (parameters_[i].is_counter()) {
            sweep_.sources[i] = {Kind::counter, binding.storage, counts_aligned};
            return;
        }
        binding.access = Access::indexed;
        binding.has_long_offsets = has_long_offsets(operands_[i], binding.storage);
        sweep_.sources[i] = {Kind::array, binding.has_long_offsets ? DType::int64 : DType::int32,
                             false, alignment};
    }

    std::int64_t stride_along(int sweep_axis, std::uint32_t i) const {
        if (sweep_axis == lower::walk_axis) return walk_strides_[i];
        if (sweep_axis == lower::component_axis) return operands_[i].component_stride;
        return operands_[i].strides[block_axes_[sweep_axis - lower::first_block_axis]];
    }

    /// Appends an operand for each parameter that the sweep added.
    void describe_added(Parameters all, bool knows_steps) {
        for (std::size_t number = 0; parameters_.size() + number < all.size(); ++number) {
            const ir::Parameter& added = all[parameters_.size() + number];
            Operand& operand = operands_.emplace_back();
            Binding& binding = bindings_.emplace_back(Binding{added.type, Access::strided});
            std::int64_t& lane_stride =
                lane_strides_.emplace_back(number == lower::lane_number ? 1 : 0);
            if (number == lower::remaining_length && walks_ && !sweep_.is_even) {
                operand.origin = tiling_.length;
                operand.strides[tiling_.axis] = -tiling_.stretch;
            }
            if (number == lower::stretch_length)
                describe_number(added, tiling_.stretch, operand, binding);
            if (const std::size_t k = number - lower::sweep_parameter_count;
                k < block_axes_.size() && sweep_.block[k].overlaps) {
                operand.origin = nest_.domain[block_axes_[k]];
                operand.strides[block_axes_[k]] = -1;
            }
            if (!added.of) continue;

            const std::uint32_t i = *added.of;
            const std::int64_t unit =
                parameters_[i].is_counter() ? 1 : size_of(bindings_[i].storage);
            if (added.role == Role::stride) {
                const std::int64_t stride = stride_along(*added.axis, i) / unit;
                describe_number(added, stride, operand, binding);
                if (knows_steps && std::abs(stride) <= longest_step) binding.value = stride;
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
    const bool walks_ = !sweep_.phases.empty();
    const std::vector<std::uint32_t> looked_up_;
    std::vector<int> block_axes_;
    std::vector<Operand>& operands_ = nest_.operands;
    std::vector<Binding>& bindings_ = nest_.variant.bindings;
    /// For each operand, its strides along the walk, and along the lanes.
    std::vector<std::int64_t> walk_strides_ = std::vector<std::int64_t>(parameters_.size());
    std::vector<std::int64_t> lane_strides_ = walk_strides_;
};

/// For a device that can stream only dense words: the inputs that are not laid out as the leader
/// is, while there is room for them among the tables. The host would have to gather the rest.
std::vector<std::uint32_t> inputs_to_look_up(const LoopNest& nest, std::size_t leader,
                                             std::size_t most_bytes) {
    // Each table starts a row of the texture.
    constexpr std::size_t most_padding = 1 << 18;
    const Parameters parameters = nest.parameters();
    const auto step = [&](std::size_t i, int axis) {
        const int bytes = size_of(nest.variant.bindings[i].storage) * parameters[i].width;
        return static_cast<double>(nest.operands[i].strides[axis]) / bytes;
    };
    std::size_t bytes = 0;
    std::vector<std::uint32_t> found;
    for (std::uint32_t i = 0; i < parameters.size(); ++i) {
        const Binding& binding = nest.variant.bindings[i];
        if (binding.access == Access::scalar || parameters[i].is_counter() || nest.is_result(i))
            continue;
        bool is_dense = size_of(binding.storage) == 4;
        for (int axis = 0; axis < nest.domain.size(); ++axis)
            is_dense = is_dense && (nest.domain[axis] == 1 || step(i, axis) == step(leader, axis));
        if (is_dense && binding.access == Access::strided) continue;
        bytes += nest.operands[i].reach.bytes() + most_padding;
        if (parameters[i].role == Role::in) found.push_back(i);
    }
    return bytes <= most_bytes && !nest.sweep.order ? found : std::vector<std::uint32_t>();
}

/// Settles what depends on how much of its axis an ordered nest has been left with.
void shape_ordered(LoopNest& nest, Blocking& blocking, int vector_bytes) {
    // Fewer would leave most of a register idle.
    constexpr std::int64_t fewest_lanes = 8;
    // Scattering costs each lane about as much as this much arithmetic does alone.
    constexpr double most_scalar_cost = 24;
    ReductionTiling& tiling = nest.tiling;
    if (!tiling.is_team && tiling.length > 0)
        tiling.stretch = std::min(tiling.stretch, tiling.length);
    if (nest.sweep.is_by_place) tiling.lanes = static_cast<int>(tiling.stretch);
    if (vector_bytes > 0 && tiling.is_team) nest.variant.copies = tiling.copies();
    if (vector_bytes == 0 || tiling.is_team) return;

    const PerAxis& strides = nest.operands[nest.leader()].strides;
    Axes elements = nest.domain;
    elements[tiling.axis] = tiling.parts;
    const auto merit = [&](int axis) {
        const std::int64_t stride =
            std::abs(strides[axis]) * (axis == tiling.axis ? tiling.stretch : 1);
        return std::pair(std::min(elements[axis], fewest_lanes), -stride);
    };
    int best = 0;
    for (int axis = 1; axis < elements.size(); ++axis)
        best = merit(axis) >= merit(best) ? axis : best;
    blocking.lane_axis = best;
    nest.variant.is_scalar = count_elements(elements.all()) < fewest_lanes / 2 ||
                             (nest.packs() && nest.stage->profile.cost <= most_scalar_cost);
    if (nest.variant.is_scalar && !tiling.is_unrolled_whole) tiling.unrolled = nest.packs() ? 8 : 0;
    nest.variant.copies = tiling.copies();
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

bool LoopNest::moves_by_stretch(std::uint32_t i) const {
    return is_result(i) ||
           (sweep.order && (i == sweep.order->stretch || i == sweep.order->stretch_in_row ||
                            i == sweep.order->stretch_in_launch));
}

void LoopNest::describe_room() {
    const std::uint32_t i = sweep.order.value().room;
    const std::int64_t room = count_elements(domain.all());
    operands[i].origin = room;
    variant.bindings[i] = {room > INT32_MAX ? DType::int64 : DType::int32, Access::scalar};
}

void LoopNest::restart_count() {
    if (sweep.order) operands[sweep.order->stretch_in_launch].origin = 0;
}

void LoopNest::take_part(std::int64_t first, std::int64_t length) {
    for (std::uint32_t i = 0; i < operands.size(); ++i)
        operands[i].origin += (moves_by_stretch(i) ? first / tiling.stretch : first) *
                              operands[i].strides[tiling.axis];
    restart_count();
    domain[tiling.axis] = length;
    tiling = tiling.shortened(length);
}

std::optional<std::size_t> LoopNest::largest_along(AxisSet axes) const {
    std::optional<std::size_t> largest;
    for (std::uint32_t i = 0; i < operands.size(); ++i) {
        if (parameters()[i].is_counter() || is_result(i) ||
            (largest && operands[i].reach.bytes() <= operands[*largest].reach.bytes()))
            continue;
        for (int axis = 0; axis < domain.size(); ++axis) {
            if (axes[axis] && operands[i].strides[axis] != 0) largest = i;
        }
    }
    return largest;
}

PerAxis LoopNest::leading_strides(AxisSet axes) const {
    const std::optional<std::size_t> largest = largest_along(axes);
    return largest ? operands[*largest].strides : PerAxis{};
}

std::size_t LoopNest::leader() const {
    if (const auto walked = largest_along(1U << tiling.axis); walked && !sweep.phases.empty())
        return *walked;
    std::optional<std::size_t> first;
    for (std::uint32_t i = 0; i < operands.size(); ++i) {
        if (variant.bindings[i].access != Access::strided) continue;
        if (sweep.phases.empty() && parameters()[i].is_output()) return i;
        first = first.value_or(i);
    }
    return sweep.phases.empty() || sweep.results.empty() ? first.value_or(0) : sweep.results[0];
}

KernelLaunch launch_for(LoopNest nest, const Target& target) {
    const bool has_warps = target.limits.largest_group > 1;
    Blocking blocking{nest.domain};
    if (nest.sweep.order) {
        shape_ordered(nest, blocking, target.limits.vector_bytes);
    } else if (target.limits.vector_bytes > 0) {
        blocking = choose_blocking(nest, target.limits.vector_bytes);
        nest.domain = blocking.domain;
        nest.variant.copies = nest.tiling.copies();
    } else if (has_warps) {
        blocking.places = places_sharing_loads(nest);
    }
    // Some devices need dense outputs.
    const bool is_led_by_result = !target.features.can_scatter && !nest.sweep.phases.empty();
    const std::vector<std::uint32_t>& results =
        nest.sweep.is_by_place ? nest.sweep.phases[0].outputs : nest.sweep.results;
    std::size_t leader = is_led_by_result ? results.at(0) : nest.leader();
    SweepPlanner sweep(nest, blocking.places,
                       inputs_to_look_up(nest, leader, target.limits.most_table_bytes));
    VariantCache& code = sweep.follow_tiling(target);
    if (!is_led_by_result) leader = sweep.stand_in(leader, code.function.parameters);
    // Teams that wait for those before them must start after them.
    if (nest.sweep.posts || nest.sweep.look_back_levels > 0)
        leader = nest.sweep.order.value().stretch;

    const auto places = static_cast<double>(count_elements(blocking.places.all()));
    Launch launch{
        .rank = nest.domain.size(), .operands = nest.operands, .cost = nest.tiling.cost * places};
    std::ranges::copy(nest.domain.all(), launch.shape.begin());
    const Traffic traffic(code.function.parameters, nest.variant,
                          std::max<std::int64_t>(nest.tiling.stretch, 1));
    if (has_warps && nest.tiling.lanes == 1 && !nest.sweep.phases.empty() && !results.empty()) {
        leader = traffic.better_leader(launch, leader,
                                       sweep.stand_in(results[0], code.function.parameters));
    }
    if (nest.tiling.is_interleaved) sweep.add_lanes(launch);
    simplify_axes(launch, leader, blocking.lane_axis);
    if (nest.tiling.lanes > 1 && !nest.tiling.is_interleaved) sweep.add_lanes(launch);
    if (has_warps) {
        const int rows = traffic.tile(launch);
        // A team is a group already, but its neighbours now share what it fetches.
        if (team_size(code.function) == 1) {
            nest.variant.tile_rows = rows;
            if (rows == 1) nest.variant.long_axis = long_axis_of(launch);
        }
    }
    code.complete(nest.variant, launch, target);
    launch.operands = {};
    return {&code, std::move(nest.variant), launch, std::move(nest.operands)};
}

}  // namespace fw::runtime
