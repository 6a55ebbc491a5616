// NumPy's reductions and scans, in terms of sum, product, min and max.
#include "lang/translate/reductions.h"

#include <utility>

#include "graph/running_state.h"

namespace fw::lang {

using ir::Op;
using ir::Term;

void NumpyOperators::Reducing::mark_product(graph::Reduce::Product product,
                                            std::vector<std::uint32_t> factors) {
    product_ = product;
    factors_ = std::move(factors);
}

Term NumpyOperators::Reducing::read(std::uint32_t input) const {
    return {&b_, b_.input(input, 0, b_.parameter(input).type)};
}

Term NumpyOperators::Reducing::total(graph::Combiner::Kind kind, Term value, bool is_for_terms) {
    std::vector operands{cuts_.pass_out(value.value, sources_, name_)};
    operands.insert(operands.end(), factors_.begin(), factors_.end());
    last_ = cuts_.draft.cuts.size();
    graph::Combiner combiner(kind, value.type());
    if (combiner.is_ordered() || (options_.is_running && !b_.flags.fast))
        combiner = with_state(std::move(combiner));
    graph::Operation operation =
        graph::Reduce{combiner, options_.axes, options_.keeps_axes || is_for_terms,
                      product_, b_.origin,     options_.may_be_empty};
    if (options_.is_running) operation = graph::Scan{combiner, options_.axes, b_.origin};
    if (scatter_) {
        operation = graph::Scatter();
        operands = {scatter_->front(), operands[0], scatter_->back()};
    }
    const std::uint32_t total =
        cuts_.add(operation, operands, {.name = name_, .type = value.type()});
    (is_for_terms ? sources_ : totals_).insert(total);
    return read(total);
}

std::uint32_t NumpyOperators::Reducing::add_position(ir::Parameter position) {
    position.name = name_;
    return cuts_.add(graph::Position{options_.axes}, {cuts_.draft.cuts[last_].operands[0]},
                     position);
}

Term NumpyOperators::Reducing::count() {
    return read(add_position({.name = {}, .type = DType::int64, .is_number = true}));
}

Term NumpyOperators::Reducing::place(DType type) {
    const std::uint32_t index = add_position({.name = {}, .type = type});
    const std::uint32_t total = b_.add_parameter({.name = name_, .type = type});
    graph::Draft::Cut& cut = cuts_.draft.cuts[last_];
    graph::Combiner& combiner = std::get<graph::Reduce>(cut.operation).combiner;
    combiner = {combiner.kind, combiner.identity[0].type, type};
    cut.operands.push_back(index);
    cut.results.push_back(total);
    totals_ = {total};
    return read(total);
}

Rvalue NumpyOperators::accumulate(graph::Combiner::Kind kind, const Rvalue& x, Reducing& reducing) {
    const auto total_of = [&](Term value) {
        // Not every device has atomics of 64 bits.
        const bool is_short =
            reducing.scatters() && x.scalar() == DType::boolean && !typing_.is_large;
        return reducing.total(kind, is_short ? value.to(DType::int32) : value).to(value.type());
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
    Rvalue total = on_integers({&x, 1}, result, [&](const Integers& integers, auto terms) {
        if (is_cramped || kind == graph::Combiner::Kind::prod)
            return integers.checked_total(terms[0], total_of);
        return integers.sum(terms[0], typing_.is_large ? 47 : 31, total_of);
    });
    // A count is an integer whatever Options::dtype is.
    if (type == DType::boolean) {
        total.type = typing_.widest_integer;
        total.origin = Origin::cast;
    }
    return total;
}

Rvalue NumpyOperators::mean(const Rvalue& x, Reducing& reducing, bool is_for_terms, int ddof) {
    Result result = result_of(Operation::quotient, {&x, 1}, x.span);
    result.strength = std::max(result.strength, Strength::weak);
    const DType real = ir::promoted(float_type(result));
    // Bools are counted exactly.
    const Term each = x.scalar() == DType::boolean ? term(x.parts[0]).to(typing_.widest_integer)
                                                   : as_float(x, real);
    const Term total = reducing.total(graph::Combiner::Kind::sum, each, is_for_terms).to(real);
    const Term count = reducing.count().to(real);
    return from_float(total / (ddof == 0 ? count : apply(Op::max, count - ddof, count.number(0))),
                      result);
}

Rvalue NumpyOperators::extreme(const Rvalue& x, const Token& name, Reducing& reducing) {
    const Result result{x.scalar(), std::max(x.strength, Strength::weak), x.span};
    const auto total_of = [&](Term value) {
        return reducing.total(reduction_named(name.text), value);
    };
    Rvalue best;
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
    Rvalue place = from_integer({reducing.place(typing_.widest_integer), places},
                                {typing_.widest_integer, result.strength, x.span});
    place.origin = Origin::cast;
    return place;
}

Rvalue NumpyOperators::reduce(const Token& name, const Rvalue& x, int ddof, Reducing& reducing) {
    const std::string_view word = unqualified(name.text);
    b_.origin = origin_of(name.span);
    result_of(Operation::closed, {&x, 1}, x.span);
    Rvalue total;
    if (word.ends_with("sum") || word.ends_with("prod")) {
        total = accumulate(
            word.ends_with("sum") ? graph::Combiner::Kind::sum : graph::Combiner::Kind::prod, x,
            reducing);
    } else if (word == "mean") {
        total = mean(x, reducing, false, 0);
    } else if (word == "std" || word == "var") {
        // Two passes, since the mean of the squares loses digits to the square of the mean.
        const Rvalue deviation = binary({"-", name.span}, x, mean(x, reducing, true, 0), x.span);
        total = mean(binary({"*", name.span}, deviation, deviation, x.span), reducing, false, ddof);
        const Result result{total.scalar(), total.strength, x.span};
        if (word == "std") total = from_float(apply(Op::sqrt, term(total.parts[0])), result);
    } else {
        total = extreme(x, name, reducing);
    }
    reducing.finish();
    return total;
}

}  // namespace fw::lang
