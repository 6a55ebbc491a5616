#pragma once

#include <map>
#include "codegen/llvm/transfer.h"

namespace fw::codegen::llvm {

/// Joins the reads, or the writes, that a lower::Sweep makes at constant distances from each other.
/// Each group is one InterleavedAccess, at its first read or its last write.
///
/// That order is safe, as a sweep stays in bounds, and within a block reads nothing that it wrote.
class AccessGroups {
public:
    using RegOf = FunctionRef<Reg(ir::Value)>;

    /// Reads the cursors, so it belongs before the loop.
    AccessGroups(Writer& out, const ir::Function& function, const Variant& variant,
                 const ir::ValueMap<bool>& varying);

    void start(const Chunk& chunk) { chunk_ = chunk; }
    void bind_offset(ir::Value input, Transfer& offset) { offsets_[input] = &offset; }

    bool has(ir::Value access) const { return members_.contains(access); }
    /// Every lane must be active. Returns a read's value.
    Reg access(ir::Value value, RegOf reg);

private:
    /// A sum of values, each times a constant.
    using Terms = std::map<ir::Value, std::int64_t>;

    struct Group {
        /// The only one of the terms that differs from lane to lane, if one does.
        std::optional<ir::Value> start;
        Terms terms;
        std::optional<int> step;
        /// Of its array, that the code goes along by turns.
        int rows;
        std::int64_t lowest;
        /// From `lowest`.
        std::vector<int> offsets = {};
        std::vector<std::string> vectors = {};
        /// Of its members, those that are yet to be written.
        int waiting = 0;
    };

    struct Member {
        std::size_t group;
        std::size_t place;
    };

    struct Array {
        std::string origin;
        /// An i1, from Cursor::stream.
        std::string streams;
    };

    void find_groups(const ir::Block& block);
    /// Adds `factor` times the value to the terms, and returns the constant that is left over.
    std::int64_t expand(ir::Value value, std::int64_t factor, Terms& terms) const;
    bool counts_trips(ir::Value value) const;
    std::string pointer_to(const Group& group, std::uint32_t array, RegOf reg);
    std::string distance_ahead(const Group& group, int size);
    Records records_of(const Group& group, std::uint32_t array, RegOf reg);

    Writer& out_;
    const ir::Function& function_;
    const Variant& variant_;
    const ir::ValueMap<bool>& varying_;
    std::vector<Group> groups_;
    std::map<ir::Value, Member> members_;
    std::map<std::uint32_t, Array> arrays_;
    std::map<ir::Value, Transfer*> offsets_;
    Chunk chunk_;
};

}  // namespace fw::codegen::llvm
