#include "runtime/tuning_budget.h"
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
    const Stopwatch step;
    const double allowance = share_of_time * work_done_;
    if (runs_in_a_step * trial_work > allowance) return;
    // Launches do not block, so their cost is unknown until a trial has timed them.
    if (seconds_per_work_ == 0) {
        try {
            seconds_per_work_ = time() / trial_work;
        } catch (const Error&) {
            // It is for the real launch to report.
            work_done_ = 0;
        }
    } else if (seconds_spent_ + std::max(longest_step_, compile_seconds) <=
               allowance * seconds_per_work_) {
        race();
    } else {
        return;
    }
    seconds_spent_ += step.seconds();
    longest_step_ = std::max(longest_step_, step.seconds());
}

}  // namespace fw::runtime
