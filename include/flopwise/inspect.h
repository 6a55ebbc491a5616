// What the command's `emit`, `run --explain` and `bench` tell of a kernel.
#pragma once

#include <flopwise/kernel.h>

namespace fw {

/// The code of each launch on large dense arrays, for "llvm", "asm", "cuda", "vulkan", "opencl",
/// "metal", "gles" or "wgsl". The device need not be here.
FLOPWISE_API std::string source_for(const Kernel& kernel, std::string_view target);

/// Runs it as `evaluate` would, and tells where, how and how long. It changes no array.
FLOPWISE_API std::string explain(const Kernel& kernel, std::span<const Arg> inputs);

// NOLINTBEGIN(readability-redundant-member-init): they may be left out
struct BenchmarkOptions {
    /// The GPUs to time beside the CPU, such as "cuda,vulkan". By default, all.
    std::string devices = {};
    /// In elements. The inputs' first axis is repeated or cut. By default, from 2^12 to 2^24.
    std::vector<std::int64_t> sizes = {};
    /// Fewer sizes and calls, in about 20 seconds at most.
    bool is_quick = false;
};
// NOLINTEND(readability-redundant-member-init)

/// What `flopwise bench` prints, writes with `--report`, and prints with `--json`.
struct Benchmark {
    std::string text;
    std::string html;
    std::string json;
};

/// Times it on each device and at each size, and verifies every answer. It changes no array.
FLOPWISE_API Benchmark benchmark(const Kernel& kernel, std::span<const Arg> inputs,
                                 const BenchmarkOptions& options = {});

}  // namespace fw
