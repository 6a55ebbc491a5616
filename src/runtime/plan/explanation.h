#pragma once

#include "runtime/compile/tuner.h"
#include "runtime/placement/choice.h"

namespace fw::runtime {

class TypedKernel;

/// What a call did, for `--explain`.
struct Explanation {
    /// A command of its plan.
    struct Entry {
        /// Null for a matrix product.
        const ir::Function* function = nullptr;
        Variant variant = {};
        std::vector<Tuning> candidates = {};
        /// Where the code came from, or the product's method.
        std::string code_origin = {};
        double build_seconds = 0;
        double run_seconds = 0;
    };

    /// Whether to fill in all after `kernel`, which waits for each launch.
    bool is_detailed = true;

    const Queue* queue = nullptr;
    Axes shape = {};
    const TypedKernel* kernel = nullptr;
    /// None if there were no elements.
    std::vector<Entry> launches = {};
    /// Of those in which host arrays were streamed. Only the first is among the launches.
    std::int64_t chunks = 0;
    /// If `auto` had one to make.
    std::optional<Choice> choice = std::nullopt;
};

/// Of one that is detailed.
std::string describe(const Explanation& run);

}  // namespace fw::runtime
