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
};

/// Hands its operand to the caller. If the parameter is indexed, the operand is the Map that writes
/// it.
struct Output {
    std::uint32_t parameter;
};

using Operation = std::variant<Argument, Position, Map, View, Reduce, Output>;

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

    const Node& operator[](Id id) const { return nodes[id]; }
    const ir::Parameter& operator[](Ref ref) const { return nodes[ref.node].results[ref.result]; }
    Id size() const { return static_cast<Id>(nodes.size()); }

    /// The node that writes an output.
    Id output_of(std::uint32_t parameter) const;
    /// What is left of an array once its views are taken off.
    Ref base_of(Ref ref) const;

    /// The operands, and all that those among them which are Maps are computed from, in order.
    std::vector<Id> sources_of(std::span<const Ref> operands) const;

    /// Whether each element of the launch is computed from that element of the inputs alone.
    bool is_elementwise() const;
    /// Whether any of its functions passes the test.
    bool any_body(bool (*test)(const ir::Function&)) const;
};

/// A listing, for tests and for keys.
std::string to_text(const Graph& graph);

}  // namespace fw::graph
