#include "codegen/source/grid.h"

#include <algorithm>

#include <numeric>
#include <set>

#include <bit>
#include "codegen/source/group_tallies.h"
#include "codegen/source/peel_edges.h"
#include "ir/analysis.h"
#include "ir/lockstep.h"
#include "ir/loops.h"
#include "support/arithmetic.h"

namespace fw::codegen::source {
namespace {

/// With more work than this for each element, memory is no longer the limit, and more elements in
/// one thread would only cost registers and compile time.
constexpr double compute_bound_cost = 200;

/// Of a group's memory, and few enough that several groups fit on a processor.
constexpr int tally_bytes = 32 << 10;
/// One for each thread of a warp.
constexpr std::int64_t most_tally_copies = 32;

/// Enough elements for the widest array to move 16 bytes at a time.
int choose_pack(const ir::Function& function, const Variant& variant) {
    if (ir::cost_of(function, function.body) > compute_bound_cost) return 1;
    int widest = 0;
    for (std::size_t i = 0; i < variant.bindings.size(); ++i) {
        const ir::Parameter& parameter = function.parameters[i];
        if (parameter.is_counter() || variant.bindings[i].access < Access::dense) continue;
        if (parameter.width > 4) return 1;
        widest = std::max(widest, parameter.width * size_of(parameter.type));
    }
    return vector_alignment / std::gcd(widest, vector_alignment);
}

bool has_unaligned_output(const ir::Function& function, const Variant& variant) {
    for (std::size_t i = 0; i < variant.bindings.size(); ++i) {
        const Binding& binding = variant.bindings[i];
        if (function.parameters[i].is_output() && binding.access >= Access::dense &&
            !binding.aligned)
            return true;
    }
    return false;
}

bool suits_spreading(const ir::Function& function, const Variant& variant) {
    if (variant.tuning.peels) return false;
    return (variant.tile_rows == 1 && has_unaligned_output(function, variant)) ||
           contains(function, ir::Op::read) || contains(function, ir::Op::write);
}

/// Teams that only shuffle can share a group. A GPU starts about one group in a nanosecond.
int group_for_teams(const Dialect& dialect, const ir::Function& function, int largest_group) {
    constexpr unsigned usual = 128;
    const int team = team_size(function);
    if (team > dialect.compute.warp_size || contains(function, ir::Op::barrier)) return team;
    return std::max<int>(team, std::bit_floor(std::min<unsigned>(usual, largest_group)));
}

std::vector<bool> varying_parameters(const Variant& variant) {
    std::vector<bool> varies;
    for (const Binding& binding : variant.bindings)
        varies.push_back(binding.access != Access::scalar);
    return varies;
}

/// The inputs that a loop reads at the same offsets for every element.
std::vector<std::uint32_t> read_by_all(const ir::Function& function, const Variant& variant) {
    const ir::ValueMap<bool> varying = find_varying(function, varying_parameters(variant));
    std::set<std::uint32_t> arrays;
    function.walk(function.body, [&](ir::Value, const ir::Inst& loop) {
        if (!is_read_loop(function, loop)) return;
        function.walk(loop.blocks[0], [&](ir::Value value, const ir::Inst& inst) {
            if (inst.op == ir::Op::read && !varying[value] &&
                !function.parameters[inst.ref].is_output())
                arrays.insert(inst.ref);
        });
    });
    return {arrays.begin(), arrays.end()};
}

}  // namespace

std::optional<ir::Function> in_lockstep(const ir::Function& function, const Variant& variant) {
    // The elements then stay in registers, but past this many instructions the compile takes too
    // long.
    constexpr std::size_t most_instructions = 4000;
    if (variant.tuning.elements * function.insts.size() > most_instructions) return std::nullopt;
    return in_lockstep(function, varying_parameters(variant), variant.tuning.elements);
}

std::vector<Tuning> grid_tunings(const Dialect& dialect, const ir::Function& function,
                                 const Variant& variant, const Limits& limits) {
    const int largest_group = limits.largest_group;
    if (team_size(function) > 1)
        return {{Tuning::Route::threads, 1, group_for_teams(dialect, function, largest_group)}};
    const int usual = choose_pack(function, variant);
    std::vector<Tuning> tunings;
    const auto add = [&](int elements, int group_size) {
        const Tuning tuning{Tuning::Route::threads, elements, std::min(group_size, largest_group)};
        if (std::ranges::find(tunings, tuning) == tunings.end()) tunings.push_back(tuning);
    };
    if (limits.group_memory_bytes >= tally_bytes && can_tally_in_groups(dialect, function))
        tunings.push_back({Tuning::Route::threads, usual, std::min(512, largest_group), true});
    // A lone warp would wait for each line of the array in turn.
    const bool can_fetch = dialect.compute.prefetches && !read_by_all(function, variant).empty();
    const Tuning fetching{Tuning::Route::threads, 1, std::min(128, largest_group), false, true};
    if (can_fetch && variant.is_sparse) tunings.push_back(fetching);
    // Small groups reach more of the GPU's processors.
    if (variant.is_sparse) add(1, 128);
    // Two elements that loop over one array in lockstep share each read.
    Variant paired = variant;
    paired.tuning.elements = 2;
    if (has_read_loop(function) && in_lockstep(function, paired)) add(2, 128);
    // Short rows are mostly edge.
    if (usual > 1 && !variant.long_axis && !has_unaligned_output(function, variant) &&
        is_stencil(function, variant))
        tunings.push_back({.route = Tuning::Route::threads,
                           .elements = std::min(usual, 4),
                           .group_size = std::min(256, largest_group),
                           .peels = true});
    for (const int group_size : {256, 128, 512}) add(usual, group_size);
    for (const int elements : {2 * usual, 1}) add(elements, 256);
    add(2 * usual, 128);
    if (contains(function, ir::Op::loop)) add(1, 128);
    if (can_fetch && !variant.is_sparse) tunings.push_back(fetching);
    return tunings;
}

SweepLimits grid_sweeps(const Dialect& dialect, int largest_group) {
    const int lanes = static_cast<int>(std::bit_floor(static_cast<unsigned>(largest_group)));
    return {.fewest_lanes = std::min(lanes, 32),
            .most_lanes = std::min(lanes, 256),
            .most_lanes_if_light = std::min(lanes, 1024),
            .has_teams = true,
            .has_small_teams = dialect.compute.warp_size >= small_team,
            .has_warps = true,
            .has_independent_warps = dialect.compute.shuffle_reconverges,
            .enough_elements = 1 << 23,
            .enough_to_compute = 1 << 19,
            .least_work = 256,
            .most_steps = 256,
            .unrolled = 8,
            .neighbours = std::min(dialect.compute.most_lanes, 4)};
}

Grid::Grid(const ir::Function& function, const Variant& variant)
    : pack(variant.tuning.elements),
      group_size(variant.tuning.group_size),
      tile_rows(variant.tile_rows),
      is_spread(pack > 1 && suits_spreading(function, variant)),
      pack_axis(is_spread ? variant.long_axis.value_or(variant.rank - 1) : variant.rank - 1) {
    using enum Word::Kind;
    words.push_back({Word::Kind::threads});
    // A thread's number needs no length to give its place on the outermost axis.
    for (int axis = pack_axis > 0 && tile_rows == 1 ? 1 : 0; axis < variant.rank; ++axis)
        words.push_back({length, 0, axis});
    if (!function.faults.empty()) words.push_back({status});
    if (variant.tuning.prefetches) fetched = read_by_all(function, variant);
    if (ir::contains(function, ir::Op::hidden_zero) || !fetched.empty()) words.push_back({zero});
    for (const std::uint32_t i : fetched) {
        for (const Word::Kind kind : {reach_first, reach_length})
            words.push_back({kind, i, 0, size_of(function.parameters[i].type)});
    }
    if (variant.tuning.copies_tallies) tallies = find_tallies(function);
    for (const ir::Tally& tally : tallies) {
        for (const Word::Kind kind : {reach_first, reach_length, tally_copies})
            words.push_back({kind, tally.parameter, 0, size_of(tally.type)});
    }
    const std::vector<bool> used = used_parameters(function);
    for (std::uint32_t i = 0; i < variant.bindings.size(); ++i) {
        if (!used[i]) continue;
        const ir::Parameter& parameter = function.parameters[i];
        const Access access = variant.bindings[i].access;
        const bool is_array = access != Access::scalar && !parameter.is_counter();
        const int unit = is_array ? size_of(parameter.type) : 1;
        words.push_back({is_array ? buffer : value, i});
        if (access <= Access::indexed) continue;
        const int strides = access == Access::strided ? variant.rank : variant.rank - 1;
        for (int axis = 0; axis < strides; ++axis) words.push_back({stride, i, axis, unit});
        if (parameter.width > 1 && access != Access::dense)
            words.push_back({component_stride, i, 0, unit});
    }
}

std::int64_t Grid::threads(const Launch& launch) const {
    std::int64_t count = 1;
    for (int axis = 0; axis < launch.rank; ++axis) {
        const int tile = axis + 1 == launch.rank ? tile_columns() : 1;
        count *= rounded_up(pieces(launch.shape[axis], axis == pack_axis ? pack : 1),
                            axis + 2 == launch.rank ? tile_rows : tile);
    }
    return count;
}

std::int64_t Grid::groups(const Launch& launch) const {
    const std::int64_t all = (threads(launch) + group_size - 1) / group_size;
    return tallies.empty() ? all : std::min(all, most_tallying_groups);
}

int Grid::room_for(const ir::Tally& tally) const {
    return tally_bytes / static_cast<int>(tallies.size()) / size_of(tally.type);
}

std::int64_t Grid::copies_of(const Word& word, const Launch& launch) const {
    const auto length = static_cast<std::int64_t>(launch.operands[word.parameter].reach.bytes());
    const ir::Tally& tally = *std::ranges::find(tallies, word.parameter, &ir::Tally::parameter);
    const std::int64_t fit = room_for(tally) / std::max<std::int64_t>(length / word.unit, 1);
    return std::bit_floor(static_cast<unsigned>(std::min(fit, most_tally_copies)));
}

std::int64_t Grid::value_of(const Word& word, const Launch& launch) const {
    const Operand& operand = launch.operands[word.parameter];
    switch (word.kind) {
        case Word::Kind::status: return reinterpret_cast<std::intptr_t>(launch.status);
        case Word::Kind::zero: return 0;
        case Word::Kind::threads: return threads(launch);
        case Word::Kind::length: return launch.shape[word.axis];
        case Word::Kind::stride: return operand.strides[word.axis] / word.unit;
        case Word::Kind::component_stride: return operand.component_stride / word.unit;
        case Word::Kind::reach_first: return (operand.reach.begin - operand.origin) / word.unit;
        case Word::Kind::reach_length: return (operand.reach.end - operand.reach.begin) / word.unit;
        case Word::Kind::tally_copies: return copies_of(word, launch);
        default: return operand.origin;
    }
}

}  // namespace fw::codegen::source
