// Arithmetic on whole arrays, with NumPy's types. It is recorded, fused, and run when it is needed.
#pragma once

#include <flopwise/kernel.h>

namespace fw {

/// Any built-in of formulas that acts on each element, `where`, or the name of a type.
FLOPWISE_API Array ufunc(std::string_view name, std::span<const Arg> operands);
/// Any reduction of formulas, such as "sum", "std", "argmax", "any" or "median".
FLOPWISE_API Array reduction(std::string_view name, const Array& terms, const Along& along = {},
                             int ddof = 0);
/// "cumsum", "cumprod", "sort" or "argsort". With no axis it takes all in C order, and is flat.
FLOPWISE_API Array along_axis(std::string_view name, const Array& array, std::optional<int> axis);
/// Formulas of `_a`, `_b` and so on, such as "_a[_b]", whose shapes may depend on the data. They
/// run now, fused with those operands that have only been recorded.
FLOPWISE_API std::vector<Array> compute(std::span<const std::string> formulas,
                                        std::span<const Arg> operands);
/// Each element moves that far along the axis, and wraps round.
FLOPWISE_API Array roll(const Array& array, std::int64_t shift, int axis = 0);
/// Writes to the elements of an array or a view, as if the value had been computed first.
FLOPWISE_API void assign(const Array& target, const Arg& value);
/// Computes them now, together.
FLOPWISE_API void materialize(std::span<const Array> arrays);

template <class T>
concept ArrayOperand = std::same_as<T, Array> || Element<T> || ComplexElement<T>;
/// Arrays and numbers, with an array among them.
template <class... T>
concept ArrayOperands = (ArrayOperand<T> && ...) && (std::same_as<T, Array> || ...);

// clang-format off
#define FW_UFUNC(function, name)                                            \
    template <class... T> requires ArrayOperands<T...>                      \
    Array function(const T&... operands) { return ufunc(name, std::array{Arg(operands)...}); }
#define FW_NAMED(name) FW_UFUNC(name, #name)
#define FW_BINARY(op, name)                                                 \
    template <class A, class B> requires ArrayOperands<A, B>                \
    Array operator op(const A& a, const B& b) { return ufunc(name, std::array{Arg(a), Arg(b)}); }
#define FW_ASSIGNING(op, name)                                              \
    FW_BINARY(op, name)                                                     \
    template <ArrayOperand B>                                               \
    void operator op##=(const Array& a, const B& b) { assign(a, a op b); }
#define FW_REDUCTION(function, name)                                        \
    inline Array function(const Array& terms, const Along& along = {}) { return reduction(name, terms, along); }

FW_ASSIGNING(+, "add") FW_ASSIGNING(-, "subtract") FW_ASSIGNING(*, "multiply") FW_ASSIGNING(/, "divide")
FW_ASSIGNING(%, "remainder") FW_ASSIGNING(&, "bitwise_and") FW_ASSIGNING(|, "bitwise_or")
FW_ASSIGNING(^, "bitwise_xor") FW_ASSIGNING(<<, "left_shift") FW_ASSIGNING(>>, "right_shift")
FW_BINARY(<, "less") FW_BINARY(<=, "less_equal") FW_BINARY(>, "greater") FW_BINARY(>=, "greater_equal")
FW_BINARY(==, "equal") FW_BINARY(!=, "not_equal") FW_BINARY(&&, "logical_and") FW_BINARY(||, "logical_or")
inline Array operator-(const Array& a) { return ufunc("negative", std::array{Arg(a)}); }
inline Array operator~(const Array& a) { return ufunc("invert", std::array{Arg(a)}); }
inline Array operator!(const Array& a) { return ufunc("logical_not", std::array{Arg(a)}); }

FW_NAMED(abs) FW_NAMED(sqrt) FW_NAMED(cbrt) FW_NAMED(exp) FW_NAMED(exp2) FW_NAMED(expm1) FW_NAMED(log)
FW_NAMED(log2) FW_NAMED(log10) FW_NAMED(log1p) FW_NAMED(sin) FW_NAMED(cos) FW_NAMED(tan) FW_NAMED(asin)
FW_NAMED(acos) FW_NAMED(atan) FW_NAMED(sinh) FW_NAMED(cosh) FW_NAMED(tanh) FW_NAMED(asinh) FW_NAMED(acosh)
FW_NAMED(atanh) FW_NAMED(erf) FW_NAMED(erfc) FW_NAMED(floor) FW_NAMED(ceil) FW_NAMED(trunc) FW_NAMED(rint)
FW_NAMED(isnan) FW_NAMED(isinf) FW_NAMED(isfinite) FW_NAMED(real) FW_NAMED(imag) FW_NAMED(conj)
FW_NAMED(hypot) FW_NAMED(atan2) FW_NAMED(fmod) FW_NAMED(copysign) FW_NAMED(minimum) FW_NAMED(maximum)
FW_NAMED(where) FW_UFUNC(pow, "power")
FW_REDUCTION(sum, "sum") FW_REDUCTION(mean, "mean") FW_REDUCTION(variance, "var") FW_REDUCTION(deviation, "std")
FW_REDUCTION(min, "min") FW_REDUCTION(max, "max") FW_REDUCTION(argmin, "argmin") FW_REDUCTION(argmax, "argmax")
FW_REDUCTION(prod, "prod") FW_REDUCTION(any, "any") FW_REDUCTION(all, "all") FW_REDUCTION(count_nonzero, "count_nonzero")
FW_REDUCTION(nansum, "nansum") FW_REDUCTION(nanmean, "nanmean") FW_REDUCTION(nanmin, "nanmin")
FW_REDUCTION(nanmax, "nanmax") FW_REDUCTION(median, "median")

#undef FW_UFUNC
#undef FW_NAMED
#undef FW_BINARY
#undef FW_ASSIGNING
#undef FW_REDUCTION
    // clang-format on

    template <class T>
    Array cast(const Array& array) {
    return ufunc(name_of(dtype_of<T>()), std::array{Arg(array)});
}

inline Array cumsum(const Array& x, std::optional<int> axis = std::nullopt) {
    return along_axis("cumsum", x, axis);
}
inline Array cumprod(const Array& x, std::optional<int> axis = std::nullopt) {
    return along_axis("cumprod", x, axis);
}
/// Stable, with NaN last.
inline Array sort(const Array& x, std::optional<int> axis = -1) {
    return along_axis("sort", x, axis);
}
inline Array argsort(const Array& x, std::optional<int> axis = -1) {
    return along_axis("argsort", x, axis);
}

// These have NumPy's meanings, and run now.
FLOPWISE_API Array quantile(const Array& x, const Arg& q, const Along& along = {});
FLOPWISE_API Array searchsorted(const Array& sorted, const Arg& values, bool is_right = false);
/// One for each axis.
FLOPWISE_API std::vector<Array> nonzero(const Array& x);
FLOPWISE_API Array unique(const Array& x);
FLOPWISE_API Array bincount(const Array& keys, const std::optional<Array>& weights = std::nullopt,
                            std::int64_t least_length = 0);

struct Histogram {
    Array counts;
    Array edges;
};
/// `bins` is how many, or else their edges.
FLOPWISE_API Histogram histogram(const Array& x, const Arg& bins = 10,
                                 std::optional<std::array<double, 2>> range = std::nullopt,
                                 const std::optional<Array>& weights = std::nullopt);
/// Adds each value to that element of an array of one axis, however often an index comes.
FLOPWISE_API void add_at(const Array& target, const Array& indices, const Arg& values);
FLOPWISE_API Array add_reduceat(const Array& x, const Array& starts, int axis = 0);

}  // namespace fw
