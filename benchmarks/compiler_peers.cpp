#include "compiler_peers.h"

#include <cmath>

namespace peers {
namespace {

int threads = 1;

}  // namespace

void use_threads(int count) {
    threads = count;
}

void linear(const float* x, float* y, long count) {
#pragma omp parallel for simd num_threads(threads)
    for (long i = 0; i < count; ++i) y[i] = 3.4F * x[i] + 10.2F;
}

void linear_serial(const float* x, float* y, long count) {
#pragma omp simd
    for (long i = 0; i < count; ++i) y[i] = 3.4F * x[i] + 10.2F;
}

void damped(const float* x, float* y, long count) {
#pragma omp parallel for simd num_threads(threads)
    for (long i = 0; i < count; ++i) {
        y[i] = 2 * expf(-3 * x[i]) * (sinf(0.4F * x[i]) + cosf(-1.7F * x[i])) + 3.7F;
    }
}

void orbit(const float* vx, const float* vy, float* x, float* y, long count) {
    constexpr float dt = 0.1F;
#pragma omp parallel for simd num_threads(threads)
    for (long body = 0; body < count; ++body) {
        float px = 123;
        float py = 456;
        float ux = vx[body];
        float uy = vy[body];
        for (int step = 0; step < orbit_steps; ++step) {
            const float l = 1 / sqrtf(px * px + py * py);
            const float ax = -px * l * l * l;
            const float ay = -py * l * l * l;
            px += ux * dt;
            py += uy * dt;
            ux += ax * dt;
            uy += ay * dt;
        }
        x[body] = px;
        y[body] = py;
    }
}

void mandelbrot(const float* cx, const float* cy, int limit, int* trips, long count) {
#pragma omp parallel for simd schedule(dynamic, 4096) num_threads(threads)
    for (long pixel = 0; pixel < count; ++pixel) {
        float x = 0;
        float y = 0;
        int i = 0;
        while (i < limit && x * x + y * y <= 4) {
            const float next = x * x - y * y + cx[pixel];
            y = 2 * x * y + cy[pixel];
            x = next;
            ++i;
        }
        trips[pixel] = i;
    }
}

}  // namespace peers
