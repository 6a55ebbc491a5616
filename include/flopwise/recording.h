// How operations on arrays are recorded. A binding steers that from here.
#pragma once

#include <flopwise/error.h>
#include <flopwise/types.h>

#include <functional>
#include <optional>

namespace fw {

/// Each thread has its own.
struct Recording {
    /// Of a kernel that has run.
    struct Run {
        std::string formula;
        /// One for each of its operations.
        std::vector<std::uint64_t> sites;
        int launches = 0;
        /// Of its arrays together.
        std::size_t bytes = 0;
        double seconds = 0;
    };

    Precision precision = Precision::precise;
    /// Stands for the place in the user's program that records the next operation, or is 0. An
    /// operation that depends on an earlier one from the same place shows where a loop comes round.
    std::uint64_t site = 0;
    /// With it, each launch is waited for.
    std::function<void(const Run&)> on_run = nullptr;
};

FLOPWISE_API Recording& recording();

/// How fw::combining goes through its arrays.
struct Combining {
    std::size_t parts = 1;
    bool is_scan = true;
    /// With none, it goes through all the elements in C order.
    std::optional<int> axis = 0;
    /// A reduction then starts from an item, and so may be of nothing.
    bool has_initial = false;
};

}  // namespace fw
