#pragma once

#include <map>

#include "runtime/compile/tuner.h"
#include "runtime/placement/choice.h"

namespace fw::runtime {

class TypedKernel;

/// What a call did, for `--explain`.
struct Explanation {
    /// A command of its plan.
    struct Entry {
        /// Null for a matrix product or a sort.
        const ir::Function* function = nullptr;
        Variant variant = {};
        std::vector<Tuning> candidates = {};
        /// Where the code came from, or the library's method.
        std::string code_origin = {};
        double build_seconds = 0;
        double run_seconds = 0;
        std::string_view library = "product";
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
    /// The value of each of the graph's Measures.
    std::map<std::uint32_t, std::int64_t> measured = {};
};

/// Of one that is detailed.
std::string describe(const Explanation& run);

}  // namespace fw::runtime
