// IR to LLVM IR that is already as wide as the CPU's vectors. It needs no LLVM to run.
#pragma once

#include <cstdint>
#include <string>

#include "codegen/target.h"

namespace fw::codegen::llvm {

enum class Isa : std::uint8_t { sse2, avx2, avx512, neon };

constexpr int vector_bytes(Isa isa) {
    return isa == Isa::avx512 ? 64 : (isa == Isa::avx2 ? 32 : 16);
}

Target cpu_target(Isa isa);

/// Where one operand stands at the start of a run of elements along the innermost axis.
struct Cursor {
    std::int64_t at = 0;
    std::int64_t stride = 0;
    std::int64_t component_stride = 0;
    /// From this run to the next.
    std::int64_t row_stride = 0;
    /// Nonzero to store around the caches, wherever a chunk starts at a multiple of
    /// `stream_alignment`.
    std::int64_t stream = 0;
    /// Nonzero if no other thread can reach the array, so that its atomics need not be atomic.
    std::int64_t is_private = 0;
};

constexpr int stream_alignment = 64;
constexpr const char* entry_name = "flopwise_kernel";
/// Is in the text of a module that should be compiled quickly rather than well.
constexpr const char* unoptimised = "noinline optnone ";

/// What long loops count their work on, in the units of ir::cost_of.
struct Meter {
    std::int64_t left;
    /// A function of the Meter, which is called when that runs out. It sets `left` again, to 0 if
    /// the code must stop. On x86-64 it keeps every register, and on arm64 it has the vector PCS.
    void* pause;
    /// These do the operations of their names. The first gives -1 if the code must stop.
    std::int32_t (*await_earlier)(Meter*) = nullptr;
    void (*prefault)(Meter*, std::int64_t address) = nullptr;
    /// Theirs to use.
    void* context = nullptr;
};

/// The status of code that `pause` has stopped, and of code that awaits a team that has failed.
constexpr std::uint32_t interrupted = UINT32_MAX;
constexpr std::uint32_t abandoned = UINT32_MAX - 1;

/// Runs `count` elements in each of the rows, given a cursor for each parameter, and returns the
/// status. A variant of one axis has only one row.
using Entry = std::uint32_t(std::int64_t count, std::int64_t rows, const Cursor* cursors,
                            void* scratch, Meter* meter);

struct Vectorization {
    /// The lanes of one register.
    int register_lanes = 1;
    /// The elements computed together: several registers' worth, to hide latency. With one, the
    /// code is scalar.
    int lanes = 1;
    /// The width of a mask's lanes.
    int mask_bits = 1;
    /// The memory for local arrays, aligned to `stream_alignment`.
    std::size_t scratch_bytes = 0;
};

Vectorization choose_vectorization(const ir::Function& function, const Variant& variant, Isa isa);

/// The function must be lowered for `cpu_target(isa)`.
std::string generate(const ir::Function& function, const Variant& variant, Isa isa);

}  // namespace fw::codegen::llvm
