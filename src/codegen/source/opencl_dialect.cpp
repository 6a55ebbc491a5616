#include <fmt/format.h>

#include <algorithm>

#include "codegen/source/dialect.h"

namespace fw::codegen::source {
namespace {

using ir::Op;

// OpenCL allows most of its functions 4 ULP or more, so they come from our library.
constexpr auto opencl_spellings = std::to_array<Spelling>({
    {Op::rsqrt, "native_rsqrt({0})", "", true},
    {Op::rsqrt, "rsqrt({0})", "rsqrt({0})"},
    {Op::abs, "fabs({0})", "fabs({0})"},
    {Op::fma, "fma({0}, {1}, {2})", "fma({0}, {1}, {2})"},
    {Op::sqrt, "sqrt({0})", "sqrt({0})"},
    {Op::floor, "floor({0})", "floor({0})"},
    {Op::ceil, "ceil({0})", "ceil({0})"},
    {Op::trunc, "trunc({0})", "trunc({0})"},
    {Op::rint, "rint({0})", "rint({0})"},
    {Op::copysign, "copysign({0}, {1})", "copysign({0}, {1})"},
});

// Only a loop keeps subnormals, which can matter only beside a tiny addend.
constexpr std::string_view float_adds = R"(#define FLOAT_ADD(space, real, word, swap) \
real add_##space##_##real(volatile __##space real* sum, real x) { \
    NATIVE_ADD_##space##_##real \
    for (word seen = as_##word(*sum), found;; seen = found) { \
        const word wanted = as_##word(as_##real(seen) + x); \
        found = wanted == seen ? seen : swap((volatile __##space word*)sum, seen, wanted); \
        if (found == seen) return as_##real(seen); \
    } \
}
#define NATIVE_ADD_global_float PTX_ADD("global.add.f32", "f")
#define NATIVE_ADD_global_double PTX_ADD("global.add.f64", "d")
#define NATIVE_ADD_local_float PTX_ADD("shared.add.f32", "f")
#define NATIVE_ADD_local_double PTX_ADD("shared.add.f64", "d")
FLOAT_ADD(global, float, uint, atomic_cmpxchg)
FLOAT_ADD(local, float, uint, atomic_cmpxchg)
)";
constexpr std::string_view double_adds = R"(#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#ifdef cl_khr_int64_base_atomics
FLOAT_ADD(global, double, ulong, atom_cmpxchg)
FLOAT_ADD(local, double, ulong, atom_cmpxchg)
#endif
)";
constexpr std::string_view in_ptx = R"(#define PTX_ADD(op, kind) if (!(fabs(x) < 0x1p-100f)) { \
    __asm__ volatile("atom." op " %0, [%1], %0;" : "+" kind(x) : "l"((ulong)sum) : "memory"); \
    return x; \
}
uint shuffle_word(uint x, uint bits) {
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(x) : "r"(bits));
    return x;
}
)";

template <bool IsNvidias>
std::string opencl_preamble(std::span<const DType> types, std::size_t /*words*/) {
    return fmt::format(
        "#pragma OPENCL FP_CONTRACT OFF\n#ifdef cl_khr_int64_base_atomics\n"
        "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n#endif\n{}{}{}",
        IsNvidias ? in_ptx : "#define PTX_ADD(op, kind)\n", float_adds,
        std::ranges::count(types, DType::float64) > 0 ? double_adds : "");
}

// vload on global memory would promise only an element's alignment.
std::string opencl_move(const VectorMove& m) {
    const std::string_view type = opencl_dialect().stored_type(m.type);
    const std::string memory =
        fmt::format("*(__global {}{}*)&{}[{}]", type, m.lanes, m.buffer, m.offset);
    return m.is_load ? fmt::format("vstore{}({}, 0, &{}[{}]);", m.lanes, memory, m.array, m.first)
                     : fmt::format("{} = vload{}(0, &{}[{}]);", memory, m.lanes, m.array, m.first);
}

constexpr Dialect opencl{
    .stored_types = {"uchar", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                     "ushort", "ushort", "float", "double"},
    .long_suffix = "l",
    .spellings = opencl_spellings,
    .conversion = "({1}){0}",
    .to_bits = {"as_uint({0})", "as_ulong({0})"},
    .from_bits = {"as_float({0})", "as_double({0})"},
    .mul_high = "mul_hi({0}, {1})",
    .table = "__constant {0} {1}[{2}] = {{{3}}};",
    .unroll = "#pragma unroll",
    .compute =
        {
            .preamble = opencl_preamble<false>,
            .signature = "__kernel __attribute__((reqd_work_group_size({group}, 1, 1)))\nvoid "
                         "{name}({parameters})",
            .no_alias = "restrict ",
            .word = "long {name}",
            .buffer = "__global {const}{type}* {restrict}whole_{name}, long start_{name}",
            .buffer_statement = "__global {const}{type}* {name} = whole_{name} + start_{name};",
            .words_per_array = 2,
            .thread_number = "get_global_id(0)",
            .element = "{name}[{offset}]",
            .move_vector = opencl_move,
            .atomics = {{{"atomic_add", "atomic_min", "atomic_max", "atomic_cmpxchg"},
                         {"atom_add", "", "", "atom_cmpxchg"}}},
            .float_adds = {{{"add_global_float", "add_global_double"},
                            {"add_local_float", "add_local_double"}}},
            .atomic_element = "(volatile __global {type}*)&{name}[{offset}]",
            .shared_atomic_element = "&{name}[{offset}]",
            .shared = "__local {type} {name}[{length}];",
            .barrier = "barrier(CLK_LOCAL_MEM_FENCE);",
            .ends_with_barrier = true,
        },
};

constexpr Dialect nvidias = [] {
    Dialect dialect = opencl;
    dialect.compute.preamble = opencl_preamble<true>;
    dialect.unroll_by = "#pragma unroll {0}";
    dialect.compute.aligned_statement = "__builtin_assume((ulong){name} % 16 == 0);";
    dialect.compute.prefetches = dialect.compute.keeps_loop_tests = true;
    dialect.compute.atomic_load = "*{0}";
    dialect.compute.shuffle = "shuffle_word({0}, {1})";
    dialect.compute.shuffle_reconverges = true;
    dialect.compute.warp_size = 32;
    dialect.compute.ends_with_barrier = false;
    return dialect;
}();

}  // namespace

const Dialect& opencl_dialect(bool is_nvidias) {
    return is_nvidias ? nvidias : opencl;
}

}  // namespace fw::codegen::source
