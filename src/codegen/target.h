// All that planning and compiling know of a device. It is a value, and needs no driver.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "codegen/launch.h"
#include "lower/lower.h"

namespace fw {

struct Features {
    bool has_float64 = true;
    bool has_int64 = true;
    /// Whether kernels can read and write elements of 1 and 2 bytes.
    bool has_narrow_storage = true;
    /// Whether a kernel can write at offsets of its own choosing.
    bool can_scatter = true;
    bool has_long_atomics = true;
    bool can_print = false;
    /// Whether it may take subnormal float32 values for zero.
    bool flushes_subnormals = false;
    /// A GPU's API, emulated on the CPU.
    bool is_software = false;
    /// Whether the host reaches all its arrays directly, at Memory::on_host.
    bool has_unified_memory = false;
    /// Whether an address means the same in all its allocations, so that two of them could overlap.
    bool has_flat_addresses = false;
    /// Whether its copy engines need host memory from `allocate_pinned`.
    bool pins_memory = false;
    /// Whether it multiplies matrices of float64 about as fast as those of float32.
    bool has_quick_float64 = false;
    /// Whether its vendor's products are likelier than ours to be the fastest.
    bool has_tuned_vendor = false;

    bool supports(DType type) const {
        if (size_of(type) == 8) return is_float(type) ? has_float64 : has_int64;
        return size_of(type) == 4 || has_narrow_storage;
    }
};

/// The runtime shapes launches to fit these.
struct Limits {
    /// In one launch.
    std::int64_t most_elements = INT64_MAX;
    /// Of a register, if neighbouring elements are its lanes; or else 0.
    int vector_bytes = 0;
    /// The work in one launch, in the units of ir::cost_of, beyond which a display's watchdog might
    /// end it. 0 if there is none.
    double most_work = 0;
    std::size_t most_array_bytes = SIZE_MAX;
    /// All that it has, or a guess.
    std::size_t memory_bytes = std::size_t{2} << 30;
    /// Of freed memory that is kept for the next arrays, if that is under a sixteenth of the whole.
    std::size_t most_spare_bytes = std::size_t{4} << 30;
    /// Of a chunk of host arrays, in and out together. Larger ones leave the host's caches, and
    /// smaller ones spend their time on handing over.
    std::size_t chunk_bytes = 16 << 20;
    SweepLimits sweeps = {};
    /// The threads in a group, which have memory in common. 1 if there are no such groups.
    int largest_group = 1;
    std::size_t group_memory_bytes = 0;
    /// Of one kernel: the bytes of its arrays' addresses, scalars and strides, and its arrays.
    std::size_t most_argument_bytes = SIZE_MAX;
    std::size_t most_arrays = SIZE_MAX;
    /// Of all that one kernel indexes, if it can stream only dense arrays; or else 0.
    std::size_t most_table_bytes = 0;
};

/// Values for `most_work` that take about a second on the slowest GPUs of each kind.
constexpr double most_work_if_discrete = 2e12;
constexpr double most_work_if_integrated = 1e11;

/// One variant of a kernel, on its way through codegen/compile.h.
struct Code {
    ir::Function function;
    Variant variant;
    /// What is written in the function's place, if a thread computes its elements together.
    std::optional<ir::Function> lockstep = std::nullopt;
    std::string source = {};
};

struct Target;

/// Writes a target's language.
class Generator {
public:
    virtual ~Generator() = default;

    /// The ways to run lowered code, the likeliest best first.
    virtual std::vector<Tuning> tunings(const Code& /*code*/, const Target& /*target*/) const {
        return {Tuning()};
    }
    /// Runs the passes that depend on the tuning.
    virtual void finish(Code& /*code*/) const {}
    /// Throws, with the way out, if the kernel is beyond the target's limits.
    virtual std::string write(const Code& code, const Target& target) const = 0;
};

struct Target {
    /// For errors.
    std::string name = {};
    Features features = {};
    Limits limits = {};
    lower::Traits traits = {};
    /// Null if it only interprets the IR.
    std::shared_ptr<const Generator> generator = nullptr;
};

}  // namespace fw
