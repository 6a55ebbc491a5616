#include "accuracy/wide.h"
#include <algorithm>
#include <cmath>
#include "ir/evaluate.h"

namespace fw::accuracy {
namespace {

using ir::Op;

std::uint64_t truncated(Wide value, DType type) {
    if (std::isnan(value)) return 0;
    if (value >= static_cast<Wide>(highest_of(type))) return highest_of(type);
    const std::uint64_t bits =
        value < 0 ? static_cast<std::int64_t>(std::max<Wide>(value, lowest_of(type)))
                  : static_cast<std::uint64_t>(value);
    return Scalar::load(type, &bits).bits;
}

Number converted(const ir::Inst& inst, DType from, const Number& x) {
    const Wide value = is_float(from) ? x.real : widened({from, x.bits});
    if (!is_float(inst.type)) return {.bits = truncated(value, inst.type)};
    return {inst.flags.rounds ? rounded_to(value, inst.type) : value};
}

/// An input that is compared with a literal is rounded as the literal was.
bool is_rounded_for_literal(const ir::Function& function, const ir::Inst& comparison,
                            std::size_t i) {
    const ir::Inst& operand = function[comparison.args[i]];
    return function[comparison.args[1 - i]].op == Op::constant && operand.op == Op::convert &&
           names_parameter(function[operand.args[0]].op);
}

}  // namespace

Wide ulp_of(Wide value, DType type) {
    if (!is_float(type)) return 1;
    // From float16 on.
    constexpr std::array<std::pair<int, int>, 4> formats{
        {{10, 15}, {7, 127}, {23, 127}, {52, 1023}}};
    const auto [places, top] =
        formats.at(static_cast<int>(type) - static_cast<int>(DType::float16));
    return std::ldexp(Wide{1}, std::clamp(std::ilogb(value), 1 - top, top) - places);
}

Wide rounded_to(Wide value, DType type) {
    if (size_of(type) == 2) return Scalar::of(static_cast<double>(value)).to(type)->as_double();
    return type == DType::float32 ? static_cast<Wide>(static_cast<float>(value))
                                  : static_cast<double>(value);
}

std::uint64_t bits_nearest(Wide value, DType type) {
    return type == DType::float32 ? Scalar::of(static_cast<float>(value)).bits
                                  : Scalar::of(static_cast<double>(value)).bits;
}

Wide widened(Scalar scalar) {
    if (is_float(scalar.type)) return scalar.as_double();
    return is_signed_integer(scalar.type) ? static_cast<Wide>(scalar.as_signed())
                                          : static_cast<Wide>(scalar.bits);
}

Number compute(const ir::Function& function, const ir::Inst& inst, std::span<const Number> args) {
    const ir::Inst& last = function[inst.args.back()];
    if (inst.op == Op::select) return args[args[0].bits != 0 ? 1 : 2];
    if (inst.op == Op::convert && (is_float(last.type) || is_float(inst.type)))
        return converted(inst, last.type, args[0]);
    if (!is_float(last.type) || inst.op == Op::bitcast || inst.op == Op::pack_half) {
        std::array<std::uint64_t, 3> bits{};
        std::ranges::transform(args, bits.begin(), [&](const Number& x) {
            return is_float(last.type) ? bits_nearest(x.real, last.type) : x.bits;
        });
        return Number::of({inst.type, evaluate(inst.op, inst.type, last.type, bits)});
    }
    std::array<Wide, 3> reals{};
    std::ranges::transform(args, reals.begin(), &Number::real);
    for (std::size_t i = 0; info(inst.op).kind == ir::Kind::comparison && i < 2; ++i) {
        if (is_rounded_for_literal(function, inst, i)) reals[i] = rounded_to(reals[i], last.type);
    }
    const auto truth = [](bool holds) { return Number::of(Scalar::of(holds)); };
    switch (inst.op) {
        case Op::eq: return truth(reals[0] == reals[1]);
        case Op::ne: return truth(reals[0] != reals[1]);
        case Op::lt: return truth(reals[0] < reals[1]);
        case Op::le: return truth(reals[0] <= reals[1]);
        default: return {evaluate_widely(inst.op, reals)};
    }
}

}  // namespace fw::accuracy
