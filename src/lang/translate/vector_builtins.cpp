#include "lang/translate/vector_builtins.h"

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;
using Vector = std::vector<Term>;
using Vectors = std::span<const Vector>;

Vector map(const Vector& like, FunctionRef<Term(std::size_t)> component) {
    Vector result;
    for (std::size_t i = 0; i < like.size(); ++i) result.push_back(component(i));
    return result;
}

Term fold(Op op, const Vector& v) {
    Term total = v[0];
    for (std::size_t i = 1; i < v.size(); ++i) total = apply(op, total, v[i]);
    return total;
}

Term dot(const Vector& a, const Vector& b) {
    Addend total = product(a[0], b[0]);
    for (std::size_t i = 1; i < a.size(); ++i) total = add(total, product(a[i], b[i]));
    return total.value;
}

Term length(const Vector& v) {
    return v.size() == 1 ? apply(Op::abs, v[0]) : apply(Op::sqrt, dot(v, v));
}

Vector distance(Vectors a) {
    return {length(map(a[0], [&](std::size_t i) { return a[0][i] - a[1][i]; }))};
}

Vector cross(Vectors a) {
    return map(a[0], [&](std::size_t i) {
        const std::size_t j = (i + 1) % 3;
        const std::size_t k = (i + 2) % 3;
        return subtract(product(a[0][j], a[1][k]), product(a[0][k], a[1][j]));
    });
}

Vector normalize(Vectors a) {
    return map(a[0], [&](std::size_t i) { return a[0][i] / length(a[0]); });
}

Vector faceforward(Vectors a) {
    return map(a[0], [&](std::size_t i) { return select(dot(a[2], a[1]) < 0, a[0][i], -a[0][i]); });
}

Vector reflect(Vectors a) {
    return map(a[0], [&](std::size_t i) {
        return subtract(a[0][i], product(2 * dot(a[1], a[0]), a[1][i]));
    });
}

Vector refract(Vectors a) {
    const Term eta = a[2][0];
    const Term cosine = dot(a[1], a[0]);
    const Term one = eta.number(1);
    const Term k = subtract(one, product(eta * eta, subtract(one, product(cosine, cosine))));
    const Term bend = add(product(eta, cosine), apply(Op::sqrt, k));
    return map(a[0], [&](std::size_t i) {
        return select(k < 0, eta.number(0),
                      subtract(product(eta, a[0][i]), product(bend, a[1][i])));
    });
}

struct VectorBuiltin {
    std::string_view name;
    std::size_t arity;
    Vector (*compute)(Vectors);
    /// Arguments are converted to this, if it is given, and otherwise to their common float type.
    std::optional<DType> takes = std::nullopt;
    /// The components that each argument must have, unless it is 0.
    int width = 0;
};

template <DType to>
Vector bit_cast(Vectors a) {
    return map(a[0], [&](std::size_t i) { return a[0][i].bits_as(to); });
}

using enum DType;

enum class Packing : std::uint8_t { snorm, unorm, half };

constexpr double largest_packed(Packing packing, int bits) {
    return (1 << (packing == Packing::snorm ? bits - 1 : bits)) - 1;
}

/// The first component goes in the lowest bits.
template <Packing packing>
Vector pack(Vectors a) {
    const int bits = 32 / static_cast<int>(a[0].size());
    Term word = a[0][0].number(0).to(uint32);
    for (int shift = 0; const Term x : a[0]) {
        Term field = x;
        if (packing == Packing::half) {
            field = x.with(x.builder->pure(Op::pack_half, uint32, std::array{x.value}));
        } else {
            const Term low = x.number(packing == Packing::snorm ? -1 : 0);
            const Term clamped = apply(Op::min, apply(Op::max, x, low), x.number(1));
            field = apply(Op::rint, clamped * largest_packed(packing, bits)).to(int32).to(uint32);
        }
        word = word | (field & ((1 << bits) - 1)) << std::exchange(shift, shift + bits);
    }
    return {word};
}

template <Packing packing, int count>
Vector unpack(Vectors a) {
    constexpr int bits = 32 / count;
    return map(Vector(count, a[0][0]), [&](std::size_t i) {
        const Term on_top = a[0][0] << (32 - bits * (static_cast<int>(i) + 1));
        const Term field = (packing == Packing::snorm ? on_top.to(int32) : on_top) >> (32 - bits);
        if (packing == Packing::half)
            return field.with(
                field.builder->pure(Op::unpack_half, float32, std::array{field.value}));
        const Term x = field.to(float32) / largest_packed(packing, bits);
        return apply(Op::max, x, x.number(-1));
    });
}

constexpr auto vector_builtins = std::to_array<VectorBuiltin>({
    {"dot", 2, [](Vectors a) { return Vector{dot(a[0], a[1])}; }},
    {"length", 1, [](Vectors a) { return Vector{length(a[0])}; }},
    {"distance", 2, distance},
    {"cross", 2, cross, std::nullopt, 3},
    {"normalize", 1, normalize},
    {"faceforward", 3, faceforward},
    {"reflect", 2, reflect},
    {"refract", 3, refract},
    {"any", 1, [](Vectors a) { return Vector{fold(Op::bit_or, a[0])}; }, boolean},
    {"all", 1, [](Vectors a) { return Vector{fold(Op::bit_and, a[0])}; }, boolean},
    {"not", 1, [](Vectors a) { return map(a[0], [&](auto i) { return ~a[0][i]; }); }, boolean},
    {"floatBitsToInt", 1, bit_cast<int32>, float32},
    {"floatBitsToUint", 1, bit_cast<uint32>, float32},
    {"intBitsToFloat", 1, bit_cast<float32>, int32},
    {"uintBitsToFloat", 1, bit_cast<float32>, uint32},
    {"doubleBitsToLong", 1, bit_cast<int64>, float64},
    {"doubleBitsToUlong", 1, bit_cast<uint64>, float64},
    {"longBitsToDouble", 1, bit_cast<float64>, int64},
    {"ulongBitsToDouble", 1, bit_cast<float64>, uint64},
    {"packSnorm2x16", 1, pack<Packing::snorm>, float32, 2},
    {"packUnorm2x16", 1, pack<Packing::unorm>, float32, 2},
    {"packHalf2x16", 1, pack<Packing::half>, float32, 2},
    {"packSnorm4x8", 1, pack<Packing::snorm>, float32, 4},
    {"packUnorm4x8", 1, pack<Packing::unorm>, float32, 4},
    {"unpackSnorm2x16", 1, unpack<Packing::snorm, 2>, uint32, 1},
    {"unpackUnorm2x16", 1, unpack<Packing::unorm, 2>, uint32, 1},
    {"unpackHalf2x16", 1, unpack<Packing::half, 2>, uint32, 1},
    {"unpackSnorm4x8", 1, unpack<Packing::snorm, 4>, uint32, 1},
    {"unpackUnorm4x8", 1, unpack<Packing::unorm, 4>, uint32, 1},
});

std::vector<Rvalue> all_as(COperators& operators, std::span<const Rvalue> args, DType type) {
    std::vector<Rvalue> converted;
    for (const Rvalue& arg : args) {
        operators.require_value(arg);
        converted.push_back(operators.convert(arg, arg.type.of(type)));
    }
    return converted;
}

}  // namespace

std::optional<Rvalue> call_builtin(const Source& source, COperators& operators, const Expr& call,
                                   std::span<const Rvalue> args) {
    const std::string_view name = call.token.text;
    if (name == "mix" && args.size() == 3 && args[2].type.scalar() == boolean) {
        // With bools it chooses, so the side not taken may be NaN.
        return operators.on_components(
            args, boolean, call.span, [](Terms a) { return select(a[2].to(boolean), a[1], a[0]); });
    }
    if (const Builtin* builtin = find_builtin(source, call, name, Form::function)) {
        const DType least = builtin->takes == Builtin::Takes::floats ? float32 : int32;
        return operators.on_components(args, least, call.span, *builtin);
    }
    const auto* whole = std::ranges::find(vector_builtins, name, &VectorBuiltin::name);
    if (whole != vector_builtins.end()) {
        require_arity(source, call, whole->arity);
        for (const Rvalue& arg : args) {
            if (whole->width == 0 || arg.type.length() == whole->width) continue;
            source.fail(call.span, "'{}' needs {} of {}", name,
                        whole->arity == 2 ? "two vectors" : "a value",
                        count_of(whole->width, "component"));
        }
        const auto compute = [&](Vectors vectors) { return whole->compute(vectors); };
        if (!whole->takes) return operators.on_vectors(args, float32, call.span, compute);
        return operators.on_vectors(all_as(operators, args, *whole->takes), *whole->takes,
                                    call.span, compute);
    }
    // As in C, sqrtf is sqrt in float.
    if (!name.ends_with('f')) return std::nullopt;
    const Builtin* builtin =
        find_builtin(source, call, name.substr(0, name.size() - 1), Form::function);
    if (builtin == nullptr) return std::nullopt;
    return operators.on_components(all_as(operators, args, float32), float32, call.span, *builtin);
}

std::vector<std::string> function_form_builtin_names() {
    std::vector<std::string> names = builtin_names(Form::function);
    for (const VectorBuiltin& builtin : vector_builtins) names.emplace_back(builtin.name);
    return names;
}

}  // namespace fw::lang
