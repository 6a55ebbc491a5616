// NumPy's reductions, in terms of sum, min and max.
#include "lang/translate/reductions.h"

#include <utility>

#include "lang/translate/reduction_options.h"

namespace fw::lang {

using ir::Op;
using ir::Term;

std::uint32_t NumpyOperators::Reducing::add_term(Term value, const ir::Reduction& reduction) {
    const std::uint32_t term =
        b_.add_term({.name = name_,
                     .type = value.type(),
                     .reduction = reduction,
                     .shaped_by = std::vector(sources_.begin(), sources_.end())});
    b_.output(term, 0, value.value);
    return term;
}

Term NumpyOperators::Reducing::read_total(std::uint32_t term, ShapeSources& sources) const {
    sources.insert(ir::total_of(term));
    return {&b_, b_.input(ir::total_of(term), 0, b_.parameter(term).type)};
}

Term NumpyOperators::Reducing::total(ir::Reduction::Kind kind, Term value, bool is_for_terms) {
    last_ = add_term(value, {kind, reduction_.axes, reduction_.keeps_axes || is_for_terms});
    return read_total(last_, is_for_terms ? sources_ : totals_);
}

Term NumpyOperators::Reducing::count() const {
    return {&b_, b_.supplied(
                     {.name = "count", .role = ir::Role::size, .type = DType::int64, .of = last_})};
}

Term NumpyOperators::Reducing::place(DType type) {
    const ir::Value index =
        b_.supplied({.name = "place", .role = ir::Role::index, .type = type, .of = last_});
    sources_.insert(b_[index].ref);
    const std::uint32_t term = add_term(
        {&b_, index}, {ir::Reduction::Kind::place, reduction_.axes, reduction_.keeps_axes});
    b_.parameter(term).of = last_;
    totals_.clear();
    return read_total(term, totals_);
}

Operand NumpyOperators::sum(const Operand& x, Reducing& reducing) {
    const auto total_of = [&](Term value) {
        return reducing.total(ir::Reduction::Kind::sum, value);
    };
    const DType type = x.scalar();
    Result result{type, std::max(x.strength, Strength::weak), x.span};
    if (is_float(type))
        return from_float(total_of(as_float(x, ir::promoted(float_type(result)))), result);

    const bool is_unsigned = is_integer(type) && !is_signed_integer(type);
    const bool wraps = type == DType::uint64 || (is_unsigned && !promotion_.has_exact_integers);
    result.dtype = wraps ? DType::uint64 : DType::int64;
    const bool is_cramped =
        typing_.widest_integer == DType::int32 && type != DType::boolean && !wraps;
    Operand total = on_integers({&x, 1}, result, [&](const Integers& integers, auto terms) {
        if (is_cramped) return integers.cramped_sum(terms[0], total_of);
        return integers.sum(terms[0], typing_.is_large ? 47 : 31, total_of);
    });
    // A count is an integer whatever Options::dtype is.
    if (type == DType::boolean) {
        total.type = typing_.widest_integer;
        total.origin = Origin::cast;
    }
    return total;
}

Operand NumpyOperators::mean(const Operand& x, Reducing& reducing, bool is_for_terms, int ddof) {
    Result result = result_of(Operation::quotient, {&x, 1}, x.span);
    result.strength = std::max(result.strength, Strength::weak);
    const DType real = ir::promoted(float_type(result));
    // Bools are counted exactly.
    const Term each = x.scalar() == DType::boolean ? term(x.parts[0]).to(typing_.widest_integer)
                                                   : as_float(x, real);
    const Term total = reducing.total(ir::Reduction::Kind::sum, each, is_for_terms).to(real);
    const Term count = reducing.count().to(real);
    return from_float(total / (ddof == 0 ? count : apply(Op::max, count - ddof, count.number(0))),
                      result);
}

Operand NumpyOperators::extreme(const Operand& x, const Token& name, Reducing& reducing) {
    const Result result{x.scalar(), std::max(x.strength, Strength::weak), x.span};
    const auto total_of = [&](Term value) {
        return reducing.total(reduction_named(name.text), value);
    };
    Operand best;
    if (is_float(x.scalar())) {
        best = from_float(total_of(as_float(x, ir::promoted(float_type(result)))), result);
    } else {
        best = on_integers({&x, 1}, result, [&](const Integers& integers, auto terms) {
            const Term each = integers.narrowest(terms[0]);
            return Integer{total_of(each), terms[0].range.within(each.type())};
        });
        keep_origin(best, {&x, 1}, Origin::given);
    }
    if (!unqualified(name.text).starts_with("arg")) return best;
    const Interval places{0, typing_.is_large ? INT64_MAX : INT32_MAX};
    Operand place = from_integer({reducing.place(typing_.widest_integer), places},
                                 {typing_.widest_integer, result.strength, x.span});
    place.origin = Origin::cast;
    return place;
}

Operand NumpyOperators::reduce(const Token& name, Side operand, int ddof, Reducing& reducing) {
    const std::string_view word = unqualified(name.text);
    const auto outer = std::exchange(is_taken_, std::nullopt);
    const Operand x = operand();
    b_.origin = origin_of(name.span);
    result_of(Operation::closed, {&x, 1}, x.span);
    Operand total;
    if (word == "sum") {
        total = sum(x, reducing);
    } else if (word == "mean") {
        total = mean(x, reducing, false, 0);
    } else if (word == "std" || word == "var") {
        // Two passes, since the mean of the squares loses digits to the square of the mean.
        const Operand deviation = binary({"-", name.span}, x, mean(x, reducing, true, 0), x.span);
        total = mean(binary({"*", name.span}, deviation, deviation, x.span), reducing, false, ddof);
        const Result result{total.scalar(), total.strength, x.span};
        if (word == "std") total = from_float(apply(Op::sqrt, term(total.parts[0])), result);
    } else {
        total = extreme(x, name, reducing);
    }
    reducing.finish();
    is_taken_ = outer;
    return total;
}

}  // namespace fw::lang
