#pragma once

#include <deque>
#include <mutex>

#include "runtime/compile/build.h"
#include "runtime/compile/tuning_budget.h"
#include "support/stopwatch.h"

namespace fw::runtime {

/// The ways to run one variant of a kernel on one device, and the best found so far.
///
/// It starts with the likeliest, or the winner that an earlier process stored. As the kernel is
/// used, it races one rival at a time on scratch outputs, and keeps to a small share of the time
/// that the kernel has cost. A rival must give the same answers.
class Tuner {
public:
    /// `choice` is "auto", "tune" to race them all on the first call, or the name of one.
    Tuner(Queue& queue, const ir::Function& function, const Variant& variant,
          const std::string& choice);

    /// Whether `choose` may run trials, which read the launch's inputs.
    bool may_tune(const Launch& launch) const {
        // Smaller launches take as long however they are run.
        constexpr std::int64_t fewest_elements = 1 << 16;
        return !is_settled_.load(std::memory_order_acquire) &&
               (is_eager_ || launch.elements() >= fewest_elements);
    }

    bool is_interpreted() const { return compiler_ == nullptr; }

    /// What should run this launch.
    const Built& choose(const Launch& launch) {
        if (may_tune(launch)) tune(launch);
        return champion();
    }
    const Built& champion() const { return *champion_.load(std::memory_order_acquire); }

    const std::vector<Tuning>& candidates() const { return candidates_; }
    /// Of making the first champion.
    double build_seconds() const { return build_seconds_; }

private:
    void tune(const Launch& launch);

    void race(const Launch& launch, const Tuning& rival);
    const Built& add(const Tuning& tuning);

    const Stopwatch age_;
    double build_seconds_ = 0;
    Queue& queue_;
    /// Null if the function is interpreted.
    const devices::Compiler* const compiler_;
    const Code code_;
    std::vector<Tuning> candidates_;
    std::string key_;
    bool is_eager_;
    /// A launch in another thread may still be using an old champion.
    std::deque<Built> built_;
    std::atomic<const Built*> champion_ = nullptr;
    std::atomic<bool> is_settled_ = true;

    std::mutex mutex_;
    std::size_t next_rival_ = 1;
    TuningBudget budget_;
};

}  // namespace fw::runtime
