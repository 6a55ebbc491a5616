#include "runtime/steps.h"

#include <map>

#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "runtime/operands.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

using ir::Op;
using ir::Role;
using ir::Value;

struct WholeCall {
    const ir::Function& function;
    const LaunchShape& shape;
    const Slots& slots;
    /// For each term that has one so far.
    std::map<std::uint32_t, int> step_of = {};
};

/// Totals become inputs, sizes become constants, and indices count from the block's first place.
class StepWriter final : public ir::Rewriter {
public:
    StepWriter(const WholeCall& whole, const ir::Function& slice, ir::Builder& out,
               std::span<const std::uint32_t> targets, StepPlan& plan)
        : Rewriter(slice, out),
          whole_(whole),
          all_(slice.parameters),
          target_(targets.back()),
          plan_(plan) {
        const ir::Parameter& last = all_[target_];
        plan.shape = whole.shape.of(target_);
        const std::vector<bool> used = used_parameters(slice);
        if (last.role == Role::term) add_reduction(last);
        for (std::uint32_t i = 0; i < all_.size(); ++i) {
            const bool is_described = std::ranges::any_of(all_, [&](const ir::Parameter& other) {
                return other.of == i && used[&other - all_.data()];
            });
            const bool is_target = std::ranges::count(targets, i) > 0;
            if (used[i] || is_described || is_target) add(i, is_target);
        }
        if (finds_place()) extreme_total_ = add_total(*last.of, plan.shape.size());
        for (int axis = 0; axis < plan.shape.size(); ++axis)
            firsts_.push_back(out_.add_parameter(
                {.name = fmt::format("first place {}", axis), .type = counting_type()}));
    }

    void write() {
        run();
        const ir::Parameter& term = all_[target_];
        for (int c = 0; term.role == Role::term && c < term.width; ++c)
            out_.output(result_, c, out_.input(ir::total_of(places_.at(target_)), c, term.type));
    }

private:
    bool finds_place() const { return all_[target_].reduction.kind == ir::Reduction::Kind::place; }
    DType counting_type() const {
        return count_elements(plan_.shape.all()) > INT32_MAX ? DType::int64 : DType::int32;
    }
    bool is_position(const ir::Parameter& parameter) const {
        return (parameter.role == Role::index || parameter.role == Role::size) &&
               (!parameter.of || all_[*parameter.of].role == Role::term);
    }

    void add_reduction(ir::Parameter term) {
        using enum ir::Reduction::Kind;
        const AxisSet reduced = reduced_axes(term, plan_.shape);
        for (int axis = 0; axis < plan_.shape.size(); ++axis) {
            if (reduced[axis]) plan_.axes.push_back(axis);
        }
        // The first place that has the extreme is the least such place.
        term.reduction = {finds_place() ? min : term.reduction.kind, plan_.axes, true};
        term.of.reset();
        term.shaped_by.reset();
        plan_.combine =
            term.reduction.kind == sum
                ? Step::Combine::sum
                : (term.reduction.kind == min ? Step::Combine::min : Step::Combine::max);
        const std::uint32_t added = places_[target_] = out_.add_term(term);
        term.role = Role::out;
        term.shaped_by = {ir::total_of(added)};
        result_ = out_.add_parameter(term);
        plan_.outputs.push_back({-1, term.type, term.has_row ? term.width : 0});
    }

    std::uint32_t add_total(std::uint32_t term, int rank) {
        const ir::Parameter& model = all_[term];
        plan_.inputs.push_back({true, whole_.step_of.at(term), rank});
        return out_.add_parameter({.name = model.name,
                                   .type = model.type,
                                   .width = model.width,
                                   .has_row = model.has_row});
    }

    void add(std::uint32_t i, bool is_target) {
        ir::Parameter parameter = all_[i];
        if (parameter.role == Role::term || is_position(parameter)) return;
        if (parameter.role == Role::total) {
            places_[i] = add_total(i - 1, whole_.shape.of(i).size());
            return;
        }
        if (parameter.role == Role::inout && !is_target && !parameter.is_indexed)
            parameter.role = Role::in;
        const Argument* given = parameter.is_input() ? whole_.slots[i] : nullptr;
        if (given != nullptr)
            plan_.inputs.push_back({false, static_cast<int>(i),
                                    given->number || parameter.whole_axes > 0
                                        ? 0
                                        : outer_rank(parameter, given->array)});
        if (parameter.is_output())
            plan_.outputs.push_back({is_target ? parameter.output_number : -1,
                                     given != nullptr
                                         ? given->array.type
                                         : parameter.stands_for.value_or(parameter.type),
                                     parameter.has_row ? parameter.width : 0});
        if (parameter.of) parameter.of = places_.at(*parameter.of);
        parameter.shaped_by.reset();
        places_[i] = out_.add_parameter(parameter);
    }

    Value position(std::uint32_t i, DType type) {
        // It is worked out as for a launch of the whole.
        Operand operand;
        Binding binding;
        describe(all_, i, {}, whole_.shape, plan_.shape.size(), operand, binding);
        if (all_[i].role == Role::size)
            return out_.convert(out_.constant(Scalar::of(operand.origin)), type);
        const DType counting = counting_type();
        const auto number = [&](std::int64_t value) {
            return ir::Term{&out_, out_.constant(Scalar::of(value))}.to(counting);
        };
        ir::Term index = number(0);
        for (int axis = 0; axis < plan_.shape.size(); ++axis) {
            if (operand.strides[axis] == 0) continue;
            const ir::Term in_block{
                &out_, out_.supplied(
                           {.name = "index", .role = Role::index, .type = counting, .axis = axis})};
            index = index + (in_block + in_block.with(out_.input(firsts_[axis], 0, counting))) *
                                number(operand.strides[axis]);
        }
        return index.to(type).value;
    }

    void write_output(const ir::Inst& inst) {
        Value value = mapped(inst.args[0]);
        if (finds_place() && inst.ref != target_) {
            const DType type = out_.type_of(value);
            is_extreme_ = out_.apply(
                Op::bit_or, {out_.apply(Op::eq, {value, out_.input(extreme_total_, 0, type)}),
                             out_.apply(Op::ne, {value, value})});
            return;
        }
        if (finds_place())
            value = out_.select(
                is_extreme_, value,
                out_.constant(ir::identity_of(ir::Reduction::Kind::min, out_.type_of(value))));
        out_.output(places_.at(inst.ref), inst.imm, value);
    }

    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::output) return write_output(inst);
        if (inst.op == Op::input)
            return bind(value, is_position(all_[inst.ref])
                                   ? position(inst.ref, inst.type)
                                   : out_.input(places_.at(inst.ref), inst.imm, inst.type));
        if (is_indexed_access(inst.op))
            return bind(value,
                        out_.access(inst.op, places_.at(inst.ref), inst.type, mapped(inst.args)));
        Rewriter::visit(value);
    }

    const WholeCall& whole_;
    Parameters all_;
    std::uint32_t target_;
    StepPlan& plan_;
    /// Of the call's parameters, among the step's.
    std::map<std::uint32_t, std::uint32_t> places_;
    std::vector<std::uint32_t> firsts_;
    std::uint32_t result_ = 0;
    std::uint32_t extreme_total_ = 0;
    Value is_extreme_{};
};

StepPlan plan_step(const WholeCall& whole, std::span<const std::uint32_t> targets) {
    const ir::Function part = slice(whole.function, targets, true);
    StepPlan plan;
    ir::Builder out;
    StepWriter(whole, part, out, targets, plan).write();
    plan.function = std::move(out).finish();
    return plan;
}

}  // namespace

std::vector<StepPlan> plan_steps(const ir::Function& function, const LaunchShape& shape,
                                 const Slots& slots) {
    if (shape.was_flat)
        fail(ErrorKind::argument,
             "a flat array cannot be read as rows block by block; give it a last axis of the row's "
             "length");
    WholeCall whole{function, shape, slots};
    std::vector<StepPlan> steps;
    std::map<Shape, std::vector<std::uint32_t>> outputs_by_shape;
    for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
        const ir::Parameter& parameter = function.parameters[i];
        if (parameter.is_output() && parameter.whole_axes > 0)
            fail(ErrorKind::argument,
                 "the kernel writes anywhere in '{}', so it cannot run block by block",
                 parameter.name);
        if (parameter.is_output())
            outputs_by_shape[{shape.of(i).all().begin(), shape.of(i).all().end()}].push_back(i);
        if (parameter.role != Role::term) continue;
        whole.step_of[i] = static_cast<int>(steps.size());
        steps.push_back(
            plan_step(whole, parameter.of ? std::vector{*parameter.of, i} : std::vector{i}));
    }
    for (const auto& [lengths, outputs] : outputs_by_shape)
        steps.push_back(plan_step(whole, outputs));
    return steps;
}

}  // namespace fw::runtime
