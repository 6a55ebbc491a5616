#include "support/interrupt.h"

#include <atomic>
#include <exception>
#include <optional>
#include <thread>
#include <utility>

#include "support/scope_exit.h"

namespace fw {
namespace {

constinit thread_local bool is_reporting = false;

}  // namespace

class Interruption {
public:
    explicit Interruption(const std::function<void(double)>& progress) : progress_(progress) {}

    bool is_callers_thread() const { return std::this_thread::get_id() == caller_; }

    bool checkpoint() noexcept {
        if (is_callers_thread() && !thrown_ && is_due()) report();
        return has_ended_.load(std::memory_order_relaxed);
    }

    void throw_if_ended() const {
        if (thrown_) std::rethrow_exception(thrown_);
    }

    const FunctionRef<double()>* share_done = nullptr;

private:
    using Clock = std::chrono::steady_clock;

    /// The time counts from the first checkpoint, so a short call never reads the clock.
    bool is_due() {
        const Clock::time_point now = Clock::now();
        if (!due_) due_ = now + progress_interval;
        return now >= *due_;
    }

    void report() noexcept try {
        const WorkingFor nobody(nullptr);
        const ScopeExit reset(
            [outer = std::exchange(is_reporting, true)] { is_reporting = outer; });
        progress_(share_done != nullptr ? (*share_done)() : 0);
        due_ = Clock::now() + progress_interval;
    } catch (...) {
        thrown_ = std::current_exception();
        has_ended_ = true;
    }

    const std::function<void(double)>& progress_;
    const std::thread::id caller_ = std::this_thread::get_id();
    std::optional<Clock::time_point> due_;
    std::exception_ptr thrown_;
    std::atomic<bool> has_ended_ = false;
};

namespace {

constinit thread_local Interruption* served_call = nullptr;
constinit thread_local WorkMeter own_meter;

}  // namespace

void run_interruptibly(const std::function<void(double)>* progress, FunctionRef<void()> work) {
    if (progress == nullptr || !*progress) return work();
    Interruption call(*progress);
    try {
        const WorkingFor serving(&call);
        work();
    } catch (...) {
        call.throw_if_ended();
        throw;
    }
    // The work may have come to its end before it met another checkpoint.
    call.throw_if_ended();
}

bool is_in_progress_callback() {
    return is_reporting;
}

bool checkpoint() noexcept {
    return served_call != nullptr && served_call->checkpoint();
}

WorkMeter& WorkMeter::own() {
    return own_meter;
}

void WorkMeter::start_stretch() {
    left_ = stretch;
    if (checkpoint()) throw Interrupted();
}

ShareGauge::ShareGauge(FunctionRef<double()> share_done) : share_done_(share_done) {
    Interruption* const call = served_call;
    // The tasks of a pass may have passes of their own.
    if (call == nullptr || !call->is_callers_thread() || call->share_done != nullptr) return;
    place_ = &call->share_done;
    *place_ = &share_done_;
}

ShareGauge::~ShareGauge() {
    if (place_ != nullptr) *place_ = nullptr;
}

Interruption* current_interruption() {
    return served_call;
}

WorkingFor::WorkingFor(Interruption* call) : outer_(std::exchange(served_call, call)) {}

WorkingFor::~WorkingFor() {
    served_call = outer_;
}

}  // namespace fw
