// Compiling and running the Metal Shading Language.
#pragma once

#include <optional>
#include "metal/simulator/object.h"

namespace fw::test::metal {

constexpr std::size_t slot_count = 31;

/// What a compiled kernel is given. Its layout is spelt again in each entry.
struct Invocation {
    std::array<void*, slot_count> buffers;
    /// In the grid and in the group, and the group's own.
    std::array<std::array<std::uint32_t, 3>, 3> positions;
};

struct Kernel {
    struct Buffer {
        UInt slot;
        UInt element_bytes;
        bool is_constant;
    };

    void (*enter)(const Invocation*) = nullptr;
    /// From the kernel's own text, and not from whatever generated it.
    std::vector<Buffer> buffers;
    std::optional<UInt> most_threads;
    bool has_barriers = false;
    /// Keeps the code loaded.
    std::shared_ptr<void> module;
};

struct Compiled {
    std::map<std::string, Kernel> kernels;
    /// Empty if it compiled.
    std::string errors;
};

/// Clang compiles it for the host, and its rules for OpenCL check the address spaces.
Compiled compile_shaders(const std::string& source, bool with_fast_math);

/// Takes subnormals for zero, as Apple's GPUs do. A group's threads take turns between barriers.
void run_grid(const Kernel& kernel, const std::array<void*, slot_count>& buffers, Size groups,
              Size group_size);

}  // namespace fw::test::metal
