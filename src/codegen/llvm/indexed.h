#pragma once

#include <map>
#include <optional>
#include "codegen/llvm/transfer.h"

namespace fw::codegen::llvm {

/// Reads, writes and atomics at offsets that the kernel computes.
///
/// An offset that moves by a small step from lane to lane is a ramp, and moves vectors. Whether it
/// does may depend on the chunk, as at the edges of a clamped stencil, and is then tested in
/// scalars.
class IndexedArrays {
public:
    using Mask = std::optional<Reg>;
    using RegOf = FunctionRef<Reg(ir::Value)>;

    /// Reads the cursors, so it belongs before the loop.
    IndexedArrays(Writer& out, const ir::Function& function);

    /// These bracket each chunk.
    void start(const Chunk& chunk);
    void finish();

    /// Says that an input is a ramp in any whole chunk.
    void bind_ramp(ir::Value input, const Reg& first) { ramps_[input] = first; }

    /// Returns the instruction's value, if it has one.
    Reg access(const ir::Inst& inst, const Mask& mask, RegOf reg);

    /// For an atomic whose result is unused. Those in a row share one loop over the lanes, which
    /// must be flushed before anything but arithmetic, and before the end of their block.
    void tally(const ir::Inst& inst, const Mask& mask, RegOf reg);
    void flush_tallies();

private:
    struct Ramp {
        Reg first;
        /// An i1: whether it is one in this chunk.
        std::string holds;
        int step = 1;
    };

    /// What clamps and the end of a run leave of a ramp: `start` up to the lane `low`, rising until
    /// `high`, and level after that.
    struct Slope {
        Reg start;
        Reg low;
        Reg high;
        /// Whether it overflowed on the way, and is not that after all.
        std::optional<Reg> wraps = {};
    };

    struct Array {
        std::string origin;
        std::string is_private;
        /// A variable: the highest address of a ramp read in this chunk.
        Reg furthest = {};
        /// Of its ramps, or 0 if it has none.
        int step = 0;
    };

    /// Its offset is `base + shift`.
    struct Tally {
        const ir::Inst* inst;
        ir::Value base;
        std::int64_t shift = 0;
        /// Spilled.
        Reg bases = {};
        Reg amounts = {};
    };

    std::optional<Ramp> ramp_of(ir::Value value, RegOf reg, int depth = 0, bool is_capped = false);
    /// At every stage, as a Slope must.
    bool rises_by_one(ir::Value ramp, RegOf reg) const;
    Reg recompute(ir::Value ramp, RegOf reg);
    Slope slope_of(ir::Value ramp, RegOf reg);
    Reg last_lane();
    void require_at_most(Ramp& ramp, const Reg& highest);
    /// Runs `whole` on the first lane's offset if the ramp holds and every lane is active.
    void as_ramp_or(const std::optional<Ramp>& ramp, const Mask& mask,
                    FunctionRef<void(const Reg&)> whole, FunctionRef<void()> otherwise);
    void for_each_active_lane(const Mask& mask, FunctionRef<void(const std::string&)> visit);

    std::string pointer(const ir::Inst& inst, const Reg& offset);
    Reg load(const ir::Inst& inst, const Reg& offset, bool varying);
    Reg load_ramp(const ir::Inst& read, const Reg& first, int step);
    void look_ahead(const ir::Inst& read, const Reg& first, int step);
    Reg read(const ir::Inst& inst, const Mask& mask, RegOf reg);
    Reg read_slope(const ir::Inst& inst, const Mask& mask, const Slope& slope);
    Reg load_masked(const ir::Inst& inst, std::string_view how, std::string_view suffix,
                    const std::pair<std::string, std::string>& from, const Reg& mask);
    Reg gather(const ir::Inst& inst, const Reg& offsets);
    void write(const ir::Inst& inst, const Mask& mask, RegOf reg);
    void prefault(const ir::Inst& inst, const Reg& offsets);
    bool tallies_add_to_neighbours() const;
    Reg offset_of(const Tally& tally, const std::string& lane);
    void add_to_neighbours();
    Reg update(const ir::Inst& inst, const Mask& mask, RegOf reg);
    Reg update_one(const ir::Inst& inst, const std::vector<Reg>& args, bool is_private);

    Writer& out_;
    const ir::Function& function_;
    std::map<std::uint32_t, Array> arrays_;
    std::map<ir::Value, Reg> ramps_;
    Chunk chunk_;
    std::vector<Tally> tallies_;
    Mask tally_mask_;
};

}  // namespace fw::codegen::llvm
