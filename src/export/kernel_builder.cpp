#include "export/kernel_builder.h"

#include <algorithm>

#include "ir/passes.h"

namespace fw::emit {

using ir::Op;
using ir::Role;
using ir::Term;
using ir::Value;

/// Gives a fused function's parameters their values at one place, as runtime/plan/operands does.
class KernelBuilder::Placer final : public ir::Rewriter {
public:
    Placer(KernelBuilder& kernel, const graph::Fusion& fusion, const ir::Function& part,
           const Place& place, ArrayFinder find)
        : Rewriter(part, kernel.b), kernel_(kernel), fusion_(fusion), place_(place), find_(find) {}

    lower::Components outputs;

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::output) {
            outputs[{inst.ref, inst.imm}] = mapped(inst.args[0]);
        } else if (inst.op == Op::input) {
            const ir::FlagScope plain(out_, {});
            bind(value, out_.convert(fetch(inst.ref, inst.imm), inst.type));
        } else if (is_indexed_access(inst.op)) {
            ir::Values args = mapped(inst.args);
            const Term offset{&out_, args[0]};
            args[0] =
                (offset + kernel_.length(whole_layout(inst.ref).origin).to(offset.type())).value;
            const std::uint32_t array = kernel_.parameter_for(array_of(inst.ref), Access::indexed);
            const Value result = out_.access(inst.op, array, inst.type, args);
            if (inst.op != Op::write) bind(value, result);
        } else {
            Rewriter::visit(value);
        }
    }

    graph::Ref base_of(std::uint32_t i) const {
        return kernel_.graph_.base_of(fusion_.ports[i].array);
    }

    ArrayRef array_of(std::uint32_t i) const {
        ArrayRef array = find_(base_of(i));
        array.element.role = source_.parameters[i].is_output() ? Role::inout : Role::in;
        return array;
    }

    /// Of an indexed array, in numbers, with any row as its last axis.
    SymbolicLayout whole_layout(std::uint32_t i) {
        Lengths shape = shapes_.stored_shape(base_of(i).node);
        const ir::Parameter& array = source_.parameters[i];
        if (array.has_row) shape.push_back(shapes_.constant(array.width));
        return shapes_.layout_of(fusion_.ports[i].array.node, shapes_.dense(shape));
    }

    Term offset_in(const SymbolicLayout& array) {
        const Lengths strides = shapes_.broadcast_strides(array, place_.domain);
        Term offset = kernel_.length(array.origin);
        if (are_same(strides, shapes_.dense(place_.domain).strides)) return offset + place_.flat;
        for (std::size_t axis = 0; axis < strides.size(); ++axis)
            offset = offset + place_.axes[axis] * kernel_.length(strides[axis]);
        return offset;
    }

    /// A length, a stride or the starting offset of an indexed array.
    Term describe_part(const ir::Parameter& part, const graph::Path& path) {
        const ir::Parameter& owner = source_.parameters[*part.of];
        SymbolicLayout array = whole_layout(*part.of);
        const auto outer = std::ssize(array.shape) - owner.whole_axes - (owner.has_row ? 1 : 0);
        if (part.role != Role::offset)
            return kernel_.length(
                (part.role == Role::size ? array.shape : array.strides)[outer + *part.axis]);
        array.origin = shapes_.constant(0);
        for (Lengths* axes : {&array.shape, &array.strides})
            axes->erase(axes->begin() + outer, axes->end());
        return offset_in(shapes_.through(path, array));
    }

    Value fetch(std::uint32_t i, std::uint64_t component) {
        const ir::Parameter& parameter = source_.parameters[i];
        const auto& [array, path] = fusion_.ports[i];
        if (parameter.of) return describe_part(parameter, path).value;
        if (parameter.role == Role::index)
            return offset_in(shapes_.through(path, shapes_.counter(array.node))).value;
        if (parameter.role == Role::size)
            return kernel_.length(shapes_.constant(0).with(shapes_.number(array))).value;
        if (shapes_.is_uniform(array.node))
            return kernel_.passed(shapes_.constant(0).with(shapes_.number(array, component))).value;
        const SymbolicLayout base = shapes_.dense(shapes_.stored_shape(base_of(i).node));
        const Term offset = offset_in(shapes_.through(path, shapes_.layout_of(array.node, base)));
        return kernel_.read(array_of(i), offset, component);
    }

    KernelBuilder& kernel_;
    SymbolicShapes& shapes_ = kernel_.shapes_;
    const graph::Fusion& fusion_;
    const Place& place_;
    ArrayFinder find_;
};

KernelBuilder::KernelBuilder(const graph::Graph& graph, SymbolicShapes& shapes, Term rows,
                             Term columns, bool has_row_parameter)
    : graph_(graph),
      shapes_(shapes),
      has_row_parameter_(has_row_parameter),
      has_one_row_(rows.value == shapes.constant(1).value) {
    add_parameter({"element", Role::index, DType::int32}, Access::dense,
                  shapes.count(std::array{rows, columns}));
    add_parameter({"columns", Role::in, DType::int32}, Access::scalar, columns);
    add_parameter({"row", Role::offset, DType::int32}, Access::scalar, shapes.constant(0));
}

Term KernelBuilder::input(std::uint32_t parameter) {
    return {&b, b.input(parameter, 0, b.parameter(parameter).type)};
}

Term KernelBuilder::row() {
    if (has_one_row_) return element().number(0);
    return has_row_parameter_ ? input(row_parameter) : element() / input(columns_parameter);
}

std::uint32_t KernelBuilder::add_parameter(const ir::Parameter& parameter, Access access,
                                           Term word) {
    bindings_.push_back({parameter.type, access});
    words_.push_back(word.value);
    return b.add_parameter(parameter);
}

Term KernelBuilder::passed(Term value) {
    if (const auto constant = value.builder->known(value.value)) return {&b, b.constant(*constant)};
    // A bool travels as an integer.
    const Term word = value.type() == DType::boolean ? value.to(DType::int32) : value;
    const auto [known, is_new] = parameters_.try_emplace({word.value, Access::scalar});
    if (is_new)
        known->second = add_parameter({"number", Role::in, word.type()}, Access::scalar, word);
    return input(known->second).to(value.type());
}

std::vector<Term> KernelBuilder::unravel(Term flat, std::span<const Term> shape) {
    std::vector<Term> places(shape.size(), flat);
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        places[axis - 1] = places[axis] / length(shape[axis]);
        places[axis] = places[axis] - places[axis - 1] * length(shape[axis]);
    }
    return places;
}

std::uint32_t KernelBuilder::parameter_for(const ArrayRef& array, Access access) {
    const auto [known, is_new] = parameters_.try_emplace({array.number.value, access});
    const ir::Parameter& model = array.element;
    const bool is_indexed = access == Access::indexed;
    if (is_new) {
        known->second = add_parameter({.name = model.name,
                                       .role = model.role,
                                       .type = model.type,
                                       .width = is_indexed ? 1 : model.width,
                                       .is_indexed = is_indexed},
                                      access, array.number);
    }
    return known->second;
}

/// An input is one only while OpenGL ES would have an attribute for it.
bool KernelBuilder::is_stream(const ArrayRef& array, Term offset) {
    constexpr int most_attributes = 16;
    constexpr int widest_attribute = 4;
    if (offset.value != element().value) return false;
    if (array.element.is_output() || parameters_.contains({array.number.value, Access::dense}))
        return true;
    int attributes = array.element.width;
    for (std::size_t i = fixed_parameter_count; i < bindings_.size(); ++i)
        attributes += bindings_[i].access == Access::dense ? b.parameter(i).width : 0;
    return array.element.width <= widest_attribute && attributes <= most_attributes;
}

Value KernelBuilder::read(const ArrayRef& array, Term offset, std::uint64_t component) {
    const DType type = ir::promoted(array.element.type);
    if (is_stream(array, offset))
        return b.input(parameter_for(array, Access::dense), component, type);
    const Term number = offset * array.element.width + static_cast<double>(component);
    return b.access(Op::read, parameter_for(array, Access::indexed), type, {number.value});
}

void KernelBuilder::write(const ArrayRef& array, Term offset, std::uint64_t component,
                          Value value) {
    if (is_stream(array, offset))
        return b.output(parameter_for(array, Access::dense), component, value);
    const Term number = offset * array.element.width + static_cast<double>(component);
    b.access(Op::write, parameter_for(array, Access::indexed), b.type_of(value),
             {number.value, value});
}

lower::Components KernelBuilder::instantiate(const graph::Fusion& fusion, const ir::Function& part,
                                             const Place& place, ArrayFinder find) {
    Placer placer(*this, fusion, part, place, find);
    placer.run();
    return std::move(placer.outputs);
}

Code KernelBuilder::finish(bool is_reproducible) && {
    return {ir::optimize(std::move(b).finish()),
            {.bindings = std::move(bindings_), .is_reproducible = is_reproducible}};
}

}  // namespace fw::emit
