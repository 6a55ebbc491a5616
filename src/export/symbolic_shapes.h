#pragma once

#include <map>

#include "export/signature.h"
#include "ir/term.h"

namespace fw::emit {

/// Each is an int64 that the host computes from a call's arguments. The builder shares equal
/// values, so two that are the same value are equal in every call.
using Lengths = std::vector<ir::Term>;

bool are_same(const Lengths& a, const Lengths& b);

/// A Layout of such lengths, in elements.
struct SymbolicLayout {
    ir::Term origin;
    Lengths shape;
    Lengths strides;
};

/// graph::Shapes, for lengths that are known only at run time. What would throw there is a check
/// in the host's function here.
class SymbolicShapes {
public:
    /// The builder has a parameter for each argument.
    SymbolicShapes(const Signature& signature, ir::Builder& host);

    const Lengths& operator[](graph::Id id);
    /// What a reduction goes through, or a Position counts.
    Lengths domain(graph::Id id);
    /// Of the array that holds a node: with the axes that are indexed, but without any row.
    Lengths stored_shape(graph::Id id);

    /// A uniform, a size, or a Map of those.
    ir::Value number(graph::Ref ref, std::uint64_t component = 0);
    bool is_uniform(graph::Id id) const;

    ir::Term constant(std::int64_t value) const;
    /// With a check that an int32 holds it.
    ir::Term count(std::span<const ir::Term> shape);
    SymbolicLayout dense(const Lengths& shape) const;
    /// An array as it is seen through some Views, the last to be applied first.
    SymbolicLayout through(std::span<const graph::Id> views, SymbolicLayout array);
    /// Of a node that may be a View.
    SymbolicLayout layout_of(graph::Id id, const SymbolicLayout& base);
    /// Its strides, with zeros where it is repeated to fill the shape.
    Lengths broadcast_strides(const SymbolicLayout& array, const Lengths& shape) const;
    /// Its offsets are the values of an index.
    SymbolicLayout counter(graph::Id position);

    /// As in "max(n - 1, 0)", unless it is too long to help.
    std::optional<std::string> text_of(ir::Value length, int depth = 0) const;

private:
    /// As graph::Window.
    struct Window {
        struct Line {
            ir::Term first;
            ir::Term step;
            int axis;
        };
        std::vector<Line> lines;
        Lengths shape;
    };

    const Argument& argument_for(graph::Id id) const;
    ir::Term length_of(const Dimension& dimension);
    Lengths lengths_of(const std::vector<Dimension>& shape);
    const Lengths& launch();
    Lengths infer(graph::Id id);
    Lengths reduced(graph::Id id);
    void broadcast_into(Lengths& shape, const Lengths& other, const graph::Node& node);
    void require_possible(ir::Term a, ir::Term b, const graph::Node& node) const;
    Window window_of(graph::Id id);
    void take_subscripts(graph::Id id, Window& window);
    ir::Term take_slice(const std::array<std::optional<ir::Term>, 3>& bounds, ir::Term length,
                        Window::Line& line, const graph::Node& node);

    const Signature& signature_;
    const graph::Graph& graph_ = signature_.graph();
    const graph::Shapes& sample_ = signature_.sample();
    ir::Builder& host_;
    std::map<graph::Id, Lengths> shapes_;
    std::map<graph::Id, Window> windows_;
    std::map<graph::Ref, ir::Value> numbers_;
    std::optional<Lengths> launch_;
    /// The values of the arguments that are lengths.
    std::map<ir::Value, std::string> names_;
};

}  // namespace fw::emit
