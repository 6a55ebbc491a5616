// Complex numbers under NumPy's rules. Each is two floats of one type and strength.
#include "lang/translate/numpy_operators.h"

namespace fw::lang {

using ir::Op;
using ir::Term;

bool NumpyOperators::has_complex(Rvalues args) {
    return std::ranges::any_of(args, &Type::is_complex, &Rvalue::type);
}

Rvalue NumpyOperators::complex_of(const Rvalue& real, const Rvalue& imag, Span span) {
    Rvalue value{.type = Type::complex(real.scalar()), .span = span, .strength = real.strength};
    value.items = {real, imag};
    return value;
}

Rvalue NumpyOperators::part_of(const Rvalue& x, std::size_t part) {
    if (x.type.is_complex()) return x.items[part];
    return part == 0 ? x : literal({is_float(x.scalar()) ? "0.0" : "0"}, false, x.span);
}

Rvalue NumpyOperators::on_complex(Rvalues args, Span span, ComplexOperation compute) {
    std::vector<Rvalue> parts;
    for (const Rvalue& arg : args) parts.push_back(part_of(arg, 0));
    Result result = result_of(Operation::quotient, parts, span);
    result.dtype = std::max(result.dtype, DType::float32);
    const DType type = float_type(result);
    const bool is_pythons = result.strength != Strength::strong && type == DType::float64;
    const ir::FlagScope flags(b_, is_pythons ? ir::Flags{} : b_.flags);
    std::vector<Complex> values;
    for (const Rvalue& arg : args) {
        values.push_back({as_float(part_of(arg, 0), type), as_float(part_of(arg, 1), type),
                          !arg.type.is_complex()});
    }
    const Complex z = compute(values);
    return complex_of(from_float(z.real, result), from_float(z.imag, result), span);
}

Rvalue NumpyOperators::complex_binary(const Token& symbol, Rvalues both, Span span) {
    if (symbol.is("==") || symbol.is("!=")) {
        const auto on_part = [&](std::size_t i) {
            return binary(symbol, part_of(both[0], i), part_of(both[1], i), span);
        };
        return logical(symbol.is("==") ? "and" : "or", std::array{on_part(0), on_part(1)}, span);
    }
    if (!is_one_of(symbol.text, "+ - * / **")) {
        source_.fail(symbol.span, "'{}' does not take complex numbers; use abs(), real() or imag()",
                     symbol.text);
    }
    return on_complex(both, span, [&](std::span<const Complex> z) {
        if (symbol.is("**")) return lang::power(z[0], z[1]);
        if (symbol.is("*")) return z[0] * z[1];
        if (symbol.is("/")) return z[0] / z[1];
        return symbol.is("+") ? z[0] + z[1] : z[0] - z[1];
    });
}

std::optional<Rvalue> NumpyOperators::make_complex(const Expr& call, Rvalues args) {
    const std::string_view name = unqualified(call.token.text);
    if (name == "complex64" || name == "complex128") {
        require_arity(source_, call, 1);
        const DType type = name == "complex64" ? DType::float32 : DType::float64;
        return complex_of(cast(part_of(args[0], 0), type, call.span),
                          cast(part_of(args[0], 1), type, call.span), call.span);
    }
    if (name == "complex") {
        if (args.size() != 1) require_arity(source_, call, 2);
        return on_complex(args, call.span, [](std::span<const Complex> z) -> Complex {
            if (z.size() == 1) return z[0];
            if (z[0].is_real && z[1].is_real) return {z[0].real, z[1].real};
            return {z[0].real - z[1].imag, z[0].imag + z[1].real};
        });
    }
    if (!call.token.is("cmath.rect")) return std::nullopt;
    require_arity(source_, call, 2);
    return on_complex(args, call.span, [](std::span<const Complex> z) {
        return Complex{z[0].real * apply(Op::cos, z[1].real),
                       z[0].real * apply(Op::sin, z[1].real)};
    });
}

std::optional<Rvalue> NumpyOperators::call_complex(const Expr& call, Rvalues args) {
    if (auto made = make_complex(call, args)) return made;
    const Token& token = call.token;
    const std::string_view name = unqualified(token.text);
    const bool is_complex = has_complex(args) || token.text.starts_with("cmath.");
    const auto takes = [&](std::string_view names, std::size_t arity) {
        if (is_one_of(name, names)) require_arity(source_, call, arity);
        return is_one_of(name, names);
    };
    const auto on_parts = [&](std::string_view function, Rvalues parts) {
        const Expr inner{Kind::call,
                         {std::string(function), token.span},
                         call.span,
                         std::vector<Expr>(parts.size())};
        return this->call(inner, parts).value();
    };
    if (takes("real imag", 1)) return part_of(args[0], name == "real" ? 0 : 1);
    if (takes("angle phase", 1))
        return on_parts("atan2", std::array{part_of(args[0], 1), part_of(args[0], 0)});
    if (!is_complex) return takes("conj conjugate", 1) ? std::optional(args[0]) : std::nullopt;

    if (token.text.starts_with("math."))
        source_.fail(token.span, "'{}' takes no complex number; use cmath's or NumPy's",
                     token.text);
    if (takes("abs absolute", 1)) return on_parts("hypot", args[0].items);
    if (takes("isnan isinf isfinite", 1)) {
        const auto test = [&](std::size_t i) {
            return on_parts(name, std::array{part_of(args[0], i)});
        };
        return logical(name == "isfinite" ? "and" : "or", std::array{test(0), test(1)}, call.span);
    }
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> symbols{
        {{"add", "+"},
         {"subtract", "-"},
         {"equal", "=="},
         {"not_equal", "!="},
         {"multiply", "*"},
         {"divide true_divide", "/"},
         {"pow power", "**"}}};
    for (const auto& [names, symbol] : symbols) {
        if (takes(names, 2))
            return complex_binary({std::string(symbol), token.span}, args, call.span);
    }
    const ComplexFunction function = complex_function(name);
    if (function == nullptr) {
        source_.fail(token.span, "'{}' does not take complex numbers; use abs(), real() or imag()",
                     token.text);
    }
    if (!token.is("cmath.log") || args.size() != 2) require_arity(source_, call, 1);
    return on_complex(args, call.span, [&](std::span<const Complex> z) {
        return z.size() == 1 ? function(z[0]) : function(z[0]) / function(z[1]);
    });
}

}  // namespace fw::lang
