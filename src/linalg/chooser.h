#pragma once

#include "linalg/job.h"
#include "runtime/placement/choice.h"

namespace fw::linalg {

/// What a product did, for `--explain`.
struct Report {
    const Queue* queue = nullptr;
    /// Empty if there was nothing to multiply.
    std::string variant = {};
    std::vector<std::string> rivals = {};
    /// The way that was chosen first, if it declined.
    std::string declined = {};
    std::optional<runtime::Choice> choice = std::nullopt;
};

/// Runs the job in the fastest way known for its device and its class of shapes.
///
/// It starts with the likeliest, or the winner that an earlier process stored, and races the others
/// on scratch outputs as a runtime::TuningBudget allows. A rival must give nearly the same answer.
Event multiply_best(const Job& job, const MatmulOptions& options, Report* report);

}  // namespace fw::linalg
