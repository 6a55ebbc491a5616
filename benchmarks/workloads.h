// The kernels, their inputs, and the check that a fast answer is also a right one.
#pragma once

#include <flopwise/flopwise.hpp>
#include <string>
#include <vector>

#include "compiler_peers.h"

using Floats = std::vector<float>;

constexpr const char* linear_text = "y = 3.4*x + 10.2";
constexpr const char* damped_text = "y = 2*exp(-3*x) * (sin(0.4*x) + cos(-1.7*x)) + 3.7";

/// The text of a file beside the benchmark's source.
std::string kernel_file(const std::string& name);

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
/// Prints the seconds that this process takes to make and first call the damped kernel.
void time_first_call();
