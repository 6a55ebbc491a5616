#pragma once

#include "runtime/array.h"
#include "runtime/placement/choice.h"
#include "runtime/tuner.h"
#include "support/append_list.h"

namespace fw::runtime {

class Shortcut;

/// What a call did, for `--explain`.
struct Explanation {
    struct Step {
        const ir::Function* function;
        Variant variant;
        std::vector<Tuning> candidates;
        std::string_view code_origin;
        double build_seconds;
        double run_seconds;
    };

    /// Whether to fill in all after `function`, which waits for each launch.
    bool is_detailed = true;

    const Queue* queue = nullptr;
    Axes shape = {};
    const ir::Function* function = nullptr;
    /// None if there were no elements.
    std::vector<Step> launches = {};
    /// Of those in which host arrays were streamed. Only the first is among the launches.
    std::int64_t chunks = 0;
    /// If `auto` had one to make.
    std::optional<Choice> choice = std::nullopt;
};

/// What all the launches of one call share.
struct Venue {
    Queue& queue;
    /// Options::variant.
    const std::string& tuning;
    Explanation* explanation = nullptr;
    bool is_reproducible = false;
    const Progress* progress = nullptr;
    /// Set once an output may have changed.
    bool* has_launched = nullptr;
    /// Is told of each launch.
    Shortcut* shortcut = nullptr;
};

/// A function that one launch runs, and every variant compiled from it so far.
class Routine {
public:
    explicit Routine(ir::Function code);

    const ir::Function function;

    /// The variant's bindings are as `describe` leaves them.
    Event submit(const Venue& venue, Launch& launch, Variant& variant, std::span<const Use> uses);

private:
    struct Compiled {
        const Queue* queue;
        Variant variant;
        Tuner tuner;
        double build_seconds;
    };

    /// Of its own, where a reduction by teams has only one way to run.
    const bool has_loops_;
    AppendList<Compiled> compiled_;
};

/// Adds the array's allocation, if it has one.
void note_use(std::vector<Use>& uses, const Array& array, bool reads, bool writes);

}  // namespace fw::runtime
