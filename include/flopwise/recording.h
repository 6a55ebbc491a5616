// How operations on arrays are recorded. A binding steers that from here.
#pragma once

#include <flopwise/error.h>
#include <flopwise/types.h>

#include <functional>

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

}  // namespace fw
