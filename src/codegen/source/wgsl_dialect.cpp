// The WebGPU Shading Language, which has only 32-bit numbers.
#include "codegen/source/dialect.h"

namespace fw::codegen::source {
namespace {

using ir::Op;

// Its other functions have absolute bounds or none, and its fma may round twice.
constexpr auto wgsl_spellings = std::to_array<Spelling>({
    {Op::fma, "fma({0}, {1}, {2})"},
    // In Chromium, its != is false of a NaN.
    {Op::ne, "!({0} == {1})"},
    {Op::rsqrt, "inverseSqrt({0})"},
    {Op::abs, "abs({0})"},
    {Op::sqrt, "sqrt({0})"},
    {Op::floor, "floor({0})"},
    {Op::ceil, "ceil({0})"},
    {Op::trunc, "trunc({0})"},
    {Op::rint, "round({0})"},
    {Op::copysign,
     "bitcast<f32>((bitcast<u32>({0}) & 0x7fffffffu) | (bitcast<u32>({1}) & 0x80000000u))"},
});

constexpr Dialect wgsl{
    .stored_types = {"", "", "", "", "", "i32", "u32", "", "", "", "", "f32"},
    .long_suffix = "",
    .spellings = wgsl_spellings,
    .has_fma = false,
    .is_ieee = false,
    // The specification allows it, and has nothing like GLSL's `precise`.
    .licence = lower::Licence::reassociates,
    .conversion = "{1}({0})",
    .to_bits = {"bitcast<u32>({0})"},
    .from_bits = {"bitcast<f32>({0})"},
    // It may end up in NVIDIA's Vulkan driver.
    .choice_of_bools = "({0} && {1}) || (!{0} && {2})",
    .table = "const {1} = array<{0}, {2}>({3});",
    .compute = {.atomics = {{{"atomicAdd", "atomicMin", "atomicMax", "compare_swap"}}}},
    .grammar = {.variable = "var {name}: {type}",
                .array = "var {name}: array<{type}, {length}>",
                .choice = "select({2}, {1}, {0})",
                .failure = "fail({1}u); return;",
                .signed_suffix = "i",
                .reads_floats_as_doubles = true,
                .shifts_only_by_unsigned = true},
};

}  // namespace

const Dialect& wgsl_dialect() {
    return wgsl;
}

}  // namespace fw::codegen::source
