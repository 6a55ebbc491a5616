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

// Returns how many operations it made.
long multiply_and_add(long threads, float* sink) {
    enum { chains = 192, steps = 100000 };
#pragma omp parallel num_threads(threads)
    {
        float x[chains];
        for (int i = 0; i < chains; ++i) x[i] = *sink + (float)i;
        for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 48
            for (int i = 0; i < chains; ++i) x[i] = x[i] * 0.5F + 1;
        }
        for (int i = 0; i < chains; ++i)
            if (x[i] < 0) *sink = x[i];
    }
    return 2L * chains * steps * threads;
}
