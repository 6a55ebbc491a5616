// How a launch maps onto a grid of GPU threads, and what the kernel is told about it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "codegen/source/dialect.h"
#include "codegen/target.h"
#include "ir/tallies.h"

namespace fw::codegen::source {

/// One 64-bit parameter of the generated kernel.
struct Word {
    enum class Kind : std::uint8_t {
        buffer,            ///< An array's origin.
        status,            ///< Where to report a failed check.
        threads,           ///< How many have work to do.
        length,            ///< Of an axis.
        value,             ///< A scalar's bits, or an index's origin.
        stride,            ///< Along an axis; for an array, in its own elements.
        component_stride,  ///< Likewise.
        zero,              ///< For ir::Op::hidden_zero.
        reach_first,       ///< The lowest offset that an indexed array has.
        reach_length,      ///< How many follow from there.
        tally_copies,      ///< How many fit in a group's memory: a power of two, or 0.
    };

    Kind kind;
    std::uint32_t parameter = 0;
    int axis = 0;
    /// What turns a stride in bytes into one in elements.
    int unit = 1;

    bool is_array() const { return kind == Kind::buffer || kind == Kind::status; }
    bool operator==(const Word&) const = default;
};

/// Each thread takes `pack` elements along one axis. A launch has under 2^32 elements.
struct Grid {
    Grid(const ir::Function& function, const Variant& variant);

    /// Each merges its copies, so there should be no more than fill the largest GPU.
    static constexpr std::int64_t most_tallying_groups = 512;

    int pack;
    int group_size;
    /// As in Variant.
    int tile_rows;
    /// They are not neighbours, but a share of that axis apart. So where they cannot move as a
    /// vector, neighbouring threads still reach neighbouring elements.
    bool is_spread;
    int pack_axis;
    std::vector<Word> words;
    /// Those that each group copies. It then takes several turns, to repay that.
    std::vector<ir::Tally> tallies;
    /// The arrays that each group first pulls into its cache.
    std::vector<std::uint32_t> fetched;

    /// In threads.
    int tile_columns() const { return tile_rows > 1 ? std::max(group_size / tile_rows, 1) : 1; }
    /// The elements of a group's memory that its copies may fill.
    int room_for(const ir::Tally& tally) const;
    std::int64_t threads(const Launch& launch) const;
    std::int64_t groups(const Launch& launch) const;
    /// The status word is passed as its address.
    std::int64_t value_of(const Word& word, const Launch& launch) const;

private:
    std::int64_t copies_of(const Word& word, const Launch& launch) const;
};

/// The function for all of a thread's or a vertex's elements together, if it can be had.
std::optional<ir::Function> in_lockstep(const ir::Function& function, const Variant& variant);

/// The elements for each thread and the sizes of group that are worth trying.
std::vector<Tuning> grid_tunings(const Dialect& dialect, const ir::Function& function,
                                 const Variant& variant, const Limits& limits);

SweepLimits grid_sweeps(const Dialect& dialect, int largest_group);

constexpr const char* entry_name = "flopwise_kernel";

/// The source of a compute kernel.
std::string generate(const Dialect& dialect, const Code& code);

}  // namespace fw::codegen::source
