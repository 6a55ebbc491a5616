#include "accuracy/total.h"
#include <cmath>
#include "accuracy/tracer.h"
#include "ir/evaluate.h"

namespace fw::accuracy {

using Kind = graph::Combiner::Kind;

Total::Total(Kind kind, DType type)
    : kind_(kind), type_(type), value_(Number::of(identity_of(kind, type))) {}

void Total::add(const Number& term, std::uint64_t place) {
    Total single(kind_, type_);
    single.value_ = single.dominant_ = term;
    single.place_ = place;
    single.squares_ = term.real * term.real;
    add(single);
}

void Total::add(const Total& later) {
    if (!later.place_) return;
    const auto as_wide = [&](const Number& x) {
        return is_float(type_) ? x.real : widened({type_, x.bits});
    };
    const Wide a = as_wide(value_);
    const Wide b = as_wide(later.value_);
    if (kind_ == Kind::min || kind_ == Kind::max) {
        if (!place_ || (kind_ == Kind::min ? b < a : b > a) || (std::isnan(b) && !std::isnan(a)))
            *this = later;
        return;
    }
    place_ = later.place_;
    if (!is_float(type_)) {
        value_.bits = evaluate(kind_ == Kind::sum ? ir::Op::add : ir::Op::mul, type_, type_,
                               {value_.bits, later.value_.bits});
        return;
    }
    if (kind_ == Kind::prod) {
        value_.error = value_.error * std::abs(b) + std::abs(a) * later.value_.error;
        value_.real = a * b;
        return;
    }
    value_.real = a + b;
    dropped_ += later.dropped_ +
                (std::abs(a) >= std::abs(b) ? (a - value_.real) + b : (b - value_.real) + a);
    value_.error += later.value_.error;
    squares_ += later.squares_;
    if (later.dominant_.error > dominant_.error) dominant_ = later.dominant_;
}

Number Total::value(std::uint32_t origin) const {
    if (kind_ != Kind::sum || !is_float(type_)) return value_;
    Number sum = value_;
    if (std::isfinite(sum.real)) sum.real += dropped_;
    sum.error += ulp_of(std::sqrt(squares_), type_) + ulp_of(sum.real, type_);
    assign_loss({ir::Op::atomic_add, origin}, type_, dominant_, type_, sum);
    return sum;
}

}  // namespace fw::accuracy
