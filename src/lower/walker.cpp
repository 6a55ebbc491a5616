#include "lower/walker.h"

#include <algorithm>

namespace fw::lower {
namespace {

using ir::Op;
using ir::Role;
using ir::Term;
using ir::Type;
using ir::Value;
using Kind = Sweep::Source::Kind;

}  // namespace

void Instance::visit(Value value) {
    const ir::Inst& inst = source_[value];
    if (supplied && supplied->first == value) return bind(value, input_(supplied->second));
    if (inst.op == Op::input) return bind(value, input_({inst.ref, inst.imm}));
    if (inst.op != Op::output) return Rewriter::visit(value);
    outputs[{inst.ref, inst.imm}] = mapped(inst.args[0]);
}

Walker::Walker(const ir::Function& function, const Sweep& sweep)
    : function_(function), sweep_(sweep), b_(function.parameters) {
    assign_roles();
    const auto add = [&](const char* name, Role role, Type type) {
        return term(b_.input(b_.add_parameter({name, role, type}), 0, type));
    };
    const Term lane = add("lane", Role::offset, Type::int32);
    const Term remaining = add("remaining", Role::offset, sweep.length_type);
    const Term stretch = add("stretch", Role::stride, sweep.length_type);
    if (sweep.lanes > 1) lane_ = lane;
    count_ = (sweep.is_even ? stretch : apply(Op::min, remaining, stretch)).to(Type::int32);
    for (const auto [places, overlaps] : sweep.block) {
        const Term left = add("left", Role::offset, Type::int32);
        shifts_.push_back(overlaps ? apply(Op::min, left - places, zero_) : zero_);
        copies_ *= places;
    }
}

void Walker::assign_roles() {
    std::vector<std::uint32_t> written = sweep_.results;
    for (const Sweep::Phase& phase : sweep_.phases)
        written.insert(written.end(), phase.outputs.begin(), phase.outputs.end());
    for (std::uint32_t i = 0; i < sweep_.sources.size(); ++i) {
        ir::Parameter& parameter = b_.parameter(i);
        const bool is_written = std::ranges::count(written, i) > 0;
        if (is_written && parameter.role == Role::in) parameter.role = Role::out;
        if (parameter.is_output() && !is_written && !parameter.is_indexed)
            parameter.role = Role::in;
        if (sweep_.sources[i].kind == Kind::array) parameter.is_indexed = true;
        if (sweep_.sources[i].kind != Kind::counter) continue;
        parameter.role = Role::offset;
        parameter.type = sweep_.sources[i].position_type;
    }
}

Term Walker::position(Component component, Distance step) {
    const std::uint32_t i = component.first;
    const Type type = sweep_.sources[i].position_type;
    const auto supplied = [&](Role role, int axis) {
        return term(b_.supplied({.name = function_.parameters[i].name,
                                 .role = role,
                                 .type = type,
                                 .axis = axis,
                                 .of = i}));
    };
    const bool is_array = sweep_.sources[i].kind == Kind::array;
    Term start = is_array ? supplied(Role::offset, 0) : term(b_.input(i, 0, type));
    // The masks change nothing, but show the compiler the alignment.
    if (sweep_.sources[i].is_aligned && step.is_aligned)
        return ((start + step.shared.to(type)) & -sweep_.neighbours) | step.neighbour;
    if (is_array) start = start & -sweep_.sources[i].alignment;
    const Term stride = supplied(Role::stride, walk_axis);
    Term place = start + step.shared.to(type) * stride + step.neighbour * stride;
    for (int axis = static_cast<int>(shifts_.size()), rest = step.copy; axis-- > 0;) {
        const Term across = supplied(Role::stride, first_block_axis + axis);
        place = place + shifts_[axis].to(type) * across + rest % sweep_.block[axis].places * across;
        rest /= sweep_.block[axis].places;
    }
    if (component.second == 0) return place;
    return place + static_cast<double>(component.second) * supplied(Role::stride, component_axis);
}

Value Walker::fetch(Component component, Distance step) {
    const std::uint32_t i = component.first;
    const Type type = ir::promoted(function_.parameters[i].type);
    switch (sweep_.sources[i].kind) {
        case Kind::array: return b_.access(Op::read, i, type, {position(component, step).value});
        case Kind::counter: return position(component, step).to(type).value;
        default: return b_.input(i, component.second, type);
    }
}

void Walker::store(Component component, Distance step, Value value) {
    const std::uint32_t i = component.first;
    if (sweep_.sources[i].kind == Kind::fixed) return b_.output(i, component.second, value);
    b_.access(Op::write, i, b_.type_of(value), {position(component, step).value, value});
}

void Walker::store(const Components& components, Distance step) {
    for (const auto& [component, value] : components) store(component, step, value);
}

}  // namespace fw::lower
