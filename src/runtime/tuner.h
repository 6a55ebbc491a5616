#pragma once

#include <deque>
#include <mutex>

#include "runtime/build.h"
#include "runtime/tuning_budget.h"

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

    /// What should run this launch.
    const Built& choose(const Launch& launch) {
        if (!is_settled_.load(std::memory_order_acquire)) tune(launch);
        return *champion_.load(std::memory_order_acquire);
    }

    const std::vector<Tuning>& candidates() const { return candidates_; }

private:
    void tune(const Launch& launch);

    void race(const Launch& launch, const Tuning& rival);
    const Built& add(const Tuning& tuning);

    Queue& queue_;
    const devices::Code code_;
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
