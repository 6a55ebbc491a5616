#pragma once

#include <map>

#include "ir/term.h"

namespace fw::lower {

/// Local arrays, as slots that each hold a few values.
class Shelf {
public:
    /// A barrier must part one member's `put` on the team's shelf from another's `get`.
    enum class Owner : std::uint8_t { member, team };

    Shelf(ir::Builder& builder, int slots, Owner owner)
        : b_(builder), slots_(slots), owner_(owner) {}

    void put(ir::Term slot, const ir::Values& values);
    /// They have the types of the `models`.
    ir::Values get(ir::Term slot, const ir::Values& models);

private:
    std::uint32_t array_for(std::size_t place, ir::Type type);

    ir::Builder& b_;
    const std::uint32_t slots_;
    const Owner owner_;
    /// By place in a slot, and by type.
    std::map<std::pair<std::size_t, ir::Type>, std::uint32_t> arrays_;
};

}  // namespace fw::lower
