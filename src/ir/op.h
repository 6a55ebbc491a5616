// The one table of operations.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace fw::ir {

/// What an operation's operands may be. Unless it is `special`, they all have one type.
enum class Domain : std::uint8_t { special, any, number, real, integer, logical };

enum class Kind : std::uint8_t {
    leaf,        ///< Has a value but no place in a block.
    arithmetic,  ///< Pure and total; the result has the operands' type.
    comparison,  ///< Pure and total; the result is a bool.
    math,        ///< Like arithmetic, but a target may lack it, and its last bits may vary.
    other_pure,  ///< Pure and total, with typing rules of its own.
    read,        ///< Has a value that depends on earlier stores and checks.
    effect,      ///< Has no value, and runs only for the elements that reach it.
    update,      ///< An effect that also gives the value that it replaced.
    control,
};

// lower::bind_storage replaces each `guard`, `retain` and `philox`, so no device meets them.
//
// `prefault`, `ballot_count`, `compress` and `await_earlier` are only for a CPU's teams. The last
// waits until each earlier team of the launch has come to it, and shows what they had written by
// then. It gives how many teams lie between this and one that has ended, or the start.
//
// X(name, operands or -1 for any number, kind, domain, rough cost in additions)
// clang-format off
#define FW_OPS(X)                                                                                  \
    X(constant,      0, leaf,       special,  0) /* imm holds the bits */                          \
    X(carried,       0, leaf,       special,  0) /* a loop's variable, at the top of a trip */     \
    X(result,        0, leaf,       special,  0) /* a value that leaves a branch or a loop */      \
    X(input,         0, other_pure, special,  1) /* component imm of parameter ref */              \
    X(hidden_zero,   0, other_pure, special,  0) /* a uint32 0 that no optimiser can see */        \
    X(output,        1, effect,     special,  1) /* likewise; only in the outermost block */       \
    X(load,          1, read,       special,  2) /* local[ref][index] */                           \
    X(store,         2, effect,     special,  2) /* local[ref][index] = value */                   \
    X(tally,         2, effect,     special,  4) /* the same with +=, atomic within a team */      \
    X(read,          1, read,       special,  2) /* element at an offset in the array ref */       \
    X(write,         2, effect,     special,  2) /* offset, value */                               \
    X(atomic_add,    2, update,     special, 10) /* likewise */                                    \
    X(atomic_min,    2, update,     special, 10)                                                   \
    X(atomic_max,    2, update,     special, 10)                                                   \
    X(compare_swap,  3, update,     special, 10) /* offset, expected bits, new bits */             \
    X(prefault,      1, effect,     special,  2) /* a hint: writes go on from that offset */       \
    X(exchange,      1, read,       special,  4) /* from team member (own number ^ imm) */         \
    X(ballot_count,  1, read,       special,  2) /* the members, of imm, for which it is true */   \
    X(compress,      2, read,       special,  4) /* member n gets the nth kept uint32, if any */   \
    X(await_earlier, 0, read,       special,  4) /* see above */                                   \
    X(barrier,       0, effect,     special,  4) /* waits for the whole team, of imm members */    \
    X(print,         1, effect,     special, 99) /* formats[ref], with the operand in any {} */    \
    X(check,         1, effect,     special,  2) /* if false, fails the run with fault ref */      \
    X(guard,         2, read,       special,  2) /* value, condition: a check, if it is used */    \
    X(variable,      1, read,       special,  0) /* its operand, as a value of its own */          \
    X(derivative,    2, read,       special,  0) /* of the first by the second; see derivatives.h */\
    X(branch,        1, control,    special,  3) /* condition; blocks: then, else */               \
    X(loop,         -1, control,    special,  3) /* first values; block: body */                   \
    X(exit_if,      -1, control,    special,  2) /* condition, results; directly in a body */      \
    X(sloped,        2, other_pure, special,  0) /* the first, with the second's derivative */     \
    X(select,        3, other_pure, special,  1)                                                   \
    X(retain,        3, other_pure, special,  0) /* was assigned, final value, as it was read */   \
    X(convert,       1, other_pure, special,  1) /* to an integer: truncates and saturates */      \
    X(bitcast,       1, other_pure, special,  0)                                                   \
    X(add,           2, arithmetic, number,   1)                                                   \
    X(sub,           2, arithmetic, number,   1)                                                   \
    X(mul,           2, arithmetic, number,   1)                                                   \
    X(mul_high,      2, arithmetic, integer,  4) /* the upper half of a uint32 product */          \
    X(philox,        7, arithmetic, integer, 40) /* counter, key, and which word it gives */       \
    X(div,           2, arithmetic, number,   8) /* integers: 0 for a divisor of 0 */              \
    X(rem,           2, arithmetic, integer, 10)                                                   \
    X(neg,           1, arithmetic, number,   1)                                                   \
    X(abs,           1, arithmetic, number,   1)                                                   \
    X(min,           2, arithmetic, number,   1) /* NaN wins; a tie gives the first */             \
    X(max,           2, arithmetic, number,   1)                                                   \
    X(bit_and,       2, arithmetic, logical,  1)                                                   \
    X(bit_or,        2, arithmetic, logical,  1)                                                   \
    X(bit_xor,       2, arithmetic, logical,  1)                                                   \
    X(bit_not,       1, arithmetic, logical,  1)                                                   \
    X(shl,           2, arithmetic, integer,  1) /* any count shifts that far */                   \
    X(shr,           2, arithmetic, integer,  1)                                                   \
    X(eq,            2, comparison, any,      1)                                                   \
    X(ne,            2, comparison, any,      1)                                                   \
    X(lt,            2, comparison, number,   1)                                                   \
    X(le,            2, comparison, number,   1)                                                   \
    X(fma,           3, arithmetic, real,     1) /* with `contract`, it may round twice */         \
    X(sqrt,          1, arithmetic, real,    10)                                                   \
    X(floor,         1, arithmetic, real,     1)                                                   \
    X(ceil,          1, arithmetic, real,     1)                                                   \
    X(trunc,         1, arithmetic, real,     1)                                                   \
    X(rint,          1, arithmetic, real,     1)                                                   \
    X(copysign,      2, arithmetic, real,     2)                                                   \
    X(unpack_half,   1, math,       special,  2) /* float16 bits in a uint32, to float32 */        \
    X(pack_half,     1, math,       special,  2) /* float32 to the same, rounded to even */        \
    X(rsqrt_guess,   1, math,       real,     2) /* the hardware's first approximation */          \
    X(inverse_guess, 1, math,       real,     2) /* likewise of 1 / x, and only on CUDA */         \
    X(rsqrt,         1, math,       real,    12)                                                   \
    X(round,         1, math,       real,     4) /* ties away from zero */                         \
    X(fmod,          2, math,       real,    20)                                                   \
    X(exp,           1, math,       real,    18)                                                   \
    X(exp2,          1, math,       real,    16)                                                   \
    X(expm1,         1, math,       real,    24)                                                   \
    X(log,           1, math,       real,    22)                                                   \
    X(log2,          1, math,       real,    24)                                                   \
    X(log10,         1, math,       real,    24)                                                   \
    X(log1p,         1, math,       real,    36)                                                   \
    X(pow,           2, math,       real,    90)                                                   \
    X(cbrt,          1, math,       real,    50)                                                   \
    X(hypot,         2, math,       real,    26)                                                   \
    X(sin,           1, math,       real,    18)                                                   \
    X(cos,           1, math,       real,    18)                                                   \
    X(small_sin,     1, math,       real,     8) /* within a quarter turn of 0 */                  \
    X(tan,           1, math,       real,    40)                                                   \
    X(asin,          1, math,       real,    28)                                                   \
    X(acos,          1, math,       real,    30)                                                   \
    X(atan,          1, math,       real,    28)                                                   \
    X(atan2,         2, math,       real,    40)                                                   \
    X(sinh,          1, math,       real,    38)                                                   \
    X(cosh,          1, math,       real,    28)                                                   \
    X(tanh,          1, math,       real,    38)                                                   \
    X(asinh,         1, math,       real,    62)                                                   \
    X(acosh,         1, math,       real,    54)                                                   \
    X(atanh,         1, math,       real,    48)                                                   \
    X(erf,           1, math,       real,    40)                                                   \
    X(erfc,          1, math,       real,    60)                                                   \
    X(erfinv,        1, math,       real,    60)                                                   \
    X(erfcinv,       1, math,       real,    60)                                                   \
    X(ndtr,          1, math,       real,    70)                                                   \
    X(log_ndtr,      1, math,       real,   130)                                                   \
    X(gamma,         1, math,       real,   150)                                                   \
    X(lgamma,        1, math,       real,    80)                                                   \
    X(digamma,       1, math,       real,    90)                                                   \
    X(i0,            1, math,       real,    70)                                                   \
    X(i1,            1, math,       real,    70)                                                   \
    X(j0,            1, math,       real,   110)                                                   \
    X(j1,            1, math,       real,   110)
// clang-format on

enum class Op : std::uint8_t {
#define FW_OP_NAME(name, ...) name,
    FW_OPS(FW_OP_NAME)
#undef FW_OP_NAME
};

struct OpInfo {
    Op op;
    std::string_view name;
    int operands;
    Kind kind;
    Domain domain;
    int cost;
};

inline constexpr std::array op_table{
#define FW_OP_INFO(name, operands, kind, domain, cost) \
    OpInfo{Op::name, #name, operands, Kind::kind, Domain::domain, cost},
    FW_OPS(FW_OP_INFO)
#undef FW_OP_INFO
};

constexpr const OpInfo& info(Op op) {
    return op_table[static_cast<std::size_t>(op)];
}

/// A pure operation may be moved, shared, dropped, or run for elements that do not need it.
constexpr bool is_pure(Op op) {
    return info(op).kind >= Kind::arithmetic && info(op).kind <= Kind::other_pure;
}

/// Whether `evaluate` gives what every device does. Math functions and Philox fold once they are
/// lowered.
constexpr bool can_fold(Op op) {
    return is_pure(op) && info(op).kind != Kind::math && op != Op::philox;
}

constexpr bool is_atomic(Op op) {
    return info(op).kind == Kind::update;
}

constexpr bool has_value(Op op) {
    return is_pure(op) || info(op).kind == Kind::read || is_atomic(op);
}

/// Whether it reaches an array at an offset that the kernel computed.
constexpr bool is_indexed_access(Op op) {
    return op == Op::read || op == Op::write || op == Op::prefault || is_atomic(op);
}

/// Whether its `ref` is a parameter.
constexpr bool names_parameter(Op op) {
    return op == Op::input || op == Op::output || is_indexed_access(op);
}

/// Whether it can be noticed from outside, other than through an element's own outputs.
constexpr bool is_side_effect(Op op) {
    return op == Op::write || is_atomic(op) || op == Op::check || op == Op::print ||
           op == Op::barrier || op == Op::await_earlier || op == Op::prefault;
}

/// Whether all the members of a team must reach it together.
constexpr bool needs_team(Op op) {
    return op >= Op::exchange && op <= Op::barrier;
}

/// What an atomic add, min or max does to the value in memory.
constexpr Op combining(Op atomic) {
    return atomic == Op::atomic_add ? Op::add : (atomic == Op::atomic_min ? Op::min : Op::max);
}

constexpr bool is_commutative(Op op) {
    using enum Op;
    return op == add || op == mul || op == bit_and || op == bit_or || op == bit_xor || op == eq ||
           op == ne;
}

}  // namespace fw::ir
