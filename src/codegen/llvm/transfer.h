#pragma once

#include "codegen/llvm/interleaved.h"

namespace fw::codegen::llvm {

/// Loads one field of a parameter's cursor.
std::string cursor_field(Writer& out, std::size_t parameter, std::size_t offset);

/// Moves one parameter between memory and registers.
///
/// An array with a known step is an InterleavedAccess. Any other goes element by element through a
/// buffer on the stack, which is far less code.
class Transfer {
public:
    /// Reads the cursor, so it belongs before the loop.
    Transfer(Writer& out, const ir::Parameter& parameter, std::size_t position,
             const Binding& binding);

    Access access() const { return access_; }
    bool is_varying() const { return access_ == Access::dense || access_ == Access::strided; }
    /// How far it moves from lane to lane, and from run to run. Both are i64.
    const std::string& stride() const { return stride_; }
    const std::string& row_stride() const { return row_stride_; }

    /// Moves the cursor to that row of the run. It belongs at the top of the loop over them.
    void start_row(const std::string& row);

    /// Whether it moves as a field, and not by the next two.
    bool has_step() const { return step_ && !parameter_.is_counter() && out_.layout.lanes > 1; }

    /// The value of each component. A chunk is needed only if `is_varying`.
    std::vector<Reg> load(const Chunk& chunk);
    void store(const Chunk& chunk, const std::vector<Reg>& components);

    /// The same for arrays that are all in one record, or for one alone.
    using Fields = std::span<Transfer* const>;
    static std::vector<std::vector<Reg>> load(const Chunk& chunk, Fields fields);
    static void store(const Chunk& chunk, Fields fields, std::span<const std::vector<Reg>> values);

    /// An i64: a counter's value in the first lane.
    std::string first_position(const Chunk& chunk);
    /// The same in its own type, if it goes up by one from lane to lane.
    std::optional<Reg> ramp_start(const Chunk& chunk);

private:
    Reg load_index(const Chunk& chunk);
    static Records records_of(const Chunk& chunk, Fields fields);
    std::size_t place_in(const Records& records, Fields fields, int component) const;
    std::string recast(const std::string& vector, const std::string& from, const std::string& to);
    void copy_elements(const Chunk& chunk, const std::string& buffer, bool inward);
    std::string address(const std::string& element, const std::string& component);
    std::string new_buffer();
    std::string row_of(const std::string& buffer, int component);

    Reg widen(const std::string& stored, bool varying) {
        return out_.to_carrier(stored, parameter_.type, varying);
    }

    Writer& out_;
    const ir::Parameter& parameter_;
    Access access_;
    std::optional<int> step_;
    /// In its record.
    int offset_;
    std::string element_;
    std::string at_;
    std::string row_stride_;
    std::string stride_;
    std::string component_stride_;
    std::string stream_;
};

}  // namespace fw::codegen::llvm
