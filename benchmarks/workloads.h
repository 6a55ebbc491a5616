// The kernels, their inputs, and the check that a fast answer is also a right one.
#pragma once

#include <flopwise/flopwise.hpp>
#include <string>
#include <vector>

#include "bench/maps/sources.h"

using Floats = std::vector<float>;

using fw::bench::damped_text;
using fw::bench::linear_text;
using fw::bench::orbit_steps;
using fw::bench::orbit_text;

/// In [0, high).
Floats uniform(long count, float high);

struct Velocities {
    /// Of length 1, in random directions.
    explicit Velocities(long count);

    Floats x;
    Floats y;
};

/// Throws unless a sample of `got` is within `tolerance`, relatively, of what the interpreter gives
/// as output number `output`. The inputs are arrays of one length, and then any scalars.
void verify(const std::string& text, const std::vector<fw::Array>& arrays,
            const std::vector<fw::Arg>& scalars, const fw::Array& got, double tolerance,
            int output = 0);

inline fw::Array view(Floats& values) {
    return fw::Array::view(values.data(), {std::ssize(values)});
}

void benchmark_cpu();
void benchmark_cuda();
/// Vulkan and OpenCL beside CUDA, or else beside the first of them.
void benchmark_compute_apis();
void benchmark_gles();
void benchmark_reproducible();
void benchmark_auto();
void benchmark_streaming();
