#pragma once

#include <string>
#include <string_view>

namespace fw::runtime {

class Queue;

/// Where `auto` runs a call on host arrays, and why.
struct Choice {
    /// Null for the CPU.
    Queue* gpu = nullptr;
    std::string_view reason = {};

    double cpu_seconds = 0;
    /// Empty if no GPU has been looked for, and the next two are those of a typical one.
    std::string_view gpu_id = {};
    /// With transfers. 0 if there is no GPU.
    double gpu_seconds = 0;
    /// To start its driver and to compile, if those are still to do.
    double setup_seconds = 0;

    /// For `--explain`.
    std::string text() const;
};

}  // namespace fw::runtime
