// Which elements of a launch reach which places in a whole array.
#pragma once

#include <bitset>
#include <map>

#include "ir/function.h"

namespace fw::ir {

struct LaunchAxes {
    int rank = 0;
    /// Those with a length of over 1.
    std::bitset<16> are_long = {};

    bool operator==(const LaunchAxes&) const = default;
};

class Places {
public:
    explicit Places(const Function& function);

    /// Whether the elements of such a launch surely reach none of the same places in the array.
    bool are_private(std::uint32_t array, const LaunchAxes& launch) const;

    /// Whether it is the same for every element, and at every trip of every loop.
    bool is_invariant(Value value) const {
        return is_invariant_[value] || function_[value].op == Op::constant;
    }

    /// A read that surely meets another element's write, as in y[i] = y[i - 1]. With no launch,
    /// every axis is taken to be long.
    std::optional<Value> find_neighbours_read(const std::optional<LaunchAxes>& launch) const;

private:
    /// A sum of multiples of values.
    struct Affine {
        std::map<Value, std::int64_t> terms = {};
        std::int64_t constant = 0;

        void add(const Affine& other, std::int64_t factor);
    };

    /// By axis.
    using Subscripts = std::map<int, Affine>;

    struct Access {
        Value value;
        /// No condition on the way to it can keep neighbouring elements apart.
        bool is_reached_together;
    };

    /// The one index in a subscript, and its factor.
    struct Position {
        const Parameter* index;
        std::int64_t factor;
    };

    void survey(const Block& block, bool is_reached_together);
    bool keeps_neighbours_together(Value condition, bool holds, int depth = 0) const;
    /// With `ignores_edges`, a clamp or a wrap at the array's ends is left out.
    Affine affine(Value value, bool ignores_edges, int depth = 0) const;
    Subscripts subscripts(Value access, bool ignores_edges) const;
    const Parameter* supplied(Value value, Role role) const;
    bool is_setting(Value value) const;
    std::optional<Position> position_in(const Affine& subscript,
                                        FunctionRef<bool(Value)> is_fixed) const;
    bool are_neighbours(const Subscripts& read, const Subscripts& written,
                        const std::optional<LaunchAxes>& launch) const;

    const Function& function_;
    ValueMap<bool> varying_;
    ValueMap<bool> is_invariant_;
    std::map<std::uint32_t, std::vector<Access>> accesses_;
};

}  // namespace fw::ir
