// A small part of the Metal Shading Language: scalars, and an address space on every pointer.
#include "codegen/source/dialect.h"

namespace fw::codegen::source {
namespace {

using ir::Op;

constexpr std::string_view metal_preamble = R"(#pragma METAL fp contract(off)
#include <metal_stdlib>
using namespace metal;

#define FETCH(op, space) template <class A, class T> T fetch_##op(space A* at, T x) { \
    return atomic_fetch_##op##_explicit(at, x, memory_order_relaxed); \
}
FETCH(add, device) FETCH(min, device) FETCH(max, device)
FETCH(add, threadgroup) FETCH(min, threadgroup) FETCH(max, threadgroup)
template <class A, class T> T compare_swap(device A* at, T expected, T wanted) {
    T found = expected;
    while (!atomic_compare_exchange_weak_explicit(at, &found, wanted, memory_order_relaxed,
                                                  memory_order_relaxed) && found == expected) {}
    return found;
}
)";

// Metal allows most of its functions 4 ULP or more, so they come from our library. That needs
// strict arithmetic, so the compiler's fast math stays off, and `fast` code names each
// approximation.
constexpr auto metal_spellings = std::to_array<Spelling>({
    {Op::rsqrt, "fast::rsqrt({0})", "", true},
    {Op::exp, "fast::exp({0})", "", true},
    {Op::rsqrt, "precise::rsqrt({0})"},
    {Op::sqrt, "precise::sqrt({0})"},
    {Op::abs, "fabs({0})"},
    {Op::fma, "fma({0}, {1}, {2})"},
    {Op::floor, "floor({0})"},
    {Op::ceil, "ceil({0})"},
    {Op::trunc, "trunc({0})"},
    {Op::rint, "rint({0})"},
    {Op::copysign, "copysign({0}, {1})"},
});

constexpr Dialect metal{
    .stored_types = {"uchar", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                     "ushort", "ushort", "float"},
    .long_suffix = "l",
    .spellings = metal_spellings,
    .is_ieee = false,
    .conversion = "({1}){0}",
    .to_bits = {"as_type<uint>({0})"},
    .from_bits = {"as_type<float>({0})"},
    .mul_high = "mulhi({0}, {1})",
    .table = "constant {0} {1}[{2}] = {{{3}}};",
    .unroll = "#pragma unroll",
    .compute =
        {
            .preamble = [](std::span<const DType>,
                           std::size_t) { return std::string(metal_preamble); },
            .signature = "[[max_total_threads_per_threadgroup({group})]]\nkernel void {name}(\n"
                         "        uint thread_number [[thread_position_in_grid]],\n"
                         "        constant long* words [[buffer(0)]],{parameters})",
            // Its compiler takes it that no two buffers overlap.
            .may_alias = "volatile ",
            .word_statement = "long {name} = words[{number}];",
            .buffer = "device {const}{restrict}{type}* whole_{name} [[buffer({slot})]]",
            .buffer_statement =
                "device {const}{restrict}{type}* {name} = whole_{name} + words[{number}];",
            .thread_number = "thread_number",
            .element = "{name}[{offset}]",
            .most_lanes = 1,
            .atomics = {{{"fetch_add", "fetch_min", "fetch_max", "compare_swap"}}},
            .atomic_element = "(device atomic_{type}*)&{name}[{offset}]",
            .shared_atomic_element = "(threadgroup atomic_{type}*)&{name}[{offset}]",
            .widest_shared_atomic = 4,
            .shared = "threadgroup {type} {name}[{length}];",
            .barrier = "threadgroup_barrier(mem_flags::mem_threadgroup);",
            .shuffle = "simd_shuffle_xor({0}, (ushort){1})",
            // Apple's GPUs have 32, but Intel's may have this few.
            .warp_size = 8,
        },
};

}  // namespace

const Dialect& metal_dialect() {
    return metal;
}

}  // namespace fw::codegen::source
