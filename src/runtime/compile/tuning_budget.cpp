#include "runtime/compile/tuning_budget.h"
#include <flopwise/error.h>
#include <algorithm>
#include "support/stopwatch.h"

namespace fw::runtime {
namespace {

constexpr double share_of_time = 0.05;
/// About how often a step runs its trial.
constexpr double runs_in_a_step = 8;
/// A guess at compiling a rival, until a step has been measured.
constexpr double compile_seconds = 0.25;

}  // namespace

void TuningBudget::spend(double trial_work, FunctionRef<double()> time, FunctionRef<void()> race) {
    const double allowance = share_of_time * work_done_;
    // Launches do not block, so their cost is unknown until a trial has timed them.
    const bool is_timed = seconds_per_work_ > 0;
    const double after_a_race = seconds_spent_ + std::max(longest_step_, compile_seconds);
    if (runs_in_a_step * trial_work > allowance ||
        (is_timed && after_a_race > allowance * seconds_per_work_))
        return;
    const Stopwatch step;
    if (is_timed) {
        race();
    } else {
        try {
            seconds_per_work_ = time() / trial_work;
        } catch (const Error&) {
            // It is for the real launch to report.
            work_done_ = 0;
        }
    }
    seconds_spent_ += step.seconds();
    longest_step_ = std::max(longest_step_, step.seconds());
}

}  // namespace fw::runtime
