#include "accuracy/tracer.h"
#include <algorithm>
#include <cmath>

namespace fw::accuracy {
namespace {

using ir::Op;

float digits_of(DType type) {
    return type == DType::float64 ? 53 : 24;
}

/// A correctly rounded number has none.
float bad_bits(const Number& x, DType type) {
    if (x.error == 0) return 0;
    return std::fmin(
        digits_of(type),
        static_cast<float>(std::log2(std::max<Wide>(2 * x.error / ulp_of(x.real, type), 1))));
}

Wide distance(Wide a, Wide b) {
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    return std::isnan(a - b) ? INFINITY : std::abs(a - b);
}

}  // namespace

void assign_loss(Loss place, DType type, const Number& operand, DType operand_type,
                 Number& result) {
    place.bits = bad_bits(result, type) - bad_bits(operand, operand_type);
    result.worst = operand.worst;
    // In a loop, one instruction's losses add up.
    if (place.op == operand.worst.op && place.origin == operand.worst.origin)
        place.bits += operand.worst.bits;
    if (place.bits > operand.worst.bits) result.worst = place;
}

void Tracer::trace(const ir::Function& function, const ir::Inst& inst, std::span<const Number> args,
                   Number& result) {
    const DType operand_type = function[inst.args.back()].type;
    if (inst.op == Op::select || inst.op == Op::bitcast) return;
    Wide inherited = 0;
    Wide largest = 0;
    Number dominant;
    for (std::size_t i = 0; i < args.size() && is_float(operand_type); ++i) {
        Wide effect = 0;
        for (const Wide step : {-args[i].error, args[i].error}) {
            if (step == 0) break;
            std::array<Number, 3> moved;
            std::ranges::copy(args, moved.begin());
            moved[i].real += step;
            const Number other = compute(function, inst, std::span(moved).first(args.size()));
            effect = std::max(effect, is_float(inst.type) ? distance(other.real, result.real)
                                                          : Wide(other.bits != result.bits));
        }
        inherited += effect;
        if (effect > largest) std::tie(largest, dominant) = std::pair(effect, args[i]);
    }
    if (!is_float(inst.type)) {
        if (inherited > 0 && !doubt) doubt = Loss{inst.op, inst.origin, digits_of(operand_type)};
        return;
    }
    result.error = inherited;
    const Wide own = own_error(inst, args, result);
    result.error += own;
    assign_loss({inst.op, inst.origin}, inst.type, dominant, operand_type, result);
}

Wide Tracer::own_error(const ir::Inst& inst, std::span<const Number> args,
                       const Number& result) const {
    const Wide ulp = ulp_of(result.real, inst.type);
    const Wide rounding = distance(rounded_to(result.real, inst.type), result.real);
    if (!std::isfinite(result.real) || std::isinf(rounding)) return rounding;
    const bool is_tiny =
        result.real != 0 &&
        std::abs(result.real) < (inst.type == DType::float32 ? 0x1p-126L : 0x1p-1022L);
    if (is_tiny && flushes_subnormals_ && inst.type == DType::float32) return INFINITY;
    // Underflow loses nothing in ULP, but a later operation may magnify it.
    if (is_tiny) return rounding;
    if (inst.flags.fast) {
        const Wide epsilon = ulp_of(1, inst.type);
        const Wide x = std::abs(args[0].real);
        if (inst.op == Op::sin || inst.op == Op::cos) return (1 + x) * epsilon;
        if (inst.op == Op::log || inst.op == Op::log2 || inst.op == Op::log10)
            return std::max(ulp, epsilon);
        if (inst.op == Op::exp || inst.op == Op::pow)
            return (1 + std::abs(std::log2(std::abs(result.real)))) * ulp;
    }
    const bool never_rounds =
        inst.op == Op::neg || inst.op == Op::abs || inst.op == Op::min || inst.op == Op::max;
    if (never_rounds || (rounding == 0 && result.error == 0)) return 0;
    return info(inst.op).kind == ir::Kind::math ? ulp : ulp / 2;
}

}  // namespace fw::accuracy
