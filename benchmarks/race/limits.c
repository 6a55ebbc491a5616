// The most that the cores can do.
#include <omp.h>
#include <string.h>

void copy(long threads, long times, long bytes, const char* from, char* to) {
#pragma omp parallel num_threads(threads) if (threads > 1)
    {
        const long share = bytes / threads, start = share * omp_get_thread_num();
        for (long i = 0; i < times; ++i) {
            memcpy(to + start, from + start, share);
            __asm__ volatile("" ::: "memory");  // Each copy must be made.
        }
    }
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
