#include "harness/random_program.h"

#include <array>
#include <cctype>
#include <random>
#include <span>
#include <string_view>
#include <utility>

namespace fw::test {
namespace {

// In a pattern, I, U, F, B and V stand for an int, uint, float, bool and vec3 expression, S for
// statements, M for a mat3, P for a struct, L for statements inside a loop, and K for that loop's
// counter.
using Patterns = std::vector<std::string_view>;

const Patterns int_leaves{"i0", "i1", "i2", "n",  "0",          "1",          "-1",
                          "3",  "7",  "31", "32", "2147483647", "-2147483648"};
const Patterns int_nodes{"(I + I)",        "(I - I)",   "(I * I)", "(I / I)",      "(I % I)",
                         "(I & I)",        "(I | I)",   "(I ^ I)", "(I << I)",     "(I >> I)",
                         "(I >> (I & 7))", "(~I)",      "(- I)",   "abs(I)",       "min(I, I)",
                         "max(I, I)",      "sign(I)",   "int(F)",  "int(U)",       "int(B)",
                         "(B ? I : I)",    "a[U % 5u]", "a[2]",    "table[I & 3]", "helper(I, i2)",
                         "int8(I)",        "uint16(I)"};
const Patterns uint_leaves{"u0", "u1", "0u", "1u", "5u", "0x80000000u", "0xffffffffu"};
const Patterns uint_nodes{"(U + U)", "(U * U)",  "(U / U)",          "(U % U)",
                          "(U ^ U)", "(U >> U)", "(U << (U & 31u))", "min(U, U)",
                          "uint(I)", "uint(F)",  "(B ? U : U)"};
const Patterns float_leaves{"f0", "f1", "f2", "v.x", "v.z", "0.0", "1.0", "-2.5", "0.25"};
const Patterns float_nodes{"tidy(F + F)", "tidy(F - F)",  "tidy(F * F + F)", "tidy(fma(F, F, F))",
                           "(- F)",       "abs(F)",       "min(F, F)",       "max(F, F)",
                           "floor(F)",    "ceil(F)",      "trunc(F)",        "round(F)",
                           "rint(F)",     "fmod(F, 3.0)", "float(I % 200)",  "float(U & 63u)",
                           "step(F, F)",  "(B ? F : F)",  "tidy(dot(V, V))", "V[U % 3u]"};
const Patterns bool_leaves{"b0", "true", "false", "(n > 2)", "(i0 < i1)", "(f0 > f1)"};
const Patterns bool_nodes{"(I < I)",  "(I == I)",    "(U >= U)",       "(F <= F)",
                          "(F != F)", "(B && B)",    "(B || B)",       "(B ^^ B)",
                          "(!B)",     "(B ? B : B)", "((I & 1) == 0)", "any(lessThan(V, V))",
                          "(V == V)"};
const Patterns vector_leaves{"v", "v.zxy", "vec3(1, 2, 3)"};
const Patterns vector_nodes{"vec3(F)", "vec3(F, v.yx)", "max(V, V)", "(B ? V : V)", "(- V)"};
const Patterns statement_leaves{
    "i0 = I;",        "i1 += I;",       "i2 ^= I;",   "i1++;",    "u0 = U;",  "u1 += U;",
    "f0 = F;",        "f1 = F;",        "f2 = F;",    "b0 = B;",  "v = V;",   "v.zx = V.xy;",
    "v[U % 3u] = F;", "a[U % 5u] = I;", "a[1] += I;", "ri += I;", "ru ^= U;", "rf = F;"};
const Patterns statement_nodes{"if (B) { S }",
                               "if (B) { S } else { S }",
                               "if (B && B) { S return; }",
                               "for (int K = 0; K < n; K++) { ri += K; L }",
                               "for (int K = 0; K < 3; K++) { a[K] -= I; L }",
                               "for (int K = I & 7; K > 0 && B; K--) { L }",
                               "{ int K = 0; while (++K < (i0 & 3) + 2) { L } ri += K; }",
                               "{ int K = 0; do { L } while (K++ < 2 && B); }",
                               "switch (I & 3) { case 0: S case 1: S break; default: S }"};
const Patterns jumps{"if (B) break;", "if (B) continue;", "if (B) { S break; } else { S }",
                     "if (B) { if (B) continue; S }"};

const Patterns array_ints{"t[U % 5u]",
                          "clamped(t, I)",
                          "clamped(t, index() - (n & 3))",
                          "t[index() % t.length()]",
                          "index()",
                          "int(64 * random_uniform(I, n))"};
const Patterns array_floats{"clamped(grid, I, I)", "clamped(grid, n, index() + 1)",
                            "grid[U % uint(grid.length())][1]"};
const Patterns array_statements{"total += I;", "top = max(top, F);",
                                "if (i1 >= 0 && i1 < t.length()) ri += t[i1];"};
const Patterns scatters{"atomicAdd(bins[I & 3], I);", "atomicMin(bins[4 + (I & 1)], I);",
                        "atomicMax(bins[7], I);"};

const Patterns rounding_floats{"(F + F)",
                               "(F - F)",
                               "(F * F)",
                               "(F * F + F)",
                               "(F / F)",
                               "(F * 0.3)",
                               "(F * 1e-30)",
                               "sqrt(F)",
                               "(1.0 / sqrt(F))",
                               "fma(F, F, F)",
                               "float(I)",
                               "float(U)",
                               "copysign(F, F)",
                               "float16(F)",
                               "uintBitsToFloat(U)",
                               "fract(F)",
                               "length(V)",
                               "exp(F)",
                               "log(F)",
                               "sin(F)",
                               "cos(F)",
                               "tanh(F)",
                               "atan(F, F)",
                               "pow(F, F)",
                               "erf(F)",
                               "random_normal(I, n)"};
const Patterns rounding_ints{"floatBitsToInt(F)"};
const Patterns rounding_statements{"f0 = F;", "f1 = F;", "f2 += F;", "total += F;"};

const Patterns matrix_leaves{"m", "p.turn", "mat3(1.0)", "mat3(v, v.yzx, p.at)",
                             "mat3(mat2(1, 2, -1, 0))"};
const Patterns matrix_nodes{"tidy(M * M)",
                            "tidy(M + M)",
                            "tidy(M * F)",
                            "transpose(M)",
                            "(- M)",
                            "(B ? M : M)",
                            "tidy(outerProduct(V, V))",
                            "tidy(matrixCompMult(M, M))",
                            "P.turn",
                            "tidy(mat2x3(V, V) * mat3x2(M))"};
const Patterns struct_leaves{"p", "ps[0]", "ps[1]"};
const Patterns struct_nodes{"Atom(V, M, Tag(I, B))", "ps[U & 1u]", "(B ? P : P)", "moved(P, V)"};
const Patterns struct_ints{"P.tag.id", "int(P == P)", "int(M != M)", "int(P.tag.on)",
                           "int(packHalf2x16(V.xy + 0.0))"};
const Patterns struct_floats{"M[U % 3u][1]",
                             "P.at.y",
                             "tidy((M * V).x)",
                             "tidy((V * M)[U % 3u])",
                             "tidy(determinant(mat2(M)))",
                             "unpackHalf2x16(packHalf2x16(V.xy)).y"};
const Patterns struct_statements{"m = M;",
                                 "m[U % 3u] = V;",
                                 "m[2][U % 3u] = F;",
                                 "p = P;",
                                 "ps[U & 1u] = P;",
                                 "p.at.zx = V.xy;",
                                 "ps[U & 1u].tag.id += I;",
                                 "ps[1].turn[U % 3u].y = F;",
                                 "v = tidy(M * V);",
                                 "swap(p, ps[U & 1u]);"};
const Patterns special_floats{"determinant(M)",
                              "inverse(M)[1].z",
                              "gamma(F)",
                              "erfinv(F)",
                              "j0(F)",
                              "bfloat16(F)",
                              "unpackSnorm2x16(packSnorm2x16(V.xy)).x",
                              "ldexp(F, I)",
                              "nextafter(F, F)"};

constexpr std::string_view struct_helpers = R"(struct Tag { int id; bool on; };
struct Atom { vec3 at; mat3 turn; Tag tag; };
vec3 tidy(vec3 x) { return vec3(tidy(x.x), tidy(x.y), tidy(x.z)); }
mat3 tidy(mat3 x) { return mat3(tidy(x[0]), tidy(x[1]), tidy(x[2])); }
Atom moved(Atom b, vec3 by) { if (b.tag.on) return b; b.at = tidy(b.at + by); b.tag.id++; return b; }
void swap(inout Atom a, inout Atom b) { Atom old = a; a = b; b = old; }
)";

constexpr std::string_view frame = R"(const int table[4] = int[](3, -5, 1000, 0);
float tidy(float x) { return clamp(floor(x * 4.0) / 4.0, -256.0, 256.0); }
int helper(int x, inout int y) {
    for (int k = 0; k < 4; k++) { if (((x >> k) & 1) == 1) return y + k; y -= 3; }
    return x;
}
void f(int i0, int i1, uint u0, float f0, float f1, int n, out int ri, out uint ru, out float rf) {
    int i2 = n, a[5]; uint u1 = 9u; float f2 = 0.5; bool b0 = i0 > 0; vec3 v = vec3(f0, f1, 2);
    S S S
    ri += i0 ^ i1 ^ i2 ^ a[0] ^ a[1] ^ a[2] ^ a[4] ^ int(b0);
    ru += u0 ^ u1;
    rf += f0 + f1 + f2 + v.x + v.y + v.z;
})";

class Generator {
public:
    explicit Generator(std::uint32_t seed) : random_(seed) {}

    /// Chosen a part of the time, in place of the usual ones.
    Patterns more_ints, more_floats, more_statements;

    std::string expand(std::string_view pattern, int depth, int nesting) {
        std::string text;
        for (char previous = ' '; const char symbol : pattern) {
            const bool is_in_name = std::islower(std::exchange(previous, symbol)) != 0;
            switch (is_in_name ? ' ' : symbol) {
                case 'I':
                    text += expression(int_leaves, either(int_nodes, more_ints), depth);
                    break;
                case 'U': text += expression(uint_leaves, uint_nodes, depth); break;
                case 'F':
                    text += expression(float_leaves, either(float_nodes, more_floats), depth);
                    break;
                case 'B': text += expression(bool_leaves, bool_nodes, depth); break;
                case 'V': text += expression(vector_leaves, vector_nodes, depth); break;
                case 'M': text += expression(matrix_leaves, matrix_nodes, depth); break;
                case 'P': text += expression(struct_leaves, struct_nodes, depth); break;
                case 'K': text += "k" + std::to_string(nesting); break;
                case 'S':
                case 'L': text += statements(nesting + 1, symbol == 'L'); break;
                default: text += symbol;
            }
        }
        return text;
    }

private:
    std::string_view pick(const Patterns& patterns) {
        return patterns[random_() % patterns.size()];
    }

    Patterns either(const Patterns& usual, const Patterns& more) {
        return !more.empty() && random_() % 3 == 0 ? more : usual;
    }

    std::string expression(const Patterns& leaves, const Patterns& nodes, int depth) {
        if (depth == 0 || random_() % 5 == 0) return std::string(pick(leaves));
        return expand(pick(nodes), depth - 1, 0);
    }

    std::string statements(int nesting, bool in_loop) {
        std::string text;
        for (auto count = 1 + random_() % 3; count > 0; --count) {
            const auto roll = random_() % 10;
            const bool nests = nesting < 4 && roll < (nesting == 1 ? 6 : 3);
            const Patterns patterns =
                nests ? statement_nodes
                      : (in_loop && roll > 6 ? jumps : either(statement_leaves, more_statements));
            text += expand(pick(patterns), 2, nesting) + "\n";
        }
        return text;
    }

    std::mt19937 random_;
};

}  // namespace

std::string random_program(std::uint32_t seed) {
    return Generator(seed).expand(frame, 0, 0);
}

std::string random_program_with_arrays(std::uint32_t seed, bool with_scatter) {
    Generator generator(seed);
    generator.more_ints = array_ints;
    generator.more_floats = array_floats;
    generator.more_statements = array_statements;
    if (with_scatter)
        generator.more_statements.insert(generator.more_statements.end(), scatters.begin(),
                                         scatters.end());
    std::string text = generator.expand(frame, 0, 0);
    const std::string_view last = "out float rf";
    return text.insert(
        text.find(last) + last.size(),
        std::string(
            ", const int t[], const float grid[][], out(sum) int total, out(max) float top") +
            (with_scatter ? ", inout int bins[]" : ""));
}

std::string random_program_that_rounds(std::uint32_t seed) {
    Generator generator(seed);
    generator.more_ints = rounding_ints;
    generator.more_floats = rounding_floats;
    generator.more_statements = rounding_statements;
    std::string text = generator.expand(frame, 0, 0);
    const std::string_view last = "out float rf";
    text.insert(text.rfind('}'),
                generator.expand(
                    "total += F; ru ^= floatBitsToUint(f0) + 3u * floatBitsToUint(f1);", 3, 0));
    return text.insert(text.find(last) + last.size(), ", out(sum) float total");
}

std::string random_program_with_structs(std::uint32_t seed, bool rounds) {
    Generator generator(seed);
    generator.more_ints = struct_ints;
    generator.more_floats = struct_floats;
    generator.more_statements = struct_statements;
    if (rounds)
        generator.more_floats.insert(generator.more_floats.end(), special_floats.begin(),
                                     special_floats.end());
    std::string text = generator.expand(frame, 0, 0);
    const std::string_view last = "vec3(f0, f1, 2);";
    text.insert(
        text.find(last) + last.size(),
        "\nmat3 m = mat3(f0, 1, 2, 3, f1, 5, 6, 7, 8); Atom p = Atom(v, m, Tag(i1, b0)), ps[2];");
    text.insert(
        text.rfind('}'),
        "ri += p.tag.id ^ ps[0].tag.id ^ ps[1].tag.id;\n"
        "rf += dot(vec3(1), (m + p.turn + ps[1].turn) * vec3(1, 2, 3) + p.at + ps[0].at);\n");
    return std::string(struct_helpers) + text;
}

RandomInputs::RandomInputs(std::uint32_t seed, std::size_t count)
    : n(static_cast<std::int32_t>(seed % 6)) {
    std::mt19937 random(seed);
    const auto bits = [&] {
        constexpr std::array<std::uint32_t, 4> edges{0, 0xffffffff, 0x80000000, 0x7fffffff};
        const auto kind = random() % 4;
        return static_cast<std::uint32_t>(kind == 0 ? edges[random() % 4]
                                                    : (kind == 1 ? random() : random() % 80 - 40));
    };
    const auto quarters = [&] { return static_cast<float>(random() % 161) / 4 - 20; };
    for (std::size_t i = 0; i < count; ++i) {
        i0.push_back(static_cast<std::int32_t>(bits()));
        i1.push_back(static_cast<std::int32_t>(bits()));
        u0.push_back(bits());
        f0.push_back(quarters());
        f1.push_back(quarters());
    }
}

}  // namespace fw::test
