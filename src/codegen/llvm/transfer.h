#pragma once

#include <optional>
#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

/// The elements that one pass of the kernel's loop handles. All three are LLVM values.
struct Chunk {
    std::string first;
    std::string count;    ///< From 1 to the number of lanes.
    std::string is_part;  ///< An i1: there are fewer elements than lanes.
};

/// Loads one field of a parameter's cursor.
std::string cursor_field(Writer& out, std::size_t parameter, std::size_t offset);

/// Moves one parameter between memory and registers.
///
/// A dense array moves as vectors, and the end of a run under a mask where that is fast. Anything
/// else goes element by element through a buffer on the stack, so the kernel's body is written only
/// once. Spare lanes repeat the last element: they then do nothing that a real one does not.
class Transfer {
public:
    /// Reads the cursor, so it belongs before the loop.
    Transfer(Writer& out, const ir::Parameter& parameter, std::size_t position, Access access);

    Access access() const { return access_; }
    bool is_varying() const { return access_ == Access::dense || access_ == Access::strided; }

    /// Moves the cursor to that row of the run. It belongs at the top of the loop over them.
    void start_row(const std::string& row);

    /// The value of each component. A chunk is needed only if `is_varying`.
    std::vector<Reg> load(const Chunk& chunk);
    void store(const Chunk& chunk, const std::vector<Reg>& components);
    /// Its value in the first lane, if it is an index that goes up by one from lane to lane.
    std::optional<Reg> ramp_start(const Chunk& chunk);

private:
    /// Vectors of up to four components are worth taking apart by shuffles.
    bool moves_as_vectors() const { return access_ == Access::dense && parameter_.width <= 4; }

    Reg load_index(const Chunk& chunk);
    /// Elements with several components are shuffled one register at a time.
    int piece_length() const;
    std::string piece_at(const std::string& pointer, std::size_t number);
    std::string mask_of_piece(const Chunk& chunk, std::size_t number);
    /// Returns the pieces of memory, in order.
    std::vector<std::string> load_pieces(const Chunk& chunk);
    std::string load_masked(const Chunk& chunk, std::size_t number);
    void store_masked(const Chunk& chunk, std::size_t number, const std::string& piece);
    std::vector<std::string> take_apart(const std::vector<std::string>& memory);
    void store_interleaved(const Chunk& chunk, const std::vector<std::string>& components);
    void copy_elements(const Chunk& chunk, bool inward);
    std::string address(const std::string& element, const std::string& component);
    std::string buffer_row(int component);

    Reg widen(const std::string& stored, bool varying) {
        return out_.to_carrier(stored, parameter_.type, varying);
    }

    Writer& out_;
    const ir::Parameter& parameter_;
    Access access_;
    std::string element_;
    std::string at_;
    std::string row_stride_;
    std::string stride_;
    std::string component_stride_;
    std::string stream_;
    std::string buffer_;
};

}  // namespace fw::codegen::llvm
