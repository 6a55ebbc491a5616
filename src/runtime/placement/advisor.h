#pragma once

#include "runtime/placement/choice.h"
#include "runtime/placement/history.h"
#include "runtime/placement/survey.h"

namespace fw::runtime {

/// Chooses between the CPU and the GPU for calls on host arrays.
///
/// A cost that is paid once, such as starting the driver or compiling, is paid only when calls have
/// lost that much time for want of it. So no program takes much over twice as long as it need.
class Advisor {
public:
    struct Sources {
        std::function<Survey()> recall = recall_survey;
        std::function<Survey(const Survey&)> survey = make_survey;
        std::function<bool()> is_started = is_gpu_in_use;
    };

    Advisor() = default;
    explicit Advisor(Sources sources) : sources_(std::move(sources)) {}

    /// The process's own. A test may put another in its place.
    static std::atomic<Advisor*>& current();

    /// False once it is known that there is no GPU, and so nothing to choose.
    bool may_have_gpu() const {
        return surveyed_.load() == nullptr || surveyed_.load()->queue != nullptr;
    }
    /// Starts it, whatever that costs. Null if there is none.
    Queue* gpu() { return surveyed().queue; }

    Choice choose(History& history, const Demand& demand);
    /// The estimates alone, by the profiles alone, for a call that is not worth weighing.
    Choice dismiss(const Demand& demand);

private:
    const Survey& known();
    const Survey& surveyed();
    /// Counts time that a started driver would have saved, and returns the total.
    double earn(double seconds);

    Sources sources_;
    std::deque<Survey> kept_;
    std::atomic<const Survey*> recalled_ = nullptr;
    std::atomic<const Survey*> surveyed_ = nullptr;
    /// Once a thread has taken on the survey: its process's fork generation, plus one.
    std::atomic<unsigned> surveyor_ = 0;
    /// By all kernels, for want of a driver. A BriefLock guards it.
    double forgone_ = 0;
};

}  // namespace fw::runtime
