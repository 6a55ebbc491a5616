// The workloads as plain loops, for the C++ compiler to vectorise with OpenMP and libmvec.
#pragma once

/// The peers get this as a constant, because GCC vectorises orbit's outer loop only if it is one.
constexpr int orbit_steps = 100;

namespace peers {

void use_threads(int count);

void linear(const float* x, float* y, long count);
void damped(const float* x, float* y, long count);
void orbit(const float* vx, const float* vy, float* x, float* y, long count);
void mandelbrot(const float* cx, const float* cy, int limit, int* trips, long count);

/// On the calling thread alone.
void linear_serial(const float* x, float* y, long count);

}  // namespace peers
