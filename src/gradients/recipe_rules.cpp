#include "gradients/recipe_rules.h"

#include <fmt/format.h>

#include <bit>

#include "lang/syntax/tree.h"

namespace fw::gradients {
namespace {

Handle sums_from_the_end(const Handle& terms, int axis) {
    return reversed(lazy::along("cumsum", reversed(terms, axis), axis), axis);
}

/// Tied extremes share it.
Handle of_extreme(const std::string& name, const Handle& terms, AxisSet axes,
                  const Handle& adjoint) {
    const Handle wins =
        converted(ufunc("equal", {terms, reduced(name, terms, axes)}), terms->dtype);
    return ufunc("multiply", {wins, ufunc("divide", {adjoint, reduced("sum", wins, axes)})});
}

/// A factor's derivative is the product of the others, even if it is 0.
Handle of_product(const Handle& terms, AxisSet axes, const Handle& adjoint) {
    const Handle is_zero = ufunc("equal", {terms, 0});
    const Handle zeros = converted(is_zero, terms->dtype);
    const Handle rest = ufunc("where", {is_zero, 1, terms});
    const Handle others =
        ufunc("multiply", {adjoint, ufunc("divide", {reduced("prod", rest, axes), rest})});
    return ufunc("where", {ufunc("equal", {reduced("sum", zeros, axes), zeros}), others, 0});
}

/// Past the first zero, every product is 0 whatever else changes.
Handle of_running_product(const Handle& terms, int axis, const Handle& adjoint) {
    const Handle is_zero = ufunc("equal", {terms, 0});
    const Handle zeros = lazy::along("cumsum", converted(is_zero, terms->dtype), axis);
    const Handle is_first = ufunc("logical_and", {is_zero, ufunc("equal", {zeros, 1})});
    const auto onward = [&](const Handle& factors) {
        return sums_from_the_end(
            ufunc("multiply", {adjoint, lazy::along("cumprod", factors, axis)}), axis);
    };
    return ufunc("where", {is_first, onward(ufunc("where", {is_first, 1, terms})),
                           ufunc("divide", {onward(terms), ufunc("where", {is_zero, 1, terms})})});
}

Handle of_reduction(const lazy::Node& node, Handle adjoint,
                    FunctionRef<const std::vector<lazy::Operand>&()> operands) {
    const std::string& name = node.recipe.function;
    const Axes& shape = node.operands[0].shape;
    const AxisSet axes = node.recipe.axes;
    const int axis = std::countr_zero(axes.to_ulong());
    if (name == "cumsum") return sums_from_the_end(broadcast(adjoint, shape), axis);
    if (name == "cumprod") return of_running_product(operands()[0].value, axis, adjoint);
    if (adjoint->shape.size() > 0)
        adjoint =
            reshaped(broadcast(adjoint, node.results[0].shape), reduced_shape(shape, axes, true));
    if (name == "sum") return adjoint;
    if (name == "mean")
        return ufunc("divide", {adjoint, static_cast<double>(count_along(shape, axes))});
    return name == "prod" ? of_product(operands()[0].value, axes, adjoint)
                          : of_extreme(name, operands()[0].value, axes, adjoint);
}

Handle of_roll(const lazy::Edge& rolled, Handle adjoint) {
    adjoint = broadcast(adjoint, rolled.shape);
    for (int axis = 0; const std::int64_t shift : rolled.operand.shifts) {
        if (shift != 0) adjoint = lazy::roll(adjoint, -shift, axis);
        ++axis;
    }
    return adjoint;
}

/// By derive/rules.h, through the function that lang/translate/derivatives.cpp has for it.
Handle of_ufunc(const lazy::Node& node, std::size_t operand, const Handle& adjoint, bool has_holes,
                std::vector<lazy::Operand> operands) {
    lazy::Recipe recipe = node.recipe;
    const bool is_first = !recipe.function.ends_with("pullback");
    if (is_first) recipe.keywords = fmt::format(", {}()", recipe.function);
    recipe.function = is_first && !has_holes ? "plain_pullback" : "pullback";
    recipe.keywords += fmt::format(", {}", operand);
    recipe.operands = std::move(operands);
    recipe.operands.push_back({adjoint->shared_from_this(), adjoint->dtype});
    recipe.site = recording().site;
    return lazy::record(std::move(recipe), node.results[0].dtype, node.results[0].shape,
                        *node.home);
}

}  // namespace

bool leaves_holes(const lazy::Node& node) {
    return node.place || node.operation || node.recipe.function.ends_with("pullback") ||
           lang::is_one_of(node.recipe.function,
                           "where minimum maximum fmin fmax min max prod cumprod floor ceil trunc "
                           "rint sign floor_divide copysign");
}

Handle pull_back_recipe(const lazy::Node& node, std::size_t operand, const Handle& adjoint,
                        bool has_holes, FunctionRef<const std::vector<lazy::Operand>&()> operands) {
    const std::string& name = node.recipe.function;
    const lazy::Edge& own = node.operands[operand];
    if (node.recipe.reduces) return of_reduction(node, adjoint, operands);
    if (!own.operand.shifts.empty()) return of_roll(own, adjoint);

    // What is linear needs no operand, and so nothing to be computed again.
    const auto to_operand = [&](const Handle& value) {
        return own.shape == node.results[0].shape
                   ? value
                   : summed_to(broadcast(value, node.results[0].shape), own.shape);
    };
    if (lang::is_one_of(name, "add positive real float16 float32 float64") ||
        (name == "subtract" && operand == 0))
        return to_operand(adjoint);
    if (lang::is_one_of(name, "subtract negative")) return ufunc("negative", {to_operand(adjoint)});
    if (name == "where") {
        const lazy::Operand& condition = operands()[0];
        const Item test =
            condition.value ? Item(condition.value) : Item(condition.number.as_double());
        return operand == 0 ? nullptr
                            : to_operand(operand == 1 ? ufunc("where", {test, adjoint, 0})
                                                      : ufunc("where", {test, 0, adjoint}));
    }
    if (name == "multiply" || (name == "divide" && operand == 0)) {
        const lazy::Edge& other = node.operands[1 - operand];
        const double number = other.operand.number.as_double();
        if (other.source == nullptr && !other.kept && std::isfinite(number) && number != 0)
            return to_operand(ufunc(name, {adjoint, number}));
    }
    return summed_to(of_ufunc(node, operand, adjoint, has_holes, operands()), own.shape);
}

}  // namespace fw::gradients
