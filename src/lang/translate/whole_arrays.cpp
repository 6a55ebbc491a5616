// A formula's reductions, subscripts, transposes and products, as cuts for the graph.
#include <utility>

#include "lang/syntax/definitions.h"
#include "lang/translate/times.h"
#include "lang/translate/translator.h"

namespace fw::lang {
namespace {

using graph::Subscript;
using graph::View;

bool is_new_axis(const Expr& item) {
    return item.kind == Kind::name && is_one_of(item.token.text, "None np.newaxis");
}

}  // namespace

/// Whether it is a part of a variable, and not of the call's arrays.
bool Translator::is_declared(const Expr& expr) const {
    if (numpy_ == nullptr) return true;
    if (expr.kind == Kind::subscript || expr.kind == Kind::member)
        return is_declared(expr.operands[0]);
    const Place* place = expr.kind == Kind::name ? find(expr.token.text) : nullptr;
    return place != nullptr && (place->type.is_array() || place->type.is_vector());
}

Rvalue Translator::on_whole_arrays(Span span, NumpyOperators::Side operation) {
    if (!is_straight_ || (frames_.size() != 2 && !python_)) {
        source_.fail(span,
                     "a reduction, a subscript or a product cannot follow a loop, a branch or a "
                     "variable that changes");
    }
    NumpyOperators& numpy = lambda_ != nullptr ? lambda_->numpy() : *numpy_;
    ShapeSources outer = std::exchange(sources_, {});
    Rvalue value = numpy.unconditionally(operation);
    sources_.merge(outer);
    return lambda_ != nullptr ? lambda_->from_numpy(value) : value;
}

ReductionOptions Translator::options_of(const Token& function, std::span<const Expr> arguments) {
    return read_reduction_options(source_, function, arguments, [&](const Expr& expr) {
        const Rvalue value = with_sources(expr).first;
        return value.type.is_scalar() ? b_.known(value.parts[0]) : std::nullopt;
    });
}

Rvalue Translator::reduce(const Expr& call) {
    const Token& name = call.token;
    if (call.operands.empty()) source_.fail(call.span, "'{}' needs something to reduce", name.text);
    NumpyOperators& numpy = lambda_ != nullptr ? lambda_->numpy() : *numpy_;
    return on_whole_arrays(call.span, [&] {
        const ReductionOptions options = options_of(name, std::span(call.operands).subspan(1));
        Rvalue each = translate(call.operands[0]);
        if (lambda_ != nullptr) each = lambda_->to_numpy(each);
        each.span = call.span;
        const auto total = [&](const Token& how, const Shaped& terms) {
            sources_ = terms.second;
            NumpyOperators::Reducing reducing(b_, cuts_, std::string(source_.excerpt(call.span)),
                                              options, sources_);
            return numpy.reduce(how, terms.first, options.ddof, reducing);
        };
        const std::string_view word = unqualified(name.text);
        if (time_type_of(each)) {
            const ShapeSources own = sources_;
            return Times(numpy, source_, b_, call.span)
                .reduce(word, each, [&](std::string how, const Rvalue& terms) {
                    return total({std::move(how), name.span}, {terms, own});
                });
        }
        if (!each.type.is_complex()) return total(name, {each, sources_});
        if (word.ends_with("prod"))
            source_.fail(
                call.span,
                "'{}' takes no complex numbers; take it of their abs(), and add up their angle()",
                word);
        if (!is_one_of(word, "sum cumsum mean var std"))
            source_.fail(call.span, "complex numbers have no order; take '{}' of their abs()",
                         word);
        const Token how = word == "std" ? Token{"var", name.span} : name;
        Rvalue parts =
            on_parts({each, sources_}, [&](const Shaped& part) { return total(how, part); });
        if (!how.text.ends_with("var")) return parts;
        Rvalue variance = numpy.binary({"+", name.span}, parts.items[0], parts.items[1], call.span);
        if (word == "var") return variance;
        return numpy
            .call({Kind::call, {"sqrt", name.span}, call.span, std::vector<Expr>(1)},
                  {&variance, 1})
            .value();
    });
}

Rvalue Translator::on_parts(const Shaped& array, FunctionRef<Rvalue(const Shaped&)> operation) {
    const auto& [value, sources] = array;
    if (const auto time = time_type_of(value))
        return time_of(*time, operation({value.items[0], sources}));
    if (!value.type.is_complex()) return operation(array);
    ShapeSources all;
    std::vector<Rvalue> parts;
    for (Rvalue part : value.items) {
        part.span = value.span;
        sources_.clear();
        parts.push_back(operation({part, sources}));
        all.merge(sources_);
    }
    sources_ = std::move(all);
    return NumpyOperators::complex_of(parts[0], parts[1], value.span);
}

std::uint32_t Translator::pass_out(const Shaped& array) {
    const auto& [value, sources] = array;
    if (!value.type.is_scalar())
        source_.fail(value.span, "expected a number, but this is {}", value.type.name());
    return cuts_.pass_out(value.parts[0], sources, source_.excerpt(value.span));
}

Rvalue Translator::viewed(const Rvalue& model, const View& view,
                          const std::vector<std::uint32_t>& operands, Span span) {
    const ir::Type type = b_.type_of(model.parts[0]);
    const std::uint32_t input =
        cuts_.add_once(view, operands, {.name = std::string(source_.excerpt(span)), .type = type});
    sources_.insert(input);
    return {.type = model.type,
            .parts = {b_.input(input, 0, type)},
            .span = span,
            .strength = std::max(model.strength, Rvalue::Strength::weak),
            .origin = model.origin,
            .range = model.range};
}

Rvalue Translator::transposed(const Expr& array, Span span) {
    return on_whole_arrays(span, [&] {
        const Shaped operand = with_sources(array);
        const auto transpose = [&](const Shaped& part) {
            return viewed(part.first, {View::Kind::transpose}, {pass_out(part)}, span);
        };
        if (!cuts_.are_numbers(operand.second)) return on_parts(operand, transpose);
        sources_ = operand.second;
        return operand.first;
    });
}

Translator::Shaped Translator::subscript_value(const Expr& expr, bool is_bound, bool may_be_mask) {
    Shaped index = with_sources(expr);
    const Rvalue& value = index.first;
    if (value.type.is_scalar() && value.scalar() == DType::boolean) {
        if (may_be_mask && !cuts_.are_numbers(index.second)) return index;
        source_.fail(expr.span,
                     "a mask must be an array, and the only subscript; beside others, use "
                     "flatnonzero(mask)");
    }
    if (!value.type.is_scalar() || !is_integer(value.scalar())) {
        source_.fail(expr.span,
                     "a subscript must be an integer, but this is {}; cast it, as in int32(...)",
                     value.type.name());
    }
    if (is_bound && !cuts_.are_numbers(index.second))
        source_.fail(
            expr.span,
            "a slice's bounds must be plain numbers, and not depend on an array or on size()");
    return index;
}

/// As an int64, which the host computes.
std::uint32_t Translator::pass_number(const Shaped& number) {
    ir::Term value = operators_->term(number.first.parts[0]);
    if (value.type() == DType::uint64)
        value = apply(ir::Op::min, value, value.with(b_.constant({DType::uint64, INT64_MAX})));
    return cuts_.add_output(value.to(DType::int64).value, number.second,
                            source_.excerpt(number.first.span));
}

Rvalue Translator::subscripted(const Expr& expr) {
    const Expr& whole = expr.operands[0];
    if (whole.kind == Kind::call && is_defined(whole.token.text) &&
        definition_of(whole.token.text).gives_tuple)
        return call_defined(whole, &expr.operands[1]);
    const Shaped array = with_sources(whole);
    if (array.first.label.starts_with(private_mark)) {
        source_.fail(
            expr.span,
            "this is only the first of the tuple that NumPy gives; name each, as in 'a, b = {}(x)'",
            array.first.label.substr(1));
    }
    if (array.first.type == tuple_type()) {
        const std::int64_t place =
            operators_->constant_integer(translate(expr.operands[1]), "an index into a tuple");
        if (place < 0 || place >= std::ssize(array.first.items))
            source_.fail(expr.span, "the tuple has no item {}", place);
        sources_ = array.second;
        return array.first.items[place];
    }
    if (cuts_.are_numbers(array.second))
        source_.fail(expr.operands[0].span, "this is one number, so it takes no subscript");
    std::vector<std::uint32_t> operands(1);
    View view{View::Kind::subscript};
    std::vector<Shaped> indices;
    const Expr& all = expr.operands[1];
    for (const Expr& item : all.kind == Kind::list ? std::span(all.operands) : std::span(&all, 1)) {
        Subscript& subscript = view.subscripts.emplace_back(Subscript{Subscript::Kind::slice});
        if (item.kind == Kind::slice) {
            for (std::size_t i = 0; i < item.operands.size(); ++i) {
                const Expr& bound = item.operands[i];
                subscript.has_bound.at(i) = bound && !is_new_axis(bound);
                if (subscript.has_bound.at(i))
                    operands.push_back(pass_number(subscript_value(bound, true)));
            }
        } else if (is_new_axis(item)) {
            subscript.kind = Subscript::Kind::new_axis;
        } else if (item.kind == Kind::name && item.token.is("...")) {
            if (std::ranges::count(view.subscripts, Subscript::Kind::ellipsis, &Subscript::kind) >
                0)
                source_.fail(item.span, "a subscript can have only one '...'");
            subscript.kind = Subscript::Kind::ellipsis;
        } else {
            subscript.kind = Subscript::Kind::index;
            const Shaped& index = indices.emplace_back(subscript_value(item, false, &item == &all));
            if (index.first.scalar() == DType::boolean) return selected(array, index, expr.span);
            const bool is_number = cuts_.are_numbers(index.second);
            if (!is_number) view.kind = View::Kind::table;
            operands.push_back(is_number ? pass_number(index) : pass_out(index));
        }
    }
    return on_parts(array, [&](const Shaped& part) {
        if (view.kind == View::Kind::table) {
            Rvalue element = part.first;
            element.span = expr.span;
            return gather(element, add_table(part, view, operands, expr.span), indices);
        }
        operands[0] = pass_out(part);
        return viewed(part.first, view, operands, expr.span);
    });
}

Rvalue Translator::selected(const Shaped& array, const Shaped& mask, Span span) {
    const std::string name(source_.excerpt(span));
    const ir::Parameter count{.name = name,
                              .type = options_.typing.is_large ? DType::int64 : DType::int32};
    const std::uint32_t ones =
        cuts_.add_output(b_.convert(mask.first.parts[0], count.type), mask.second, name);
    return on_parts(array, [&](const Shaped& part) {
        const std::uint32_t values = pass_out(part);
        const std::uint32_t lined_up =
            cuts_.add_once(View{View::Kind::mask}, {ones, values}, count);
        const std::uint32_t packed =
            cuts_.add_once(graph::Select(), {lined_up, values},
                           {.name = name, .type = b_.type_of(part.first.parts[0])});
        const std::uint32_t length = cuts_.add_once(
            graph::Measure(), {cuts_.add_once(graph::Count(), {packed}, count)}, count);
        return viewed(part.first, {View::Kind::kept}, {packed, length}, span);
    });
}

std::uint32_t Translator::add_table(const Shaped& array, const View& view,
                                    std::vector<std::uint32_t> operands, Span span) {
    operands[0] = pass_out(array);
    const auto rank = std::ranges::count(view.subscripts, Subscript::Kind::index, &Subscript::kind);
    const std::uint32_t table = cuts_.add_once(view, operands,
                                               {.name = std::string(source_.excerpt(span)),
                                                .type = b_.type_of(array.first.parts[0]),
                                                .is_indexed = true,
                                                .whole_axes = static_cast<int>(rank)});
    sources_.insert(table);
    return table;
}

ir::Term Translator::fact_of_table(std::uint32_t table, ir::Role role, std::optional<int> axis) {
    return operators_->term(
        b_.supplied({.name = b_.parameter(table).name,
                     .role = role,
                     .type = role == ir::Role::size ? DType::int32 : DType::int64,
                     .axis = axis,
                     .of = table}));
}

Rvalue Translator::gather(const Rvalue& array, std::uint32_t table,
                          std::span<const Shaped> indices) {
    using ir::Role;
    ir::Term offset = fact_of_table(table, Role::offset, std::nullopt);
    for (int axis = 0; const Shaped& given : indices) {
        const Span span = given.first.span;
        const bool is_number = cuts_.are_numbers(given.second);
        const Rvalue value =
            is_number ? given.first
                      : viewed(given.first, {View::Kind::index}, {pass_out(given), table}, span);
        ir::Term index = operators_->term(value.parts[0]);
        if (is_float(index.type())) source_.fail(span, "this index is too large");
        const ir::Term length = fact_of_table(table, Role::size, axis);
        if (is_signed_integer(index.type()) && (!value.range || value.range->low < 0))
            index = select(index < 0, index + length.to(index.type()), index);
        // As unsigned, an index that is still negative is a huge one.
        index = index.to(size_of(index.type()) == 8 ? DType::uint64 : DType::uint32);
        const ir::Value checked = b_.guard(
            index.to(DType::int32).value, (index < length.to(index.type())).value,
            source_.annotate(span,
                             fmt::format("index out of range in '{}'", b_.parameter(table).name)));
        offset = offset +
                 index.with(checked).to(DType::int64) * fact_of_table(table, Role::stride, axis++);
    }
    return read_table(array, table, offset);
}

Rvalue Translator::read_table(const Rvalue& array, std::uint32_t table, ir::Term offset) {
    return {.type = array.type,
            .parts = {b_.access(ir::Op::read, table, b_.parameter(table).type, {offset.value})},
            .span = array.span,
            .strength = std::max(array.strength, Rvalue::Strength::weak),
            .origin = array.origin,
            .range = array.range};
}

Rvalue Translator::product(const Rvalue& left, const Expr& right, Span span) {
    const ShapeSources left_sources = std::exchange(sources_, {});
    const auto [other, right_sources] = with_sources(right);
    b_.origin = origin_of(span);
    auto [a, b] = numpy_->as_factors(left, other, span);
    a.span = left.span;
    b.span = right.span;
    const Shaped second{b, right_sources};
    // With a complex factor, these are the products of each part with each.
    const auto times = [&](const Shaped& part) {
        return on_parts(second, [&](const Shaped& own) { return real_product(part, own, span); });
    };
    if (!a.type.is_complex() || !b.type.is_complex()) return on_parts({a, left_sources}, times);
    const Rvalue of_real = times({a.items[0], left_sources});
    ShapeSources first_sources = sources_;
    const Rvalue of_imag = times({a.items[1], left_sources});
    sources_.merge(first_sources);
    return NumpyOperators::complex_of(
        numpy_->binary({"-", span}, of_real.items[0], of_imag.items[1], span),
        numpy_->binary({"+", span}, of_real.items[1], of_imag.items[0], span), span);
}

Rvalue Translator::real_product(const Shaped& left, const Shaped& right, Span span) {
    const Rvalue& a = left.first;
    const Rvalue& b = right.first;
    const std::uint32_t first = pass_out(left);
    const std::uint32_t second = pass_out(right);
    const Rvalue rows = viewed(a, {View::Kind::left_factor}, {first, second}, a.span);
    const Rvalue columns = viewed(b, {View::Kind::right_factor}, {second, first}, b.span);

    NumpyOperators::Reducing reducing(b_, cuts_, std::string(source_.excerpt(span)), {{{-1}}},
                                      sources_);
    using Product = graph::Reduce::Product;
    reducing.mark_product(is_float(a.scalar()) ? Product::of_floats : Product::exact,
                          {first, second});
    return numpy_->reduce({"sum", span}, operators_->binary({"*", span}, rows, columns, span), 0,
                          reducing);
}

}  // namespace fw::lang
