// A kernel as operations on whole arrays. It holds no length, address or device.
#pragma once

#include <array>
#include <span>
#include <variant>

#include "graph/combiner.h"

namespace fw::graph {

/// An index into Graph::nodes.
using Id = std::uint32_t;

/// One of the arrays that a node gives. They all have the node's shape.
struct Ref {
    Id node;
    std::uint32_t result = 0;

    auto operator<=>(const Ref&) const = default;
};

/// Negative from the end. None for all of them.
using AxisList = std::optional<std::vector<int>>;

/// What the caller passes for the parameter of the node's own number.
struct Argument {};

/// Each element's number along some axes, or how many there are, as its result's role says.
/// They are the axes of its operand, or if it has none, of the launch.
struct Position {
    AxisList axes;
};

/// A function of the elements of its operands, which broadcast.
struct Map {
    /// Arithmetic among plain numbers is in 64 bits. The host does it, so that it costs a device
    /// nothing and needs no type that the device lacks.
    enum class Host : std::uint8_t { never, once, each_element };

    /// Its parameters are the operands that it reads, then the results, and then the lengths,
    /// strides and offsets of the operands that it indexes.
    ir::Function body;
    /// The operands after this many only lend their shapes.
    std::size_t reads = 0;
    /// It has the launch's shape, whatever its operands have.
    bool spans_launch = false;
    Host host = Host::never;
};

/// One item between square brackets.
struct Subscript {
    enum class Kind : std::uint8_t { slice, index, new_axis, ellipsis };

    Kind kind;
    /// Of a slice: its start, stop and step.
    std::array<bool, 3> has_bound = {};

    auto operator<=>(const Subscript&) const = default;
};

/// The elements of its first operand, in another arrangement.
struct View {
    enum class Kind : std::uint8_t {
        transpose,
        /// The further operands are the bounds and indices, which are plain numbers.
        subscript,
        /// The same, but the indices are arrays. Their axes move to the end, for a Map to index,
        /// and are no part of the node's shape.
        table,
        /// Lines up an array of indices with its table, the second operand.
        index,
        /// Line up the two factors of a product, so that a sum along the last axis gives it. The
        /// second operand is the other factor.
        left_factor,
        right_factor,
        /// Lines up a mask with the first axes of the second operand.
        mask,
        /// What a Select has kept. The second operand is the Measure of its Count.
        kept,
        /// One number, as many times as the second operand says: a bound, or a Measure.
        repeat,
        /// All of a stored array, in C order.
        flat,
        /// The same array, which must have one axis.
        vector,
    };

    Kind kind;
    std::vector<Subscript> subscripts = {};

    auto operator<=>(const View&) const = default;
};

/// Combines its operands' elements along some axes, and gives a result for each part of an item.
struct Reduce {
    /// Whether it is the matrix product of two further operands. An exact one may take several
    /// sums.
    enum class Product : std::uint8_t { no, exact, of_floats };

    Combiner combiner;
    AxisList axes = std::nullopt;
    bool keeps_axes = false;
    Product product = Product::no;
    /// As an instruction's.
    std::uint32_t origin = 0;
    /// Otherwise only a sum or a product may be of nothing.
    bool may_be_empty = false;
};

/// The totals so far of its operands' elements, which are the parts of an item.
struct Scan {
    Combiner combiner;
    /// One axis. With none it goes through all in C order, and is flat.
    AxisList axes = std::nullopt;
    std::uint32_t origin = 0;
};

/// Its operand's elements, or else their places, in a stable order with NaN last.
struct Sort {
    /// Several are sorted as one, in C order.
    AxisList axes = std::nullopt;
    bool gives_places = false;
    /// The sorted axis comes first, before what a reduction would leave. Otherwise it is where it
    /// was.
    bool leads = false;
    bool keeps_axes = false;

    auto operator<=>(const Sort&) const = default;
};

/// Packs, in order, those elements of its second operand for which the first is 1 and not 0. That
/// is a `mask` View, and its axes become one. There is room for all, and the rest is unset.
struct Select {
    auto operator<=>(const Select&) const = default;
};

/// How many elements its operand, a Select, has kept.
struct Count {
    auto operator<=>(const Count&) const = default;
};

/// Hands the host an integer that a later shape depends on. See rounds.h.
struct Measure {
    auto operator<=>(const Measure&) const = default;
};

/// For each place of its third operand, which has one axis, the sum of those elements of the second
/// for which the first is that place. They are added in any order, and the rest are dropped.
struct Scatter {};

/// Hands its operand to the caller. If the parameter is indexed, the operand is the Map that writes
/// it.
struct Output {
    std::uint32_t parameter;
};

using Operation = std::variant<Argument, Position, Map, View, Reduce, Scan, Sort, Select, Count,
                               Measure, Scatter, Output>;

struct Node {
    /// As the user wrote it, for errors. Empty for a value that is only shared.
    std::string name;
    Operation operation;
    std::vector<Ref> operands = {};
    /// The name, type and width of each.
    std::vector<ir::Parameter> results = {};

    template <class T>
    const T* as() const {
        return std::get_if<T>(&operation);
    }

    bool is_on_host(Map::Host how) const { return as<Map>() != nullptr && as<Map>()->host == how; }
    bool is_product() const {
        return as<Reduce>() != nullptr && as<Reduce>()->product != Reduce::Product::no;
    }
    bool spans_launch() const { return as<Map>() != nullptr && as<Map>()->spans_launch; }
    /// Whether its elements do not line up with those of its operands, even after a reduction.
    bool rearranges() const { return as<View>() != nullptr || is_product(); }

    /// Whether an element of it needs many of its operands', so that it is never computed again.
    bool is_collective() const {
        return combiner() != nullptr || as<Sort>() != nullptr || as<Count>() != nullptr ||
               as<Scatter>() != nullptr || as<Select>() != nullptr;
    }
    /// Whether it goes through its operands in order, with a total so far.
    bool is_ordered() const {
        return as<Scan>() != nullptr || as<Select>() != nullptr ||
               (as<Reduce>() != nullptr && combiner()->is_ordered());
    }
    /// Of a Reduce or a Scan.
    const Combiner* combiner() const;
    /// Null if it is not along any.
    const AxisList* axes() const;

    /// The operands whose values it needs.
    std::span<const Ref> reads() const;
    /// Whether it reaches that one of them by offset.
    bool indexes(std::size_t operand) const;
};

struct Graph {
    /// The inputs, and then the outputs.
    std::vector<ir::Parameter> parameters;
    /// Each comes after its operands, and the parameters' Arguments come first.
    std::vector<Node> nodes;
    /// It is a round of a call, and is given the shape of the whole call's launch.
    bool is_round = false;

    const Node& operator[](Id id) const { return nodes[id]; }
    const ir::Parameter& operator[](Ref ref) const { return nodes[ref.node].results[ref.result]; }
    Id size() const { return static_cast<Id>(nodes.size()); }

    /// The node that writes an output.
    Id output_of(std::uint32_t parameter) const;
    /// What is left of an array once its views are taken off.
    Ref base_of(Ref ref) const;

    /// Of a Select, before it is lined up.
    Ref mask_of(Id select) const { return nodes[nodes[select].operands[0].node].operands[0]; }

    /// The operands, and all that those among them which are Maps are computed from, in order.
    std::vector<Id> sources_of(std::span<const Ref> operands) const;

    /// The Measures, in order.
    std::vector<Id> measures() const;
    /// Whether each element of the launch is computed from that element of the inputs alone.
    bool is_elementwise() const;
    /// Whether any of its functions passes the test.
    bool any_body(bool (*test)(const ir::Function&)) const;
};

constexpr Id no_place = UINT32_MAX;

/// Keeps the Arguments and what the Outputs need, with each node after its operands. Returns where
/// each node has gone, or `no_place`.
std::vector<Id> put_in_order(Graph& graph);

/// A listing, for tests and for keys.
std::string to_text(const Graph& graph);

}  // namespace fw::graph
