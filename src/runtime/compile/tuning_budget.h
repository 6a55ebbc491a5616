#pragma once

#include "support/function_ref.h"

namespace fw::runtime {

/// A smaller lead over the champion is noise.
constexpr double winning_margin = 1.02;

/// Keeps tuning to a small share of the time that the work itself has cost. Work is counted in any
/// unit that time is proportional to.
class TuningBudget {
public:
    void earn(double work) { work_done_ += work; }

    /// Takes the next step if it can be afforded: first to `time` the champion on a trial of that
    /// much work, and later to `race` one rival.
    void spend(double trial_work, FunctionRef<double()> time, FunctionRef<void()> race);

private:
    double work_done_ = 0;
    double seconds_per_work_ = 0;
    double seconds_spent_ = 0;
    double longest_step_ = 0;
};

}  // namespace fw::runtime
