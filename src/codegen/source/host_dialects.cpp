// The languages of exported code that runs on a CPU.
#include "codegen/source/dialect.h"

namespace fw::codegen::source {
namespace {

using ir::Op;

// A compiler may fuse any product that it can see with a sum, and may make a product of a quotient.
constexpr auto c_spellings = std::to_array<Spelling>({
    {Op::mul, "fw_rounded_f32({0} * {1})", "fw_rounded_f64({0} * {1})"},
    {Op::div, "fw_rounded_f32({0} / {1})", "fw_rounded_f64({0} / {1})"},
    {Op::fma, "fw_fma_f32({0}, {1}, {2})", "fw_fma_f64({0}, {1}, {2})"},
    {Op::sqrt, "fw_sqrt_f32({0})", "fw_sqrt_f64({0})"},
});

constexpr Dialect c11{
    .stored_types = {"uint8_t", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t",
                     "int64_t", "uint64_t", "uint16_t", "uint16_t", "float", "double"},
    .long_suffix = "ll",
    .spellings = c_spellings,
    .has_fma = false,
    .conversion = "({1}){0}",
    .to_bits = {"fw_bits_of_f32({0})", "fw_bits_of_f64({0})"},
    .from_bits = {"fw_f32_from_bits({0})", "fw_f64_from_bits({0})"},
    .unlikely = "__builtin_expect({0}, 0)",
    .table = "static const {0} {1}[{2}] = {{{3}}};",
    .grammar = {.array = "{type} {name}[{length}] = {{0}}", .failure = "return {1};"},
};

constexpr auto javascript_spellings =
    std::to_array<Spelling>({{Op::sqrt, "Math.sqrt({0})", "Math.sqrt({0})"}});

/// Every integer is a BigInt.
constexpr Dialect javascript{
    .stored_types = {"", "", "", "", "", "int32", "uint32", "int64", "uint64", "", "", "float32",
                     "float64"},
    .long_suffix = "",
    .spellings = javascript_spellings,
    .has_fma = false,
    .conversion = "{1}({0})",
    .to_bits = {"bitsOfFloat32({0})", "bitsOfFloat64({0})"},
    .from_bits = {"float32FromBits({0})", "float64FromBits({0})"},
    .table = "const {1} = [{3}];",
    .grammar = {.variable = "let {name}",
                .array = "const {name} = []",
                .failure = "return {1};",
                .signed_suffix = "n",
                .unsigned_suffix = "n",
                .float_suffix = "",
                .reads_floats_as_doubles = true,
                .is_untyped = true},
};

}  // namespace

const Dialect& c_dialect() {
    return c11;
}

const Dialect& javascript_dialect() {
    return javascript;
}

}  // namespace fw::codegen::source
