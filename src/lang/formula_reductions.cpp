// NumPy's reductions, in terms of sum, min and max.
#include "lang/formula_translator.h"
#include "lang/parser.h"
#include "lang/reduction_options.h"

namespace fw::lang {

using ir::Op;
using ir::Term;

bool FormulaTranslator::is_reduction(const Expr& call) {
    // max(x, 0) is the larger of the two.
    const bool compares_two = is_one_of(call.token.text, "min max") && call.operands.size() > 1 &&
                              call.operands[1].kind != Expr::Kind::keyword;
    return is_one_of(call.token.text, formula_reductions) && !compares_two;
}

std::uint32_t FormulaTranslator::add_term(const Expr& call, Term value,
                                          const ir::Reduction& reduction) {
    const std::uint32_t term =
        b_.add_term({.name = std::string(source_.excerpt(call.span)),
                     .type = value.type(),
                     .reduction = reduction,
                     .shaped_by = std::vector(sources_.begin(), sources_.end())});
    b_.output(term, 0, value.value);
    return term;
}

Term FormulaTranslator::total_of(std::uint32_t term) {
    return shaped(b_.input(ir::total_of(term), 0, b_.parameter(term).type));
}

Term FormulaTranslator::count_of(std::uint32_t term) {
    return Term{
        &b_,
        b_.supplied({.name = "count", .role = ir::Role::size, .type = DType::int64, .of = term})}
        .to(real_);
}

FormulaTranslator::Number FormulaTranslator::reduce(const Expr& call) {
    const std::string_view name = call.token.text;
    if (call.operands.empty()) source_.fail(call.span, "'{}' needs something to reduce", name);
    auto [reduction, ddof] =
        read_reduction_options(source_, call.token, std::span(call.operands).subspan(1),
                               [&](const Expr& expr) { return constant(expr); });
    reduction.kind = reduction_named(name);
    const Number x = translate(call.operands[0]);
    b_.origin = call.token.span.origin();
    // Bools are counted exactly.
    const bool counts = x.type == DType::boolean && reduction.kind == ir::Reduction::Kind::sum;
    Term value = counts ? x.term.to(whole_) : real(x);

    const bool is_spread = name == "std" || name == "var";
    if (is_spread) {
        // Two passes, since the mean of the squares loses digits to the square of the mean.
        const std::uint32_t sum =
            add_term(call, value, {.axes = reduction.axes, .keeps_axes = true});
        const Term deviation = real(x) - total_of(sum).to(real_) / count_of(sum);
        value = deviation * deviation;
    }
    std::uint32_t term = add_term(call, value, reduction);
    if (name.starts_with("arg")) {
        const std::uint32_t extreme = term;
        reduction.kind = ir::Reduction::Kind::place;
        term = add_term(
            call,
            shaped(b_.supplied(
                {.name = "place", .role = ir::Role::index, .type = whole_, .of = extreme})),
            reduction);
        b_.parameter(term).of = extreme;
    }
    sources_.clear();
    const Term total = total_of(term);
    if (name != "mean" && !is_spread) return plain(total);
    const Term count = count_of(term);
    const Term mean =
        total.to(real_) / (ddof == 0 ? count : apply(Op::max, count - ddof, count.number(0)));
    return plain(name == "std" ? apply(Op::sqrt, mean) : mean);
}

}  // namespace fw::lang
