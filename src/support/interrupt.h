// Ending a long call on the host's cores, with no signal and no further thread. Whatever may run
// for long counts its work, and now and then stops at a checkpoint. There the thread that made the
// call runs the host's callback, and the others learn whether that threw.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "support/function_ref.h"

namespace fw {

/// How long a call runs before its callback does, and between one time and the next.
constexpr std::chrono::milliseconds progress_interval(20);

/// Runs `work`, and while that lasts tells `progress` what share of its current pass is done. What
/// `progress` throws ends the work, and is thrown from here. If it is null, the work is part of any
/// such call that the thread is already in.
void run_interruptibly(const std::function<void(double)>* progress, FunctionRef<void()> work);

/// Whether this thread is inside such a `progress`.
bool is_in_progress_callback();

/// Unwinds to `run_interruptibly`. It is no Error, so that nothing takes it for a failure.
struct Interrupted {};

/// Whether the call that this thread works for has been ended.
bool checkpoint() noexcept;

/// Counts a thread's work, in the units of ir::cost_of, to spare it most looks at the clock.
class WorkMeter {
public:
    /// About a tenth of a millisecond.
    static constexpr std::int64_t stretch = 1 << 18;

    /// The calling thread's.
    static WorkMeter& own();

    /// May throw Interrupted.
    void count(std::int64_t work) {
        left_ -= work;
        if (left_ < 0) start_stretch();
    }

private:
    void start_stretch();

    std::int64_t left_ = stretch;
};

/// The state of one `run_interruptibly`.
class Interruption;

/// On the thread that made a call, and for a scope, says how to find the share that is done.
class ShareGauge {
public:
    explicit ShareGauge(FunctionRef<double()> share_done);
    ~ShareGauge();
    ShareGauge(const ShareGauge&) = delete;
    ShareGauge& operator=(const ShareGauge&) = delete;

private:
    FunctionRef<double()> share_done_;
    const FunctionRef<double()>** place_ = nullptr;
};

/// The call that this thread works for, or null.
Interruption* current_interruption();

/// Has this thread work for that call, for a scope.
class WorkingFor {
public:
    explicit WorkingFor(Interruption* call);
    ~WorkingFor();
    WorkingFor(const WorkingFor&) = delete;
    WorkingFor& operator=(const WorkingFor&) = delete;

private:
    Interruption* outer_;
};

}  // namespace fw
