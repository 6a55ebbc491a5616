#include <fmt/format.h>

#include "codegen/source/dialect.h"

namespace fw::codegen::source {
namespace {

using ir::Op;

// NVRTC has no headers, so these few helpers stand in for them.
constexpr std::string_view helpers =
    R"(template <class T, int N> struct alignas(N * sizeof(T)) Vector { T at[N]; };
template <class T, int N> __device__ void load_vector(T* to, const T* from) {
    const Vector<T, N> v = *reinterpret_cast<const Vector<T, N>*>(from);
    for (int i = 0; i < N; ++i) to[i] = v.at[i];
}
template <class T, int N> __device__ void store_vector(const T* from, T* to) {
    Vector<T, N> v;
    for (int i = 0; i < N; ++i) v.at[i] = from[i];
    *reinterpret_cast<Vector<T, N>*>(to) = v;
}
// Before Blackwell, code with asm in it is neither unrolled nor vectorised, so the compiler's own
// names serve. They are private, and come and go, so only releases that were tried may use them.
#if __CUDACC_VER_MAJOR__ == 13 && __CUDACC_VER_MINOR__ <= 5 && __CUDA_ARCH__ < 1000
#define APPROXIMATE(name, op) \
    __device__ inline float name(float x) { return __nvvm_##op##_approx_ftz_f(x); }
__device__ inline float unpack_half(unsigned bits) { return __nvvm_h2f((unsigned short)bits); }
__device__ inline unsigned pack_half(float x) { return (unsigned short)__nvvm_f2h_rn(x); }
__device__ inline float fast_divide(float x, float y) {
    const float scale = fabsf(y) > 0x1p126f ? 0.25f : (fabsf(y) < 0x1p-126f ? 0x1p24f : 1.0f);
    return x * scale * __nvvm_div_approx_ftz_f(1.0f, y * scale);
}
#else
#define APPROXIMATE(name, op) \
    __device__ inline float name(float x) { asm(#op ".approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
__device__ inline float unpack_half(unsigned bits) {
    float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((unsigned short)bits)); return x;
}
__device__ inline unsigned pack_half(float x) {
    unsigned short bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits;
}
__device__ inline float fast_divide(float x, float y) {
    asm("div.full.f32 %0, %0, %1;" : "+f"(x) : "f"(y)); return x;
}
#endif
APPROXIMATE(fast_sqrt, sqrt)
APPROXIMATE(fast_rsqrt, rsqrt)
APPROXIMATE(fast_exp2, ex2)
__device__ inline float fast_inverse(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
template <class T> __device__ T atomic_add(T* sum, T x) { return atomicAdd(sum, x); }
// The instruction flushes subnormals, which can matter only beside a tiny addend.
__device__ inline float atomic_add(float* sum, float x) {
    if (!(fabsf(x) < 0x1p-100f)) return atomicAdd(sum, x);
    for (unsigned seen = __float_as_uint(*sum), found;; seen = found) {
        const unsigned wanted = __float_as_uint(__uint_as_float(seen) + x);
        found = wanted == seen ? seen : atomicCAS((unsigned*)sum, seen, wanted);
        if (found == seen) return __uint_as_float(seen);
    }
}
#if __CUDA_ARCH__ < 600
__device__ inline double atomic_add(double* sum, double x) {
    for (unsigned long long seen = __double_as_longlong(*sum), found;; seen = found) {
        const unsigned long long wanted = __double_as_longlong(__longlong_as_double(seen) + x);
        found = atomicCAS((unsigned long long*)sum, seen, wanted);
        if (found == seen) return __longlong_as_double(seen);
    }
}
#endif
)";

// CUDA's own functions serve where their documented error is under 4 ULP. The rest come from our
// library, as do pow and hypot, whose exact cases (such as 10^2) ours gets exactly, and sin and cos
// of floats, where ours take fewer instructions.
constexpr auto cuda_spellings = std::to_array<Spelling>({
    {Op::div, "fast_divide({0}, {1})", "", true},
    {Op::sqrt, "fast_sqrt({0})", "", true},
    {Op::rsqrt, "fast_rsqrt({0})", "", true},
    {Op::exp, "fast_exp2({0} * 1.44269504f)", "", true},
    {Op::exp2, "fast_exp2({0})", "", true},
    {Op::log, "__logf({0})", "", true},
    {Op::log2, "__log2f({0})", "", true},
    {Op::log10, "__log10f({0})", "", true},
    {Op::sin, "__sinf({0})", "", true},
    {Op::cos, "__cosf({0})", "", true},
    {Op::rsqrt_guess, "fast_rsqrt({0})"},
    {Op::inverse_guess, "fast_inverse({0})"},
    {Op::unpack_half, "unpack_half({0})"},
    {Op::pack_half, "pack_half({0})"},
    {Op::abs, "fabsf({0})", "fabs({0})"},
    {Op::fma, "fmaf({0}, {1}, {2})", "fma({0}, {1}, {2})"},
    {Op::sqrt, "sqrtf({0})", "sqrt({0})"},
    {Op::floor, "floorf({0})", "floor({0})"},
    {Op::ceil, "ceilf({0})", "ceil({0})"},
    {Op::trunc, "truncf({0})", "trunc({0})"},
    {Op::rint, "rintf({0})", "rint({0})"},
    {Op::copysign, "copysignf({0}, {1})", "copysign({0}, {1})"},
    {Op::rsqrt, "rsqrtf({0})", "rsqrt({0})"},
    {Op::exp, "expf({0})", "exp({0})"},
    {Op::exp2, "exp2f({0})", "exp2({0})"},
    {Op::expm1, "expm1f({0})", "expm1({0})"},
    {Op::log, "logf({0})", "log({0})"},
    {Op::log2, "log2f({0})", "log2({0})"},
    {Op::log10, "log10f({0})", "log10({0})"},
    {Op::log1p, "log1pf({0})", "log1p({0})"},
    {Op::cbrt, "cbrtf({0})", "cbrt({0})"},
    {Op::sin, "", "sin({0})"},
    {Op::cos, "", "cos({0})"},
    {Op::tan, "", "tan({0})"},
    {Op::asin, "asinf({0})", "asin({0})"},
    {Op::acos, "acosf({0})", "acos({0})"},
    {Op::atan, "atanf({0})", "atan({0})"},
    {Op::atan2, "atan2f({0}, {1})", "atan2({0}, {1})"},
    {Op::sinh, "sinhf({0})", "sinh({0})"},
    {Op::cosh, "coshf({0})", "cosh({0})"},
    {Op::tanh, "tanhf({0})", "tanh({0})"},
    {Op::asinh, "asinhf({0})", "asinh({0})"},
    {Op::acosh, "", "acosh({0})"},
    {Op::atanh, "atanhf({0})", "atanh({0})"},
    {Op::erf, "erff({0})", "erf({0})"},
});

std::string cuda_move(const VectorMove& m) {
    return fmt::format("{}_vector<{}, {}>(&{}[{}], &{}[{}]);", m.is_load ? "load" : "store",
                       cuda_dialect().stored_type(m.type), m.lanes, m.array, m.first, m.buffer,
                       m.offset);
}

constexpr Dialect cuda{
    .stored_types = {"unsigned char", "signed char", "unsigned char", "short", "unsigned short",
                     "int", "unsigned", "long long", "unsigned long long", "unsigned short",
                     "unsigned short", "float", "double"},
    .long_suffix = "ll",
    .spellings = cuda_spellings,
    .rsqrt_guess_bits = 22,
    .conversion = "({1}){0}",
    .to_bits = {"__float_as_uint({0})", "__double_as_longlong({0})"},
    .from_bits = {"__uint_as_float({0})", "__longlong_as_double({0})"},
    .mul_high = "__umulhi({0}, {1})",
    .unlikely = "__builtin_expect({0}, 0)",
    .table = "__device__ const {0} {1}[{2}] = {{{3}}};",
    .unroll = "#pragma unroll",
    .unroll_by = "#pragma unroll {0}",
    .compute =
        {
            .preamble = [](std::span<const DType>, std::size_t) { return std::string(helpers); },
            .signature = "extern \"C\" __global__ void __launch_bounds__({group}{room}) "
                         "{name}({parameters})",
            .no_alias = "__restrict__ ",
            .room_for_read_loops = ", 2",
            .word = "long long {name}",
            .buffer = "{const}{type}* {restrict}{name}",
            .thread_number = "blockIdx.x * {group}u + threadIdx.x",
            .element = "{name}[{offset}]",
            .move_vector = cuda_move,
            .aligned_statement = "__builtin_assume((unsigned long long){name} % 16 == 0);",
            .prefetches = true,
            .atomics = {{{"atomic_add", "atomicMin", "atomicMax", "atomicCAS"},
                         {"atomic_add", "atomicMin", "atomicMax", "atomicCAS"}}},
            .float_adds = {{{"atomic_add", "atomic_add"}, {"atomic_add", "atomic_add"}}},
            .atomic_element = "({type}*)&{name}[{offset}]",
            .shared_atomic_element = "&{name}[{offset}]",
            .atomic_load = "*(volatile unsigned*){0}",
            .barrier_skips_returned = true,
            .shared = "__shared__ {type} {name}[{length}];",
            .barrier = "__syncthreads();",
            .shuffle = "__shfl_xor_sync(0xffffffffu, {0}, {1})",
            .shuffle_reconverges = true,
            .warp_size = 32,
        },
};

}  // namespace

const Dialect& cuda_dialect() {
    return cuda;
}

}  // namespace fw::codegen::source
