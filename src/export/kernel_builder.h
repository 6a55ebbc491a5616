#pragma once

#include "export/program.h"
#include "export/symbolic_shapes.h"
#include "graph/fusion.h"
#include "lower/walker.h"

namespace fw::emit {

/// An array of the program, as one launch sees it.
struct ArrayRef {
    /// Which, as a value of the host's function.
    ir::Term number;
    /// Its name, type and width.
    ir::Parameter element;
};

/// Where an element is in a stage's domain.
struct Place {
    Lengths domain;
    /// These are values of the kernel: its place on each axis, and in C order.
    std::vector<ir::Term> axes;
    ir::Term flat;
};

/// Builds one of a Program's kernels, with all its address arithmetic, and gathers its words.
class KernelBuilder {
public:
    using ArrayFinder = FunctionRef<ArrayRef(graph::Ref)>;

    /// `rows` and `columns` are values of the host's function.
    KernelBuilder(const graph::Graph& graph, SymbolicShapes& shapes, ir::Term rows,
                  ir::Term columns, bool has_row_parameter);

    ir::Builder b;
    ir::Term element() { return input(element_parameter); }
    ir::Term row();
    ir::Term column() { return element() - row() * input(columns_parameter); }

    /// A value of the host's function, in the kernel.
    ir::Term passed(ir::Term value);
    /// The same, as an int32.
    ir::Term length(ir::Term value) { return passed(value.to(DType::int32)); }
    /// The place on each axis of the one that is `flat` in C order.
    std::vector<ir::Term> unravel(ir::Term flat, std::span<const ir::Term> shape);

    /// The offset counts elements, and not their components.
    ir::Value read(const ArrayRef& array, ir::Term offset, std::uint64_t component);
    void write(const ArrayRef& array, ir::Term offset, std::uint64_t component, ir::Value value);

    /// Builds a part of a stage's function for the element at a place, and returns its outputs.
    lower::Components instantiate(const graph::Fusion& fusion, const ir::Function& part,
                                  const Place& place, ArrayFinder find);

    /// A word for each parameter.
    const ir::Values& words() const { return words_; }
    Code finish(bool is_reproducible) &&;

private:
    class Placer;

    ir::Term input(std::uint32_t parameter);
    std::uint32_t add_parameter(const ir::Parameter& parameter, Access access, ir::Term word);
    std::uint32_t parameter_for(const ArrayRef& array, Access access);
    bool is_stream(const ArrayRef& array, ir::Term offset);

    const graph::Graph& graph_;
    SymbolicShapes& shapes_;
    const bool has_row_parameter_;
    const bool has_one_row_;
    std::vector<Binding> bindings_;
    ir::Values words_;
    std::map<std::pair<ir::Value, Access>, std::uint32_t> parameters_;
};

}  // namespace fw::emit
