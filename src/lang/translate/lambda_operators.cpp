#include "lang/translate/lambda_operators.h"

namespace fw::lang {

LambdaOperators::LambdaOperators(const Source& source, ir::Builder& builder, const Typing& typing,
                                 bool may_fold)
    : COperators(source, builder, typing, true),
      in_one_float_([&] {
          Typing own = typing;
          own.dtype = real();
          return own;
      }()),
      numpy_(source, builder, in_one_float_, promotion_of(Rules::formula), may_fold) {}

Rvalue LambdaOperators::to_numpy(const Rvalue& x) {
    return x.is_flexible() ? COperators::convert(x, real()) : x;
}

Rvalue LambdaOperators::from_numpy(const Rvalue& x) {
    if (x.type.is_complex())
        return NumpyOperators::complex_of(from_numpy(x.items[0]), from_numpy(x.items[1]), x.span);
    const DType exact = numpy_.variable_type(x);
    return scalar(
        numpy_.convert(x, x.origin == Rvalue::Origin::computed ? exact : ir::promoted(x.scalar()))
            .parts[0],
        x.span);
}

Rvalue LambdaOperators::unary(const Token& symbol, const Rvalue& x, Span span) {
    return x.type.is_complex() ? from_numpy(numpy_.unary(symbol, x, span))
                               : COperators::unary(symbol, x, span);
}

Rvalue LambdaOperators::binary(const Token& symbol, const Rvalue& left, const Rvalue& right,
                               Span span) {
    if (!left.type.is_complex() && !right.type.is_complex())
        return COperators::binary(symbol, left, right, span);
    return from_numpy(numpy_.binary(symbol, to_numpy(left), to_numpy(right), span));
}

std::optional<Rvalue> LambdaOperators::call(const Expr& call, Rvalues args) {
    const bool selects = call.token.is("select") && args.size() == 3;
    const bool is_numpys = NumpyOperators::has_complex(args) || call.token.is("cmath.rect") ||
                           is_one_of(call.token.text, "complex real imag conj angle");
    if (!is_numpys && !selects) return COperators::call(call, args);
    if (!is_numpys)
        return choose(args[0], [&] { return args[1]; }, [&] { return args[2]; }, call.span);
    std::vector<Rvalue> own;
    for (const Rvalue& arg : args) own.push_back(to_numpy(arg));
    const std::optional<Rvalue> value =
        selects ? numpy_.choose(
                      own[0], [&] { return own[1]; }, [&] { return own[2]; }, call.span)
                : numpy_.call(call, own);
    return value ? std::optional(from_numpy(*value)) : std::nullopt;
}

Rvalue LambdaOperators::convert(const Rvalue& x, const Type& type) {
    if (!type.is_complex()) return COperators::convert(x, type);
    const auto part = [&](std::size_t i) {
        return from_numpy(numpy_.convert(numpy_.part_of(to_numpy(x), i), real())).parts[0];
    };
    return {type, {part(0), part(1)}, x.span};
}

DType LambdaOperators::variable_type(const Rvalue& x) const {
    if (!x.type.is_complex()) return COperators::variable_type(x);
    return real() == DType::float32 ? DType::complex64 : DType::complex128;
}

}  // namespace fw::lang
