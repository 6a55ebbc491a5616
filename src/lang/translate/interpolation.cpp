// NumPy's interp, under any rules.
#include "lang/translate/python.h"

namespace fw::lang {

using ir::Term;

Translator::Table Translator::table_of(const Expr& array, std::string_view function) {
    if (python_) return python_->table_of(array);
    const Span span = array.span;
    if (is_declared(array)) {
        const Place place = place_of(array);
        if (!place.type.is_array() || !place.type.element().is_scalar())
            source_.fail(span, "interp takes an array of numbers here, but this is {}",
                         place.type.name());
        return {length_of(place),
                [=, this](Term index) { return read(element_of(place, index), span); }};
    }
    Shaped whole;
    std::uint32_t table = 0;
    on_whole_arrays(span, [&] {
        whole = with_sources(array);
        if (cuts_.are_numbers(whole.second))
            source_.fail(span, "{} takes an array here, but this is one number", function);
        const std::uint32_t first = pass_number({operators_->literal({"0"}, false, span), {}});
        table = add_table(whole, {graph::View::Kind::table, {{graph::Subscript::Kind::index}}},
                          {0, first}, span);
        return whole.first;
    });
    const Term start = fact_of_table(table, ir::Role::offset, std::nullopt);
    const Term stride = fact_of_table(table, ir::Role::stride, 0);
    return {fact_of_table(table, ir::Role::size, 0), [=, this](Term index) {
                return read_table(whole.first, table, start + index.to(DType::int64) * stride);
            }};
}

Rvalue Translator::interpolate(const Expr& call) {
    const Span span = call.span;
    const std::span<const Expr> args = call.operands;
    if (args.size() < 3 || args.size() > 5) require_arity(source_, call, 3);
    const Rvalue x = translate(args[0]);
    const Table xp = table_of(args[1]);
    const Table fp = table_of(args[2]);
    const Term zero = xp.length.number(0);
    const Term last = zero.with(
        b_.guard((xp.length - 1).value, ((xp.length == fp.length) & (xp.length > 0)).value,
                 source_.annotate(span, "interp needs two arrays of one length, which is not 0")));

    std::array ends{fp.at(zero), fp.at(last)};
    for (std::size_t i = 3; i < args.size(); ++i) {
        const bool is_named = args[i].kind == Kind::keyword;
        if (is_named && !is_one_of(args[i].token.text, "left right"))
            source_.fail(args[i].token.span, "interp has no '{}' here; it takes left and right",
                         args[i].token.text);
        ends.at(is_named ? std::size_t{args[i].token.is("right")} : i - 3) =
            translate(is_named ? args[i].operands[0] : args[i]);
    }
    const auto on = [&](const char* symbol, const Rvalue& a, const Rvalue& b) {
        return operators_->binary({symbol, span}, a, b, span);
    };
    const auto either = [&](const Rvalue& test, const Rvalue& a, const Rvalue& b) {
        return operators_->choose(test, [&] { return a; }, [&] { return b; }, span);
    };

    // Every element takes as many steps, so the lanes of a vector stay together.
    const Term below = zero.with(
        b_.loop({zero.value, last.value}, std::array{DType::int32}, [&](const ir::Values& state) {
            const Term first = zero.with(state[0]);
            const Term count = zero.with(state[1]);
            b_.exit_if((count <= 1).value, {first.value});
            const Term half = count >> 1;
            const Term is_past = zero.with(operators_->condition(on("<=", xp.at(first + half), x)));
            return ir::Values{select(is_past, first + half, first).value, (count - half).value};
        })[0]);
    const Term above = apply(ir::Op::min, below + 1, last);
    const std::array xs{xp.at(below), xp.at(above)};
    const std::array ys{fp.at(below), fp.at(above)};
    const Rvalue rise = on("*", on("-", ys[1], ys[0]), operators_->literal({"1.0"}, false, span));
    const Rvalue slope = on("/", rise, on("-", xs[1], xs[0]));
    const auto from = [&](std::size_t i) {
        return on("+", on("*", slope, on("-", x, xs.at(i))), ys.at(i));
    };
    // An infinite end makes NaN of the line from it.
    Rvalue y = either(on("==", from(0), from(0)), from(0), from(1));
    y = either(on("&", on("==", ys[0], ys[1]), on("==", x, x)), ys[0], y);
    for (const std::size_t i : {0, 1}) y = either(on("==", x, xs.at(i)), ys.at(i), y);
    return either(on("<", x, xp.at(zero)), ends[0], either(on(">", x, xp.at(last)), ends[1], y));
}

}  // namespace fw::lang
