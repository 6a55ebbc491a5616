#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "This file needs IEEE arithmetic. Compile it with -fno-fast-math."
#endif
#if __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error \
    "This file needs floats that round at each step. On x86, compile it with -msse2 -mfpmath=sse."
#endif

#if defined(__clang__)
#pragma clang fp reassociate(off)
#endif
// A kernel may compare what it likes.
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"

#define FW_INLINE static inline __attribute__((always_inline, unused))

// Keeps a product from fusing with a sum, whatever -ffp-contract says. With the order `volatile`,
// vectors that are written in turns are computed in turns.
#if defined(__aarch64__)
#define FW_ROUND(x, order) __asm__ order("" : "+w"(x))
#elif defined(__FMA__) || defined(__FMA4__) || defined(__AVX512F__)
#define FW_ROUND(x, order) __asm__ order("" : "+v"(x))
#elif defined(__SSE2__) || defined(__wasm__)
#define FW_ROUND(x, order) (void)0
#else
#define FW_ROUND(x, order) __asm__ order("" : "+m"(x))
#endif

// The instruction alone. GCC's own sqrt calls libm, to set errno.
#if __has_builtin(__builtin_elementwise_sqrt)
#define FW_SQRT(x, sse, avx, neon, otherwise) x = __builtin_elementwise_sqrt(x)
#elif defined(__aarch64__) && !defined(__clang__)
#define FW_SQRT(x, sse, avx, neon, otherwise) __asm__("fsqrt " neon ", " neon : "+w"(x))
#elif defined(__AVX__)
#define FW_SQRT(x, sse, avx, neon, otherwise) __asm__("vsqrt" sse " %0, %0" avx : "+v"(x))
#elif defined(__x86_64__) && !defined(__clang__)
#define FW_SQRT(x, sse, avx, neon, otherwise) __asm__("sqrt" sse " %0, %0" : "+x"(x))
#else
#define FW_SQRT(x, sse, avx, neon, otherwise) otherwise
#endif

#define FW_FLOAT(name, real, word, sse, neon, f)                 \
    FW_INLINE word fw_bits_of_##name(real x) {                   \
        word bits;                                               \
        __builtin_memcpy(&bits, &x, sizeof x);                   \
        return bits;                                             \
    }                                                            \
    FW_INLINE real fw_##name##_from_bits(word bits) {            \
        real x;                                                  \
        __builtin_memcpy(&x, &bits, sizeof x);                   \
        return x;                                                \
    }                                                            \
    FW_INLINE real fw_rounded_##name(real x) {                   \
        FW_ROUND(x, );                                           \
        return x;                                                \
    }                                                            \
    FW_INLINE real fw_fma_##name(real a, real b, real c) {       \
        return __builtin_fma##f(a, b, c);                        \
    }                                                            \
    FW_INLINE real fw_sqrt_##name(real x) {                      \
        FW_SQRT(x, sse, ", %0", neon, x = __builtin_sqrt##f(x)); \
        return x;                                                \
    }
FW_FLOAT(f32, float, uint32_t, "ss", "%s0", f)
FW_FLOAT(f64, double, uint64_t, "sd", "%d0", )

// No optimiser can see it.
FW_INLINE uint32_t fw_zero(void) {
    volatile uint32_t zero = 0;
    return zero;
}

FW_INLINE int32_t fw_least(int32_t a, int32_t b) {
    return a < b ? a : b;
}

// The bytes that an array takes of the scratch memory.
FW_INLINE uint64_t fw_room(int64_t count, unsigned size) {
    return ((uint64_t)count * size + 63) / 64 * 64;
}

FW_INLINE void* fw_take(char** unused, uint64_t bytes) {
    char* start = *unused;
    if (bytes > 0) *unused += bytes;
    return start;
}
