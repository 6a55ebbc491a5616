#pragma once

#include "codegen/source/emitter.h"

namespace fw::codegen::source {

/// Writes C with GCC's vector extensions, in which each lane is an element. Values that are the
/// same in all lanes stay scalars, and where lanes part ways, a mask tells which are active. No
/// code runs unless some lane is. The function must not scatter, unless nothing in it varies.
class VectorEmitter final : public Emitter {
public:
    VectorEmitter(const ir::Function& function, const std::vector<bool>& varying_parameters);

    bool varies(ir::Value value) const { return has_lanes_ && varying_[value]; }
    /// The value in every lane, even if it does not vary.
    std::string vector(ir::Value value) const;
    /// The elements of an array at the access's offsets, for the lanes that are active.
    std::string gather(DType stored, std::string_view array, const std::string& offsets) const;

    /// As in the names of the prelude's types and functions: "f32" for `f32v` and `fw_load_f32`.
    static std::string suffix_of(DType type);

private:
    void statement(ir::Value value, const ir::Inst* loop, Component component) override;
    std::string type_of(ir::Value value) const override;
    std::string assigned(ir::Value value, ir::Value variable) const override;
    std::string length_of(const ir::Local& local) const override;

    void masked_branch(ir::Value value, Component component);
    void masked_loop(ir::Value value, Component component);
    void masked_exit(const ir::Inst& inst, const ir::Inst& loop);
    void assign_where(const std::string& mask, const ir::Values& variables,
                      const ir::Value* values);
    /// Those of the active lanes in which the mask holds.
    std::string active_and(const std::string& mask) const;
    std::string local_offsets(const ir::Inst& access) const;
    std::string local_load(const ir::Inst& load) const;
    std::string vector_expression(const ir::Inst& inst) const;
    std::string vector_arithmetic(const ir::Inst& inst) const;

    const bool has_lanes_;
    const ir::ValueMap<bool> varying_;
    /// Empty while all lanes are.
    std::string active_;
    bool is_in_masked_loop_ = false;
};

}  // namespace fw::codegen::source
