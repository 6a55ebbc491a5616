// The most that the cores can do.
#if defined(__x86_64__)
#include <emmintrin.h>
#endif

typedef long long Line __attribute__((vector_size(64)));

static void store(Line* to, Line value, long bypasses_caches) {
#if defined(__x86_64__)
    if (bypasses_caches) {
        for (int i = 0; i < 4; ++i) _mm_stream_si128((__m128i*)to + i, ((__m128i*)&value)[i]);
        return;
    }
#endif
    *to = value;
}

// The least that a kernel could do with its bytes: read some once, and write others once, by turns.
// The counts are of lines, to which both arrays are aligned.
long move(long threads, long bypasses_caches, long times, long reads, const Line* from, long writes,
          Line* to) {
    const long turns = 1 + (reads > writes ? reads : writes) / 64;
    long seen = 0;
#pragma omp parallel num_threads(threads) if (threads > 1) reduction(| : seen)
    for (long time = 0; time < times; ++time) {
        Line value = {0};
#pragma omp for schedule(static) nowait
        for (long turn = 0; turn < turns; ++turn) {
            for (long i = reads * turn / turns, end = reads * (turn + 1) / turns; i < end; ++i)
                value |= from[i];
            for (long i = writes * turn / turns, end = writes * (turn + 1) / turns; i < end; ++i)
                store(to + i, value, bypasses_caches);
        }
        for (int i = 0; i < 8; ++i) seen |= value[i];
        __asm__ volatile("" ::: "memory");  // Each move must be made.
    }
    return seen;
}

// The widest register, spelled out because GCC 13 leaves a loop over plain floats scalar.
typedef float Vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));

// Returns how many operations it made.
long multiply_and_add(long threads, float* sink) {
    // Enough chains to hide the latency, and few enough for sixteen registers.
    enum { chains = 12, lanes = sizeof(Vector) / sizeof(float), steps = 100000 };
#pragma omp parallel num_threads(threads)
    {
        Vector x[chains];
        for (int i = 0; i < chains; ++i) x[i] = (Vector){0} + *sink + (float)i;
        for (int step = 0; step < steps; ++step) {
#pragma GCC unroll chains
            for (int i = 0; i < chains; ++i) x[i] = x[i] * 0.5F + 1;
        }
        for (int i = 0; i < chains; ++i) {
            for (int lane = 0; lane < lanes; ++lane)
                if (x[i][lane] < 0) *sink = x[i][lane];
        }
    }
    return 2L * chains * lanes * steps * threads;
}
