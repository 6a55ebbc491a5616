// Kernels from C++ lambdas.
#pragma once

#include <initializer_list>
#include <tuple>
#include <utility>
#include "flopwise/kernel.h"

namespace fw {

class Traced;

// NOLINTBEGIN(readability-redundant-member-init): they may be left out
/// For a lambda's parameters and results, in order. Outputs "p.x" and "p.y" are one struct, "p".
struct Names {
    std::vector<std::string> inputs = {};
    std::vector<std::string> outputs = {};
};
// NOLINTEND(readability-redundant-member-init)

namespace detail {

struct Addend;

/// Takes down what this thread does to Traced values while it lasts. Not for use on its own.
class FLOPWISE_API Tape {
public:
    explicit Tape(Names names);
    ~Tape();
    Tape(const Tape&) = delete;
    Tape& operator=(const Tape&) = delete;

    static Traced input();
    static Traced call(std::string_view name, std::initializer_list<Traced> args);
    static Traced sum(std::string_view symbol, const Addend& a, const Addend& b);
    static Traced reduce(std::string_view name, const Traced& terms, const Along& along);
    static Traced field(const Traced& owner, std::string_view name);
    static Traced element(const Traced& array, const Traced& index);
    static Traced length(const Traced& array, int axis);
    static void assign(const Traced& place, std::string_view symbol, const Traced& value);
    static Traced cast(const Traced& value, DType type);
    /// Replaces each first value with the loop's variable.
    static void begin_loop(std::span<Traced> variables);
    static void test_loop(const Traced& goes_on);
    static void end_loop(std::span<const Traced> next_values);
    static Kernel finish(std::span<const Traced> outputs, const Options& options);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace detail

/// A number that a traced lambda computes with. It has no value until the kernel runs, so it cannot
/// be the condition of an `if` or a loop: use `select` and `loop`.
class Traced {
public:
    Traced() : Traced(0) {}
    template <Element T>
    Traced(T number) : dtype_(dtype_of<T>()) {
        std::memcpy(&bits_, &number, sizeof number);
    }
    template <ComplexElement T>
    Traced(const T& number)
        : Traced(detail::Tape::call("complex", {number.real(), number.imag()})) {}

    class Place;
    /// A field of an input, which makes that an array of structs.
    template <std::convertible_to<std::string_view> Name>
    Place operator[](const Name& field) const;
    /// An element of an input, which makes that a whole array; or by a constant, of a field.
    Place operator[](const Traced& index) const;
    /// Of a whole array's axis.
    Traced length(int axis = 0) const { return detail::Tape::length(*this, axis); }

    Traced real() const { return detail::Tape::call("real", {*this}); }
    Traced imag() const { return detail::Tape::call("imag", {*this}); }

    // clang-format off
#define FW_UNARY(op) \
    friend Traced operator op(const Traced& a) { return detail::Tape::call(#op, {a}); }
#define FW_BINARY(op)                                             \
    friend Traced operator op(const Traced& a, const Traced& b) { \
        return detail::Tape::call(#op, {a, b});              \
    }
#define FW_ASSIGNING(op) \
    FW_BINARY(op) Traced& operator op##=(const Traced& b) { return *this = *this op b; }
    FW_UNARY(-) FW_UNARY(!) FW_UNARY(~)
    FW_BINARY(<) FW_BINARY(<=) FW_BINARY(>) FW_BINARY(>=) FW_BINARY(==) FW_BINARY(!=)
    FW_BINARY(&&) FW_BINARY(||)
    FW_ASSIGNING(*) FW_ASSIGNING(/) FW_ASSIGNING(%)
    FW_ASSIGNING(&) FW_ASSIGNING(|) FW_ASSIGNING(^) FW_ASSIGNING(<<) FW_ASSIGNING(>>)
#undef FW_UNARY
#undef FW_BINARY
#undef FW_ASSIGNING
    // clang-format on

    private : friend class detail::Tape;

    /// Which tape it is a step of, or 0 for a number of C++'s.
    std::uint64_t tape_ = 0;
    /// The step, or the number's bits.
    std::uint64_t bits_ = 0;
    DType dtype_;
};

/// `p["mass"] = m` and `bins[i] += 1` write to the array. A copy in a variable is only a value.
class Traced::Place : public Traced {
public:
    explicit Place(const Traced& place) : Traced(place) {}
    Place(const Place&) = default;

    // NOLINTBEGIN(misc-unconventional-assign-operator,cert-oop54-cpp,bugprone-unhandled-self-assignment)
    void operator=(const Place& value) && { detail::Tape::assign(*this, "=", value); }
    Traced& operator=(const Place& value) & { return Traced::operator=(value); }
    // clang-format off
#define FW_WRITING(op)                                                                          \
    void operator op(const Traced& value) && { detail::Tape::assign(*this, #op, value); } \
    Traced& operator op(const Traced& value) &;
    FW_WRITING(=) FW_WRITING(+=) FW_WRITING(-=) FW_WRITING(*=) FW_WRITING(/=) FW_WRITING(%=)
    FW_WRITING(&=) FW_WRITING(|=) FW_WRITING(^=) FW_WRITING(<<=) FW_WRITING(>>=)
#undef FW_WRITING
    // clang-format on
    // NOLINTEND(misc-unconventional-assign-operator,cert-oop54-cpp,bugprone-unhandled-self-assignment)
};

template <std::convertible_to<std::string_view> Name>
Traced::Place Traced::operator[](const Name& field) const {
    return Place(detail::Tape::field(*this, field));
}

inline Traced::Place Traced::operator[](const Traced& index) const {
    return Place(detail::Tape::element(*this, index));
}

/// A product fuses with a sum only if it is written there, and so is a temporary.
struct detail::Addend {
    Addend(const Traced& named) : value(named) {}
    Addend(Traced&& temporary) : value(temporary), is_temporary(true) {}
    template <class T>
        requires Element<T> || ComplexElement<T>
    Addend(T number) : value(number) {}

    Traced value;
    bool is_temporary = false;
};

inline Traced operator+(const detail::Addend& a, const detail::Addend& b) {
    return detail::Tape::sum("+", a, b);
}
inline Traced operator-(const detail::Addend& a, const detail::Addend& b) {
    return detail::Tape::sum("-", a, b);
}
inline Traced& operator+=(Traced& a, const detail::Addend& b) {
    return a = a + b;
}
inline Traced& operator-=(Traced& a, const detail::Addend& b) {
    return a = a - b;
}

// clang-format off
#define FW_REBINDING(op) \
    inline Traced& Traced::Place::operator op(const Traced& value) & { return static_cast<Traced&>(*this) op value; }
// NOLINTNEXTLINE(misc-unconventional-assign-operator): a named place becomes a plain value
FW_REBINDING(=) FW_REBINDING(+=) FW_REBINDING(-=) FW_REBINDING(*=) FW_REBINDING(/=) FW_REBINDING(%=)
FW_REBINDING(&=) FW_REBINDING(|=) FW_REBINDING(^=) FW_REBINDING(<<=) FW_REBINDING(>>=)
#undef FW_REBINDING

#define FW_REDUCTION(name, numpys)                                       \
    inline Traced name(const Traced& terms, const Along& along = {}) { \
        return detail::Tape::reduce(numpys, terms, along);          \
    }
FW_REDUCTION(sum, "sum") FW_REDUCTION(mean, "mean") FW_REDUCTION(variance, "var")
FW_REDUCTION(deviation, "std") FW_REDUCTION(min, "min") FW_REDUCTION(max, "max")
FW_REDUCTION(argmin, "argmin") FW_REDUCTION(argmax, "argmax")
#undef FW_REDUCTION

#define FW_FUNCTION_1(name) \
    inline Traced name(const Traced& x) { return detail::Tape::call(#name, {x}); }
#define FW_FUNCTION_2(name)                                \
    inline Traced name(const Traced& x, const Traced& y) { \
        return detail::Tape::call(#name, {x, y});     \
    }
#define FW_FUNCTION_3(name)                                                 \
    inline Traced name(const Traced& x, const Traced& y, const Traced& z) { \
        return detail::Tape::call(#name, {x, y, z});                   \
    }
FW_FUNCTION_1(abs) FW_FUNCTION_1(sqrt) FW_FUNCTION_1(rsqrt) FW_FUNCTION_1(cbrt) FW_FUNCTION_1(exp)
FW_FUNCTION_1(exp2) FW_FUNCTION_1(expm1) FW_FUNCTION_1(log) FW_FUNCTION_1(log2) FW_FUNCTION_1(log10)
FW_FUNCTION_1(log1p) FW_FUNCTION_1(sin) FW_FUNCTION_1(cos) FW_FUNCTION_1(tan) FW_FUNCTION_1(asin)
FW_FUNCTION_1(acos) FW_FUNCTION_1(atan) FW_FUNCTION_1(sinh) FW_FUNCTION_1(cosh) FW_FUNCTION_1(tanh)
FW_FUNCTION_1(asinh) FW_FUNCTION_1(acosh) FW_FUNCTION_1(atanh) FW_FUNCTION_1(erf)
FW_FUNCTION_1(erfc) FW_FUNCTION_1(floor) FW_FUNCTION_1(ceil) FW_FUNCTION_1(trunc)
FW_FUNCTION_1(round) FW_FUNCTION_1(rint) FW_FUNCTION_1(isnan) FW_FUNCTION_1(isinf)
FW_FUNCTION_1(isfinite) FW_FUNCTION_1(signbit)
FW_FUNCTION_1(lgamma) FW_FUNCTION_1(gamma) FW_FUNCTION_1(digamma) FW_FUNCTION_1(erfinv)
FW_FUNCTION_1(erfcinv) FW_FUNCTION_1(ndtr) FW_FUNCTION_1(ndtri) FW_FUNCTION_1(log_ndtr)
FW_FUNCTION_1(expit) FW_FUNCTION_1(logit) FW_FUNCTION_1(i0) FW_FUNCTION_1(i1) FW_FUNCTION_1(j0)
FW_FUNCTION_1(j1) FW_FUNCTION_1(real) FW_FUNCTION_1(imag) FW_FUNCTION_1(conj)
FW_FUNCTION_2(xlogy) FW_FUNCTION_2(nextafter) FW_FUNCTION_2(ldexp) FW_FUNCTION_2(complex)
FW_FUNCTION_2(random_uniform) FW_FUNCTION_2(random_normal)
FW_FUNCTION_2(min) FW_FUNCTION_2(max) FW_FUNCTION_2(fmin) FW_FUNCTION_2(fmax) FW_FUNCTION_2(pow)
FW_FUNCTION_2(hypot) FW_FUNCTION_2(atan2) FW_FUNCTION_2(fmod) FW_FUNCTION_2(copysign)
FW_FUNCTION_3(fma) FW_FUNCTION_3(clamp) FW_FUNCTION_3(interp)
/// `x ? y : z`, with both sides computed.
FW_FUNCTION_3(select)
#undef FW_FUNCTION_1
#undef FW_FUNCTION_2
#undef FW_FUNCTION_3
    // clang-format on

    inline Traced arg(const Traced& z) {
    return detail::Tape::call("angle", {z});
}
inline Traced norm(const Traced& z) {
    return real(z) * real(z) + imag(z) * imag(z);
}
inline Traced polar(const Traced& length, const Traced& angle) {
    return detail::Tape::call("cmath.rect", {length, angle});
}

/// The element's flat number in C order, or its place on one axis.
inline Traced index() {
    return detail::Tape::call("index", {});
}
inline Traced index(int axis) {
    return detail::Tape::call("index", {axis});
}
/// The number of elements, or the length of one axis.
inline Traced size() {
    return detail::Tape::call("size", {});
}
inline Traced size(int axis) {
    return detail::Tape::call("size", {axis});
}

/// Converts as the kernel language does, and sets the type of an output.
template <Element T>
Traced cast(const Traced& value) {
    return detail::Tape::cast(value, dtype_of<T>());
}

namespace detail {

/// One value, or each of a tuple, a pair or an array.
template <class Values>
auto as_array(const Values& values) {
    if constexpr (std::is_convertible_v<Values, Traced>) {
        return std::array{Traced(values)};
    } else {
        return std::apply([](const auto&... each) { return std::array{Traced(each)...}; }, values);
    }
}

template <std::size_t>
using Input = Traced;

/// The fewest arguments that the function can be called with.
template <class Function, std::size_t... i>
constexpr std::size_t arity(std::index_sequence<i...> /*tried*/) {
    static_assert(sizeof...(i) <= 32, "fw::trace needs a lambda of up to 32 `auto` parameters");
    if constexpr (sizeof...(i) > 32 || std::is_invocable_v<Function, Input<i>&...>) {
        return sizeof...(i);
    } else {
        return arity<Function>(std::make_index_sequence<sizeof...(i) + 1>());
    }
}

}  // namespace detail

/// `while (goes_on(variables...)) variables = step(variables...)`, for each element on its own.
/// `first` is a tuple of the variables' first values, and the result an array of their last.
template <class First, class Test, class Step>
auto loop(const First& first, Test goes_on, Step step) {
    auto variables = detail::as_array(first);
    detail::Tape::begin_loop(variables);
    // Each gets copies, which it may change.
    auto tested = variables;
    auto stepped = variables;
    detail::Tape::test_loop(std::apply(goes_on, tested));
    const decltype(variables) next = detail::as_array(std::apply(step, stepped));
    detail::Tape::end_loop(next);
    return variables;
}

/// Calls the lambda once, now, and makes a kernel of what it does to its arguments. It returns one
/// output, a tuple of them, or nothing. The arrays that the kernel is called on give it its types.
template <class Function>
Kernel trace(Names names, Function function, const Options& options = {}) {
    const detail::Tape tape(std::move(names));
    std::array<Traced, detail::arity<Function&>(std::index_sequence<>())> inputs;
    for (Traced& input : inputs) input = detail::Tape::input();
    if constexpr (std::is_void_v<decltype(std::apply(function, inputs))>) {
        std::apply(function, inputs);
        return detail::Tape::finish({}, options);
    } else {
        return detail::Tape::finish(detail::as_array(std::apply(function, inputs)), options);
    }
}

template <class Function>
Kernel trace(Function function, const Options& options = {}) {
    return trace(Names(), std::move(function), options);
}

}  // namespace fw
