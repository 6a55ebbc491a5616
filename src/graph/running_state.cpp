#include "graph/running_state.h"

#include <cmath>

#include "ir/float_parts.h"
#include "ir/rewriter.h"
#include "support/fp_mode.h"

namespace fw::graph {
namespace {

using ir::Term;

RunningState state_of(std::span<const DType> item, std::vector<Scalar> identity,
                      FunctionRef<Item(const Item&)> start, FunctionRef<Item(const Item&)> combine,
                      FunctionRef<Item(const Item&)> finish) {
    std::vector<DType> one;
    for (const Scalar part : identity) one.push_back(part.type);
    std::vector<DType> two = one;
    two.insert(two.end(), one.begin(), one.end());
    return {function_of(item, start), Combiner(function_of(two, combine), std::move(identity)),
            function_of(one, finish)};
}

RunningState compensated_sum(DType type) {
    // Adding it changes nothing, not even -0.
    const Scalar zero = Scalar::of(-0.0).to(type).value();
    return state_of(
        std::array{type}, {zero, zero},
        [&](const Item& x) { return Item{x[0], x[0].with(x[0].builder->constant(zero))}; },
        [](const Item& x) {
            const auto [sum, error] = ir::two_sum(x[0], x[2]);
            return Item{sum, x[1] + (x[3] + error)};
        },
        [](const Item& x) { return Item{corrected(x[0], x[1])}; });
}

/// Dekker's, which needs no fma.
Term error_of_product(Term a, Term b, Term product) {
    const bool is_double = a.type() == DType::float64;
    const int dropped = is_double ? 27 : 12;
    const auto upper = [&](Term x) {
        return (x.bits_as(is_double ? DType::uint64 : DType::uint32) >> dropped << dropped)
            .bits_as(x.type());
    };
    const Term a1 = upper(a);
    const Term b1 = upper(b);
    return a1 * b1 - product + a1 * (b - b1) + (a - a1) * b1 + (a - a1) * (b - b1);
}

/// A fraction, its error, and an exponent.
RunningState scaled_product(DType type) {
    constexpr double largest_exponent = 1 << 29;
    const auto real = [&](double value) { return Scalar::of(value).to(type).value(); };
    return state_of(
        std::array{type}, {real(0.5), real(0), Scalar::of(1)},
        [](const Item& x) { return Item{binary_fraction(x), x[0].number(0), binary_exponent(x)}; },
        [](const Item& x) {
            const Term product = x[0] * x[3];
            const Term error =
                error_of_product(x[0], x[3], product) + x[1] * (x[3] + x[4]) + x[0] * x[4];
            const Term is_small = apply(ir::Op::abs, product) < 0.5;
            const Term scale = select(is_small, product.number(2), product.number(1));
            const Term exponent = x[2] + x[5] - is_small.to(DType::int32);
            return Item{
                product * scale, error * scale,
                apply(ir::Op::min, apply(ir::Op::max, exponent, exponent.number(-largest_exponent)),
                      exponent.number(largest_exponent))};
        },
        [&](const Item& x) {
            return Item{times_power_of_two(Item{corrected(x[0], x[1]), x[2].to(type)})};
        });
}

/// An item, and then 1 if there is one.
RunningState optional_item(const ir::Function& function) {
    std::vector<DType> types;
    std::vector<Scalar> nothing;
    for (const ir::Parameter& part : function.parameters) {
        if (!part.is_output()) continue;
        types.push_back(part.type);
        nothing.push_back({part.type, 0});
    }
    nothing.push_back(Scalar::of(0));
    const std::size_t parts = types.size();
    const auto start = [](Item x) {
        x.push_back(x[0].with(x[0].builder->number(DType::int32, 1)));
        return x;
    };
    const auto combine = [&](const Item& x) {
        ir::Builder& b = *x[0].builder;
        const Term has_first = x[parts] != 0;
        ir::Values both;
        ir::Values either;
        for (std::size_t i = 0; i < x.size(); ++i) {
            if (i % (parts + 1) < parts) both.push_back(x[i].value);
            if (i < parts) either.push_back(select(has_first, x[i], x[parts + 1 + i]).value);
        }
        // The function may fail, or loop for ever, on what is not an item.
        ir::Block combined = b.arm([&] { return inline_call(b, function, both); });
        Item state;
        for (const ir::Value part : b.branch((has_first & (x.back() != 0)).value,
                                             std::move(combined), b.arm([&] { return either; })))
            state.push_back({&b, part});
        state.push_back(x[parts] | x.back());
        return state;
    };
    return state_of(types, nothing, start, combine,
                    [](const Item& x) { return Item(x.begin(), x.end() - 1); });
}

}  // namespace

Combiner with_state(Combiner plain) {
    const IeeeMode mode;
    if (plain.kind == Combiner::Kind::custom) {
        plain.state = std::make_shared<RunningState>(optional_item(plain.function));
    } else if (const DType type = plain.identity[0].type; is_float(type)) {
        plain.state = std::make_shared<RunningState>(
            plain.kind == Combiner::Kind::sum ? compensated_sum(type) : scaled_product(type));
    }
    return plain;
}

ir::Function function_of(std::span<const DType> types, FunctionRef<Item(const Item&)> body) {
    ir::Builder b;
    Item inputs;
    for (const DType type : types)
        inputs.push_back({&b, b.input(b.add_parameter({"item", ir::Role::in, type}), 0, type)});
    for (const Term part : body(inputs))
        b.output(b.add_parameter({"item", ir::Role::out, part.type()}), 0, part.value);
    return std::move(b).finish();
}

}  // namespace fw::graph
