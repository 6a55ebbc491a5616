// Each lane is an element, and the widest numbers fill one register.
#if defined(__AVX512F__)
#define FW_LANES (64 / FW_WIDEST)
#elif defined(__AVX2__)
#define FW_LANES (32 / FW_WIDEST)
#else
#define FW_LANES (16 / FW_WIDEST)
#endif
#define FW_VECTOR(type) __attribute__((vector_size(FW_LANES * sizeof(type))))
#define FW_CONVERT __builtin_convertvector
#define FW_EACH_LANE for (int lane = 0; lane < FW_LANES; ++lane)
// At -O2, GCC would leave the loop, and pass each vector through memory.
#define FW_EACH_LANE_UNROLLED _Pragma("GCC unroll 16") FW_EACH_LANE

// All ones in the lanes where a condition holds.
typedef int32_t maskv FW_VECTOR(int32_t);

FW_INLINE bool fw_any(maskv mask) {
#if __has_builtin(__builtin_reduce_or)
    return __builtin_reduce_or(mask) < 0;
#elif defined(__SSE2__) && FW_LANES == 16
    return __builtin_ia32_cmpd512_mask(mask, (maskv){0}, 4, 0xffff) != 0;
#elif defined(__SSE2__) && FW_LANES == 8
    return __builtin_ia32_movmskps256((float FW_VECTOR(float))mask) != 0;
#elif defined(__SSE2__) && FW_LANES == 4
    return __builtin_ia32_movmskps((float FW_VECTOR(float))mask) != 0;
#else
    int32_t all = 0;
    FW_EACH_LANE all |= mask[lane];
    return all != 0;
#endif
}

// c += a * b, with one rounding.
#if __has_builtin(__builtin_elementwise_fma)
#define FW_FMA(sse, neon, otherwise) c = __builtin_elementwise_fma(a, b, c)
#elif defined(__aarch64__) && !defined(__clang__)
#define FW_FMA(sse, neon, otherwise) \
    __asm__("fmla %0" neon ", %1" neon ", %2" neon : "+w"(c) : "w"(a), "w"(b))
#elif defined(__FMA__) && defined(__AVX2__)
#define FW_FMA(sse, neon, otherwise) \
    __asm__("vfmadd231" sse " {%2, %1, %0|%0, %1, %2}" : "+v"(c) : "v"(a), "v"(b))
#else
#define FW_FMA(sse, neon, otherwise) otherwise
#endif

#define FW_TYPE(name, type, word)                                          \
    typedef type name##v FW_VECTOR(type);                                  \
    FW_INLINE name##v fw_##name(type x) {                                  \
        return x - (name##v){0};                                           \
    }                                                                      \
    FW_INLINE name##v fw_select_##name(maskv mask, name##v a, name##v b) { \
        const word wide = FW_CONVERT(mask, word);                          \
        return (name##v)((wide & (word)a) | (~wide & (word)b));            \
    }
#define FW_REAL(name, sse, neon, f)                                                            \
    FW_INLINE name fw_rounded_##name(name x) {                                                 \
        FW_ROUND(x, volatile);                                                                 \
        return x;                                                                              \
    }                                                                                          \
    FW_INLINE name fw_fma_##name(name a, name b, name c) {                                     \
        FW_FMA(sse, neon, FW_EACH_LANE c[lane] = __builtin_fma##f(a[lane], b[lane], c[lane])); \
        return fw_rounded_##name(c);                                                           \
    }                                                                                          \
    FW_INLINE name fw_sqrt_##name(name x) {                                                    \
        FW_SQRT(x, sse, "", "%0" neon, FW_EACH_LANE x[lane] = __builtin_sqrt##f(x[lane]));     \
        return x;                                                                              \
    }
FW_TYPE(i32, int32_t, i32v)
FW_TYPE(u32, uint32_t, i32v)
FW_TYPE(f32, float, i32v)

FW_INLINE i32v fw_lane_numbers(void) {
    static const int32_t all[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    i32v numbers;
    __builtin_memcpy(&numbers, all, sizeof numbers);
    return numbers;
}

// A step has `count` elements, in one or more vectors. Any spare lanes repeat the last element.
FW_INLINE i32v fw_numbered(int32_t element, int vector, int32_t count) {
    const i32v lanes = fw_lane_numbers() + vector * FW_LANES;
    return element + fw_select_i32(lanes < count, lanes, fw_i32(count - 1));
}

FW_INLINE i32v fw_interleaved(i32v index) {
    return (i32v)((u32v)index * FW_LANES) + fw_lane_numbers();
}

#define FW_SCATTER(array, offsets, values, active)                      \
    do {                                                                \
        const i32v at = offsets, is_on = active;                        \
        FW_EACH_LANE if (is_on[lane]) array[at[lane]] = (values)[lane]; \
    } while (0)

// The hardware's own prefetcher stops at each page.
FW_INLINE void fw_prefetch(const void* at, size_t bytes) {
    for (size_t line = 0; line < bytes; line += 64)
        __builtin_prefetch((const void*)((uintptr_t)at + 4096 + line));
}

// Results this large would only pass through the caches, so on x86 they go round them.
FW_INLINE bool fw_is_huge(int32_t count) {
#if defined(__AVX2__)
    return count >= 1 << 22;
#else
    return (void)count, false;
#endif
}

// How many elements to take first, so that the vectors of a huge result are aligned.
FW_INLINE int32_t fw_lead(const void* at, size_t size, int32_t count) {
    return fw_is_huge(count) ? (int32_t)(-(uintptr_t)at / size % FW_LANES) : 0;
}

// Writes a whole register to a result that may be huge. `fw_fence` must follow.
#if defined(__AVX2__)
#define FW_STREAM(at, x, is_huge)                                 \
    do {                                                          \
        const __typeof__(x) all = x;                              \
        if (is_huge && (uintptr_t)(at) % sizeof all == 0)         \
            __asm__ volatile("vmovntps {%1, %0|%0, %1}"           \
                             : "=m"(*(__typeof__(x)*)(void*)(at)) \
                             : "v"(all));                         \
        else                                                      \
            __builtin_memcpy(at, &all, sizeof all);               \
    } while (0)
#define fw_fence(is_huge) \
    if (is_huge) __asm__ volatile("sfence" ::: "memory")
#else
#define FW_STREAM(at, x, is_huge)               \
    do {                                        \
        const __typeof__(x) all = x;            \
        __builtin_memcpy(at, &all, sizeof all); \
    } while (0)
#define fw_fence(is_huge) (void)is_huge
#endif

// Moves between an array of `type` and a vector of `held`. Its elements are `width` numbers apart.
#define FW_STORAGE(name, type, held)                                                              \
    typedef type fw_stored_##name FW_VECTOR(type);                                                \
    FW_INLINE held fw_load_##name(const type* array, int width, int vector, int32_t count) {      \
        const int first = vector * FW_LANES;                                                      \
        fw_stored_##name all = {0};                                                               \
        if (__builtin_expect(width == 1 && first + FW_LANES <= count, 1)) {                       \
            __builtin_memcpy(&all, array + first, sizeof all);                                    \
        } else if (width <= 4 && first + FW_LANES <= count) {                                     \
            FW_EACH_LANE_UNROLLED all[lane] = array[(first + lane) * width];                      \
        } else {                                                                                  \
            type lanes[FW_LANES];                                                                 \
            FW_EACH_LANE lanes[lane] = array[fw_least(first + lane, count - 1) * width];          \
            __builtin_memcpy(&all, lanes, sizeof all);                                            \
        }                                                                                         \
        return FW_CONVERT(all, held);                                                             \
    }                                                                                             \
    FW_INLINE void fw_store_##name(type* array, int width, int vector, int32_t count, held x) {   \
        const int first = vector * FW_LANES;                                                      \
        const fw_stored_##name all = FW_CONVERT(x, fw_stored_##name);                             \
        if (__builtin_expect(width == 1 && first + FW_LANES <= count, 1)) {                       \
            __builtin_memcpy(array + first, &all, sizeof all);                                    \
        } else if (width <= 4 && first + FW_LANES <= count) {                                     \
            FW_EACH_LANE_UNROLLED array[(first + lane) * width] = all[lane];                      \
        } else {                                                                                  \
            type lanes[FW_LANES];                                                                 \
            __builtin_memcpy(lanes, &all, sizeof all);                                            \
            FW_EACH_LANE if (first + lane < count) array[(first + lane) * width] = lanes[lane];   \
        }                                                                                         \
    }                                                                                             \
    __attribute__((noinline, unused)) static held fw_pick_##name(const type* array, i32v offsets, \
                                                                 maskv active) {                  \
        type lanes[FW_LANES];                                                                     \
        FW_EACH_LANE lanes[lane] = active[lane] ? array[offsets[lane]] : 0;                       \
        return fw_load_##name(lanes, 1, 0, FW_LANES);                                             \
    }                                                                                             \
    FW_INLINE held fw_gather_##name(const type* array, i32v offsets, maskv active) {              \
        const u32v in_a_row = (uint32_t)offsets[0] + (u32v)fw_lane_numbers();                     \
        if (fw_any(~active | ((u32v)offsets != in_a_row)))                                        \
            return fw_pick_##name(array, offsets, active);                                        \
        return fw_load_##name(array + offsets[0], 1, 0, FW_LANES);                                \
    }
FW_STORAGE(i8, int8_t, i32v)
FW_STORAGE(u8, uint8_t, u32v)
FW_STORAGE(i16, int16_t, i32v)
FW_STORAGE(u16, uint16_t, u32v)
FW_STORAGE(i32, int32_t, i32v)
FW_STORAGE(u32, uint32_t, u32v)
FW_STORAGE(f32, float, f32v)

#if FW_WIDEST == 8
FW_TYPE(i64, int64_t, i64v)
FW_TYPE(u64, uint64_t, i64v)
FW_TYPE(f64, double, i64v)
FW_STORAGE(i64, int64_t, i64v)
FW_STORAGE(u64, uint64_t, u64v)
FW_STORAGE(f64, double, f64v)
FW_REAL(f64v, "pd", ".2d", )
FW_REAL(f32v, "ps", ".2s", f)
#else
FW_REAL(f32v, "ps", ".4s", f)
#endif
