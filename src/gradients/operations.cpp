#include "gradients/operations.h"

#include <fmt/ranges.h>

#include "derive/derivatives.h"
#include "graph/views.h"
#include "ir/term.h"
#include "lazy/kernels.h"
#include "lazy/trace.h"
#include "runtime/queue/queue.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/stack.h"

namespace fw::gradients {
namespace {

using ir::Role;
using lazy::Operand;

Operand operand_of(const Handle& value) {
    return {value, value->dtype};
}

bool takes_operand(const ir::Parameter& parameter) {
    return parameter.is_input() || (parameter.is_output() && parameter.is_indexed);
}

/// All that tells one function from another.
std::string key_of(const ir::Function& function) {
    std::string key = to_text(function);
    for (const ir::Parameter& own : function.parameters)
        key += fmt::format("{} {} {} {} {} {} {} {}\n", fmt::underlying(own.role),
                           name_of(own.type), own.width, own.has_row, own.is_indexed,
                           own.whole_axes, own.axis.value_or(-99), own.of.value_or(~0U));
    function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
        key += fmt::format("{}{:d} ", inst.ref, inst.flags.contract);
    });
    for (const ir::Local& local : function.locals)
        key += fmt::format("{} {}\n", local.length, local.table);
    for (const Fault& fault : function.faults) key += fault.message;
    return key;
}

class FunctionCall final : public lazy::Operation,
                           public std::enable_shared_from_this<FunctionCall> {
public:
    FunctionCall(ir::Function function, const Axes& shape, runtime::Queue& home,
                 Precision precision)
        : function_(std::move(function)), shape_(shape), home_(home), precision_(precision) {
        for (ir::Parameter& parameter : function_.parameters) {
            parameter.is_number = false;
            parameter.row_shape.clear();
            if (parameter.is_output() && parameter.is_indexed) parameter.role = Role::inout;
        }
        kernel_ = lazy::kernel_for({function_}, {.device = "cpu", .precision = precision},
                                   key_of(function_));
    }

    std::vector<Handle> run(std::span<const Operand> operands) const override {
        std::vector<runtime::Argument> arguments;
        std::vector<Handle> results;
        auto next = operands.begin();
        for (const ir::Parameter& parameter : function_.parameters) {
            Handle value = takes_operand(parameter) ? next->value : nullptr;
            if (parameter.is_output())
                results.push_back(value =
                                      value ? copied(value, value->shape) : allocated(parameter));
            if (!takes_operand(parameter)) continue;
            // An adjoint is reached by the same offsets.
            if (value && parameter.is_indexed) value = reshaped(flat(value), value->shape);
            arguments.push_back(value ? runtime::Argument{.array = lazy::elements_of(value)}
                                      : runtime::Argument{.number = next->number});
            ++next;
        }
        for (auto result = results.begin(); const ir::Parameter& parameter : function_.parameters) {
            if (parameter.role == Role::out) arguments.push_back({.array = (*result)->stored()});
            if (parameter.is_output()) ++result;
        }
        kernel_->run({.arguments = arguments, .shape = shape_, .queue = &home_});
        return results;
    }

    std::vector<Handle> pull_back(std::span<const Operand> operands,
                                  std::span<const Handle> adjoints,
                                  const std::vector<bool>& wanted) const override {
        if (primal_ && primal_->are_cotangents(wanted))
            return primal_->push_forward(primal_inputs_, operands, adjoints);
        std::vector<std::uint32_t> inputs;
        std::vector<std::size_t> places;
        std::vector<Operand> given;
        std::vector<Operand> shadows;
        std::size_t next = 0;
        auto adjoint = adjoints.begin();
        for (std::uint32_t i = 0; i < function_.parameters.size(); ++i) {
            const ir::Parameter& parameter = function_.parameters[i];
            const Handle cotangent = parameter.is_output() ? *adjoint++ : nullptr;
            if (parameter.role == Role::out)
                given.push_back(operand_of(cotangent ? cotangent : zeros_for(parameter)));
            if (!takes_operand(parameter)) continue;
            const Operand& own = given.emplace_back(operands[next]);
            if (wanted[next] || (parameter.is_output() && is_float(parameter.type))) {
                inputs.push_back(i);
                places.push_back(next);
                if (parameter.is_indexed)
                    shadows.push_back(operand_of(
                        cotangent ? cotangent : filled(home_, own.dtype, own.value->shape, 0)));
            }
            ++next;
        }
        given.insert(given.end(), shadows.begin(), shadows.end());
        const std::shared_ptr<FunctionCall> pullback = derived(derive::pullback, inputs);
        pullback->primal_ = shared_from_this();
        pullback->primal_inputs_ = inputs;
        const std::vector<Handle> found = lazy::run_traced(pullback, given);
        std::vector<Handle> all(operands.size());
        for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = found[i];
        return all;
    }

private:
    static Axes with_row(Axes shape, const ir::Parameter& parameter) {
        if (parameter.has_row) shape.push_back(parameter.width);
        return shape;
    }
    Handle allocated(const ir::Parameter& output) const {
        return std::make_shared<lazy::Value>(
            runtime::Array::allocate(home_, output.type, with_row(shape_, output)));
    }
    Handle zeros_for(const ir::Parameter& output) const {
        return filled(home_, output.type, with_row({}, output), 0);
    }

    /// Whether each of those operands of its pullback stands for one of its outputs.
    bool are_cotangents(const std::vector<bool>& operands) const {
        for (std::size_t i = 0; const ir::Parameter& parameter : function_.parameters) {
            if (parameter.is_input() && operands[i]) return false;
            if (parameter.is_input() || parameter.is_output()) ++i;
        }
        return std::ranges::all_of(function_.parameters, [](const ir::Parameter& parameter) {
            return parameter.role != Role::inout;
        });
    }

    /// The pullback of its pullback, by the cotangents. Reverse mode twice over is huge.
    std::vector<Handle> push_forward(const std::vector<std::uint32_t>& inputs,
                                     std::span<const Operand> operands,
                                     std::span<const Handle> tangents) const {
        std::vector<Operand> given;
        std::vector<Operand> moves;
        std::vector<std::size_t> outputs;
        for (std::uint32_t i = 0, next = 0; i < function_.parameters.size(); ++i) {
            const ir::Parameter& parameter = function_.parameters[i];
            if (parameter.is_output()) outputs.push_back(next++);
            if (!parameter.is_input()) continue;
            const Operand& own = given.emplace_back(operands[next++]);
            if (std::ranges::count(inputs, i) == 0) continue;
            const Handle& tangent = tangents[moves.size()];
            const Axes shape = parameter.is_indexed ? own.value->shape : with_row({}, parameter);
            moves.push_back(
                operand_of(tangent ? tangent : filled(home_, parameter.type, shape, 0)));
        }
        given.insert(given.end(), moves.begin(), moves.end());
        const std::vector<Handle> found =
            lazy::run_traced(derived(derive::pushforward, inputs), given);
        std::vector<Handle> all(operands.size());
        for (std::size_t i = 0; i < outputs.size(); ++i) all[outputs[i]] = found[i];
        return all;
    }

    std::shared_ptr<FunctionCall> derived(decltype(derive::pullback)* way,
                                          const std::vector<std::uint32_t>& inputs) const {
        using Key = std::tuple<std::shared_ptr<runtime::Kernel>, bool, std::vector<std::uint32_t>>;
        const ir::Function& function = immortal<OnceMap<Key, ir::Function>>().get(
            Key(kernel_, way == derive::pullback, inputs), [&] {
                ir::Function made;
                with_deep_stack([&] {
                    const IeeeMode mode;
                    made = way(function_, inputs);
                });
                return made;
            });
        return std::make_shared<FunctionCall>(function, shape_, home_, precision_);
    }

    ir::Function function_;
    Axes shape_;
    runtime::Queue& home_;
    Precision precision_;
    std::shared_ptr<runtime::Kernel> kernel_;
    /// Of a pullback: whose it is, and by which inputs.
    std::shared_ptr<const FunctionCall> primal_;
    std::vector<std::uint32_t> primal_inputs_;
};

class MatrixProduct final : public lazy::Operation {
public:
    explicit MatrixProduct(MatmulOptions options) : options_(std::move(options)) {}

    std::vector<Handle> run(std::span<const Operand> factors) const override {
        return {std::make_shared<lazy::Value>(linalg::matmul(
            lazy::elements_of(factors[0].value), lazy::elements_of(factors[1].value), options_))};
    }

    std::vector<Handle> pull_back(std::span<const Operand> factors,
                                  std::span<const Handle> adjoints,
                                  const std::vector<bool>& wanted) const override {
        const auto turned = [&](int i) {
            return seen_as(factors[i].value,
                           lazy::elements_of(factors[i].value).transposed(-1, -2));
        };
        return {wanted[0] ? product(adjoints[0], turned(1), options_) : nullptr,
                wanted[1] ? product(turned(0), adjoints[0], options_) : nullptr};
    }

private:
    MatmulOptions options_;
};

ir::Parameter whole_array(DType type, Role role) {
    return {.name = "table", .role = role, .type = type, .is_indexed = true, .whole_axes = 1};
}

ir::Term add_input(ir::Builder& b, const char* name, DType type) {
    return {&b, b.input(b.add_parameter({name, Role::in, type}), 0, ir::promoted(type))};
}

}  // namespace

std::vector<Handle> run_function(ir::Function function, std::span<const Operand> operands,
                                 const Axes& shape, runtime::Queue& home, Precision precision) {
    return lazy::run_traced(
        std::make_shared<FunctionCall>(std::move(function), shape, home, precision), operands);
}

Handle gathered(const Handle& table, const Handle& places) {
    const DType type = ir::promoted(table->dtype);
    ir::Builder b({whole_array(type, Role::in)});
    const ir::Value found = b.access(ir::Op::read, 0, type,
                                     {add_input(b, "place", places->dtype).to(DType::int64).value});
    b.output(b.add_parameter({"element", Role::out, type}), 0, found);
    const std::array operands{operand_of(converted(table, type)), operand_of(places)};
    return converted(run_function(std::move(b).finish(), operands, places->shape, table->home,
                                  Precision::precise)[0],
                     table->dtype);
}

Handle sums_by_key(const Handle& keys, const Handle& terms, std::int64_t length) {
    ir::Builder b({whole_array(terms->dtype, Role::inout)});
    const ir::Term key = add_input(b, "key", keys->dtype).to(DType::int64);
    const ir::Term term = add_input(b, "term", terms->dtype);
    const ir::Term is_within = (key >= 0) & (key < add_input(b, "length", DType::int64));
    b.branch(is_within.value, b.arm([&] {
        b.access(ir::Op::atomic_add, 0, terms->dtype, {key.value, term.value});
        return ir::Values();
    }),
             {});
    Axes shape = keys->shape;
    broadcast_into(shape, terms->shape.all());
    const std::array operands{operand_of(filled(terms->home, terms->dtype, Axes({&length, 1}), 0)),
                              operand_of(keys), operand_of(terms),
                              Operand{nullptr, DType::int64, Scalar::of(length)}};
    return run_function(std::move(b).finish(), operands, shape, terms->home,
                        recording().precision)[0];
}

Handle selected(const Handle& values, const Handle& mask) {
    const std::string selection = "_a[_b]";
    const Handle all = reshaped(
        counting(values->home, DType::int64, count_elements(values->shape.all())), values->shape);
    return gathered(
        flat(values),
        lazy::evaluate({{&selection, 1}, {operand_of(all), operand_of(mask)}, values->home})[0]);
}

Handle product(const Handle& a, const Handle& b, const MatmulOptions& options) {
    if (a->shape.size() < 2 || b->shape.size() < 2) {
        graph::product_shape(a->shape, b->shape);
        const bool is_row = b->shape.size() > 1;
        const Handle left = is_row ? seen_as(a, lazy::elements_of(a).with_new_axis(1)) : a;
        const Handle sum =
            lazy::reduce("sum", ufunc("multiply", {left, b}), {{is_row ? -2 : -1}}, 0);
        return options.alpha == 1 ? sum : ufunc("multiply", {sum, options.alpha});
    }
    return lazy::run_traced(std::make_shared<MatrixProduct>(options),
                            std::array{operand_of(a), operand_of(b)})[0];
}

}  // namespace fw::gradients
