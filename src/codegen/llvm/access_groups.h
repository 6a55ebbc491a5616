#pragma once

#include <map>
#include "codegen/llvm/interleaved.h"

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
    /// Gives an offset's value in the first lane, and its stride. Both are i64.
    void bind_offset(ir::Value input, std::string first, std::string stride) {
        offsets_[input] = {std::move(first), std::move(stride)};
    }

    bool has(ir::Value access) const { return members_.contains(access); }
    /// Every lane must be active. Returns a read's value.
    Reg access(ir::Value value, RegOf reg);

private:
    /// A sum of values, each times a constant.
    using Terms = std::map<ir::Value, std::int64_t>;

    struct Group {
        /// The only one of the terms that differs from lane to lane.
        ir::Value start;
        Terms terms;
        std::optional<int> step;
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

    struct Offset {
        std::string first;
        std::string stride;
    };

    void find_groups(const ir::Block& block);
    /// Adds `factor` times the value to the terms, and returns the constant that is left over.
    std::int64_t expand(ir::Value value, std::int64_t factor, Terms& terms) const;
    std::optional<ir::Value> start_among(const Terms& terms, std::uint32_t array) const;
    Records records_of(const Group& group, std::uint32_t array, RegOf reg);

    Writer& out_;
    const ir::Function& function_;
    const Variant& variant_;
    const ir::ValueMap<bool>& varying_;
    std::vector<Group> groups_;
    std::map<ir::Value, Member> members_;
    std::map<std::uint32_t, std::string> origins_;
    std::map<ir::Value, Offset> offsets_;
    Chunk chunk_;
};

}  // namespace fw::codegen::llvm
