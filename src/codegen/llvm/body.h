#pragma once

#include <optional>

#include "codegen/llvm/access_groups.h"
#include "codegen/llvm/indexed.h"
#include "codegen/llvm/loop_meter.h"
#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

/// Writes a function's instructions for a block of lanes in lockstep.
///
/// Where lanes disagree at a branch or a loop, a mask says which are active. Inactive lanes still
/// compute, which is harmless because every pure operation is total, but they store nothing, touch
/// no memory of their own choosing, and fail no check. Code never runs with no lane active.
class BodyWriter {
public:
    /// Local arrays are placed from the pointer `%scratch`.
    BodyWriter(Writer& out, const ir::Function& function, const Variant& variant,
               const ir::ValueMap<bool>& varying);

    /// Inputs must be bound first, and outputs are left to the caller.
    void write(ir::Value value);
    void bind(ir::Value value, Reg reg) { regs_[value] = std::move(reg); }
    Reg reg(ir::Value value) const;

    IndexedArrays arrays;
    AccessGroups groups;
    LoopMeter meter;

private:
    using Regs = std::vector<Reg>;
    using Mask = std::optional<Reg>;  ///< None if every lane is active.

    void write_block(const ir::Block& block);
    void write_branch(const ir::Inst& branch);
    void write_masked_arm(const ir::Inst& branch, int arm, const Regs& results);
    void write_lane_by_lane(const ir::Block& arm, const Regs& results);
    std::optional<CountedExit> exit_for_strips(ir::Value loop) const;
    void write_loop(ir::Value value);
    void write_check(const ir::Inst& check);
    Reg write_load(const ir::Inst& load);
    void write_store(const ir::Inst& store);
    void pace_polynomial(ir::Value step);

    /// The pointers, one for each lane, to the chosen elements of a local.
    std::pair<std::string, std::string> element_pointers(std::uint32_t local, const Reg& index);
    std::string row_pointer(std::uint32_t local, const Reg& index);
    std::string active_i1();

    Regs variables_for(const ir::Values& values);
    void assign(const Regs& variables, std::span<const ir::Value> values, const Mask& only_where);
    void bind_to(const ir::Values& values, const Regs& variables);
    Reg logic(ir::Op op, std::vector<Reg> args);
    Reg within_mask(const Reg& condition);

    Writer& out_;
    const ir::Function& function_;
    const ir::ValueMap<bool>& varying_;
    const ir::ValueMap<int> uses_;
    ir::ValueMap<Reg> regs_;
    /// How far along a polynomial each value is.
    ir::ValueMap<int> steps_;
    ir::ValueMap<bool> is_pinned_;
    std::vector<std::string> locals_;
    Mask mask_;
    bool is_one_lane_ = false;
};

/// The bytes of `%scratch` that a local takes.
std::size_t scratch_bytes(const ir::Local& local, int lanes);

}  // namespace fw::codegen::llvm
