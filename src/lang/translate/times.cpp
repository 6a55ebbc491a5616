#include "lang/translate/times.h"

#include "support/text.h"

namespace fw::lang {
namespace {

bool is_date(const Rvalue& x) {
    return time_type_of(x).value_or(TimeType()).is_date;
}

bool is_duration(const Rvalue& x) {
    return time_type_of(x) && !is_date(x);
}

bool is_real(const Rvalue& x) {
    return x.type.is_scalar() && is_float(x.scalar());
}

/// Whether it can stand for a duration.
bool is_amount(const Rvalue& x) {
    return is_duration(x) || (x.type.is_scalar() && !is_real(x));
}

bool are_comparable(const Rvalue& a, const Rvalue& b) {
    return (is_date(a) && is_date(b)) || (is_amount(a) && is_amount(b));
}

}  // namespace

std::optional<TimeType> time_type_of(const Rvalue& value) {
    return value.type.is_struct() ? TimeType::named(value.type.name()) : std::nullopt;
}

bool has_time(Rvalues args) {
    return std::ranges::any_of(args, [](const Rvalue& x) { return time_type_of(x).has_value(); });
}

Rvalue time_of(const TimeType& type, Rvalue ticks) {
    ticks.type = DType::int64;
    ticks.strength = Rvalue::Strength::strong;
    ticks.origin = Rvalue::Origin::cast;
    return {.type = Type::structure(type.name(), {}), .span = ticks.span, .items = {ticks}};
}

Rvalue Times::on(std::string_view symbol, const Rvalue& a, const Rvalue& b) {
    return numbers_.binary({std::string(symbol), span_}, a, b, span_);
}

Rvalue Times::apply(std::string_view name, std::vector<Rvalue> args) {
    return numbers_
        .call({Kind::call, {std::string(name), span_}, span_, std::vector<Expr>(args.size())}, args)
        .value();
}

Rvalue Times::number(Int128 value) {
    return numbers_.literal({fmt::format("{}", value < 0 ? -value : value), span_}, value < 0,
                            span_);
}

Rvalue Times::is_nat(const Rvalue& x) {
    return time_type_of(x) ? on("==", x.items[0], number(INT64_MIN)) : on("!=", x, x);
}

Rvalue Times::unless(const Rvalue& test, const TimeType& type, Operators::Side value) {
    return time_of(type, numbers_.choose(test, [&] { return number(INT64_MIN); }, value, span_));
}

TimeType Times::finer(const Rvalue& a, const Rvalue& b) const {
    const TimeType first = time_type_of(a).value_or(TimeType());
    const TimeType second = time_type_of(b).value_or(TimeType());
    const bool has_date = first.is_date || second.is_date;
    if (second.ticks_in(first)) return {has_date, first.unit};
    if (first.ticks_in(second)) return {has_date, second.unit};
    source_.fail(span_,
                 "neither the unit of {} nor that of {} is a whole number of the other; convert "
                 "one with astype before the call",
                 first.name(), second.name());
}

Rvalue Times::ticks(const Rvalue& x, const TimeType& type) {
    const std::optional<TimeType> own = time_type_of(x);
    return own ? on("*", x.items[0], number(own->ticks_in(type).value())) : apply("int64", {x});
}

std::vector<Rvalue> Times::refused(std::string_view operation, std::vector<Rvalue> args) {
    std::vector<std::string> names;
    for (const Rvalue& x : args)
        names.emplace_back(x.type.is_scalar() ? name_of(x.scalar()) : x.type.name());
    const std::string message = fmt::format(
        "'{}' does not take {}; to get a number, divide a difference by timedelta64(1, 's') or its "
        "like",
        operation, join(names, " and "));
    // Before a call gives them types, all inputs are floats.
    if (std::ranges::none_of(args, is_real) || NumpyOperators::has_complex(args))
        source_.fail(span_, "{}", message);
    for (Rvalue& x : args) {
        if (time_type_of(x)) x = apply("float32", {x.items[0]});
        x.parts[0] = b_.guard(x.parts[0], b_.boolean(false),
                              Fault(source_.annotate(span_, message), ErrorKind::kernel));
    }
    return args;
}

Rvalue Times::scaled(std::string_view symbol, const Rvalue& duration, const Rvalue& factor) {
    const TimeType type = time_type_of(duration).value();
    const Rvalue& count = duration.items[0];
    if (is_real(factor)) {
        const auto wide = [&](const Rvalue& x) {
            return ir::Term{&b_, apply("float64", {x}).parts[0]};
        };
        const Rvalue exact = numbers_.scalar(
            (symbol == "*" ? wide(count) * wide(factor) : wide(count) / wide(factor)).value, span_);
        return unless(on("|", is_nat(duration), apply("logical_not", {apply("isfinite", {exact})})),
                      type, [&] { return numbers_.truncated(exact, span_); });
    }
    const Rvalue whole = apply("int64", {factor});
    if (symbol == "*") return unless(is_nat(duration), type, [&] { return on("*", count, whole); });
    // Both of NumPy's divisions truncate here.
    return unless(on("|", is_nat(duration), on("==", whole, number(0))), type,
                  [&] { return on("//", on("-", count, apply("fmod", {count, whole})), whole); });
}

Rvalue Times::binary(std::string_view symbol, const Rvalue& left, const Rvalue& right) {
    if (symbol == "*" && is_duration(right) && left.type.is_scalar())
        return scaled(symbol, right, left);
    if (is_one_of(symbol, "* / //") && is_duration(left) && right.type.is_scalar())
        return scaled(symbol, left, right);
    const bool are_durations = is_duration(left) && is_duration(right);
    const bool shifts =
        is_date(left) ? is_amount(right) : symbol == "+" && is_amount(left) && is_date(right);
    const bool is_allowed =
        is_one_of(symbol, "/ // %")
            ? are_durations
            : (is_one_of(symbol, "+ -")
                   ? shifts || (are_comparable(left, right) && (symbol == "-" || !is_date(left)))
                   : is_one_of(symbol, comparison_symbols) && are_comparable(left, right));
    if (!is_allowed) {
        const std::vector both = refused(symbol, {left, right});
        return on(symbol, both[0], both[1]);
    }
    const TimeType type{shifts, finer(left, right).unit};
    const Rvalue has_nat = on("|", is_nat(left), is_nat(right));
    const auto on_ticks = [&] { return on(symbol, ticks(left, type), ticks(right, type)); };
    if (is_one_of(symbol, "+ -")) return unless(has_nat, type, on_ticks);
    if (symbol == "%")
        return unless(on("|", has_nat, on("==", right.items[0], number(0))), type, on_ticks);
    const auto otherwise = [&] {
        if (symbol == "//") return number(0);
        const char* name = symbol == "/" ? "nan" : (symbol == "!=" ? "True" : "False");
        return numbers_.constant({Kind::name, {name}, span_}).value();
    };
    return numbers_.choose(has_nat, otherwise, on_ticks, span_);
}

Rvalue Times::choose(const Rvalue& test, const Rvalue& if_true, const Rvalue& if_false) {
    if (!are_comparable(if_true, if_false)) return refused("where", {if_true, if_false})[0];
    const TimeType type = finer(if_true, if_false);
    const auto side = [&](const Rvalue& x) {
        return [&] { return unless(is_nat(x), type, [&] { return ticks(x, type); }).items[0]; };
    };
    return time_of(type, numbers_.choose(test, side(if_true), side(if_false), span_));
}

Rvalue Times::extreme(std::string_view name, const Rvalue& a, const Rvalue& b) {
    if (!are_comparable(a, b)) return apply(name, refused(name, {a, b}));
    const Rvalue is_better = on(name.find("min") != std::string_view::npos ? "<" : ">", a, b);
    return choose(on("|", is_better, is_nat(name.starts_with('f') ? b : a)), a, b);
}

Rvalue Times::call(std::string_view name, Rvalues args) {
    const Rvalue& x = args[0];
    const auto takes = [&](std::string_view names, std::size_t arity) {
        return args.size() == arity && is_one_of(name, names);
    };
    if (takes("isnat isnan", 1)) return is_nat(x);
    if (takes("isfinite", 1)) return apply("logical_not", {is_nat(x)});
    if (takes("int64", 1)) return x.items[0];
    if (takes("min max minimum maximum fmin fmax", 2)) return extreme(name, x, args[1]);
    if (takes("clip", 3)) return apply("minimum", {apply("maximum", {x, args[1]}), args[2]});
    if (takes("add subtract", 2)) return binary(name == "add" ? "+" : "-", x, args[1]);
    if (takes("- + negative positive abs absolute", 1) && is_duration(x))
        return unless(is_nat(x), time_type_of(x).value(),
                      [&] { return apply(name, {x.items[0]}); });
    return apply(name, refused(name, {args.begin(), args.end()}));
}

Rvalue Times::reduce(std::string_view name, const Rvalue& x,
                     FunctionRef<Rvalue(std::string, const Rvalue&)> total) {
    const TimeType type = time_type_of(x).value();
    const Rvalue& count = x.items[0];
    if (name == "argmin") return total("argmin", count);
    if (name == "min") return time_of(type, total("min", count));
    if (is_one_of(name, "max argmax")) {
        // Turned by one place, so that NaT is the highest.
        Rvalue last = number(INT64_MAX);
        const Rvalue most = total(
            std::string(name),
            numbers_.choose(
                is_nat(x), [&] { return last; }, [&] { return on("-", count, number(1)); }, span_));
        return name == "argmax"
                   ? most
                   : unless(on("==", most, last), type, [&] { return on("+", most, number(1)); });
    }
    if (!is_one_of(name, "sum mean") || type.is_date) refused(name, {x});
    const Rvalue is_known = apply("logical_not", {is_nat(x)});
    Rvalue sum = total("sum", on("*", count, is_known));
    const Rvalue whole =
        unless(on(">", total("sum", is_nat(x)), number(0)), type, [&] { return sum; });
    return name == "sum" ? whole : scaled("/", whole, total("sum", is_known));
}

Rvalue Times::construct(const Expr& call, FunctionRef<Rvalue(const Expr&)> translate) {
    const std::vector<Expr>& args = call.operands;
    std::optional<TimeType> type;
    if (args.size() == 2 && args[0].kind != Kind::text && args[1].kind == Kind::text) {
        const std::string unit = args[1].token.text.substr(1, args[1].token.text.size() - 2);
        type = TimeType::named(TimeType{call.token.text.ends_with("datetime64"), unit}.name());
    }
    if (!type)
        source_.fail(span_,
                     "a time here is a count and a unit, as in timedelta64(1, 'D'); pass any other "
                     "as an input");
    return time_of(*type, numbers_.truncated(translate(args[0]), span_));
}

}  // namespace fw::lang
