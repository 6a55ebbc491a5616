// One of a Program's kernels for a GPU: its shaders, and what their host must know to launch them.
#pragma once

#include "codegen/target.h"
#include "export/failure_codes.h"

namespace fw::emit {

struct GpuKernel {
    /// One of the numbers that its shaders are given. A launch may be run in pieces.
    struct Word {
        enum class Kind : std::uint8_t {
            constant,
            launch,  ///< The launch's word for that parameter.
            first,   ///< The piece's first element, times the value.
            count,   ///< The piece's elements, over the value, rounded up.
        };
        Kind kind;
        int value;
    };

    struct Operand {
        std::uint32_t parameter;
        /// The numbers of each element of a stream. 0 if it is indexed.
        int width;
        bool is_read;
        bool is_written;
        /// WebGPU may have no binding to spare for it. The host then copies it through a buffer
        /// that it shares with others, and gives its word the number that it starts at there.
        bool is_pooled = false;
    };

    struct Shader {
        std::string source;
        /// Of transform feedback: the operands that it captures, with -1 for each element's status.
        std::vector<int> outputs = {};
    };

    /// The elements for each thread or vertex.
    int packing = 1;
    /// In one piece. More might meet a watchdog.
    std::int64_t most_elements = 0;
    bool has_checks = false;
    std::vector<Word> words = {};
    /// In the order of their bindings.
    std::vector<Operand> operands = {};
    std::vector<Shader> shaders = {};
};

constexpr int threads_in_group = 256;

// Nothing is known of the driver, so these allow for the faults of all.
Target any_gles_target();
Target any_webgpu_target();

// Each throws if the kernel is beyond the API. `variant` is as Options::variant. If it is "auto",
// those that give several give each packing that is worth trying, the likeliest first.
GpuKernel for_webgpu(const Code& kernel, std::string_view variant, FailureCodes& codes);
GpuKernel for_webgl2(const Code& kernel, FailureCodes& codes);
std::vector<GpuKernel> for_gles(const Code& kernel, std::string_view variant, FailureCodes& codes);
std::vector<GpuKernel> for_metal(const Code& kernel, std::string_view variant, FailureCodes& codes);

}  // namespace fw::emit
