#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "support/interrupt.h"

namespace fw {

/// A value that threads wait on: spinning at first, since calls tend to come back to back and
/// waking a sleeper takes tens of microseconds, and then asleep, to leave the core free.
class Signal {
public:
    std::atomic<std::uint32_t> value = 0;

    void notify() {
        if (sleepers_ == 0) return;
        const std::scoped_lock lock(mutex_);
        changed_.notify_all();
    }

    void wait_until(FunctionRef<bool(std::uint32_t)> ready) {
        if (ready(value)) return;
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
        while (std::chrono::steady_clock::now() < deadline) {
            if (ready(value)) return;
        }
        std::unique_lock lock(mutex_);
        ++sleepers_;
        const auto is_ready = [&] { return ready(value); };
        // Those that are waited for may end only once this thread has run the host's callback.
        while (current_interruption() != nullptr &&
               !changed_.wait_for(lock, progress_interval, is_ready)) {
            lock.unlock();
            checkpoint();
            lock.lock();
        }
        changed_.wait(lock, is_ready);
        --sleepers_;
    }

private:
    std::atomic<int> sleepers_ = 0;
    std::mutex mutex_;
    std::condition_variable changed_;
};

}  // namespace fw
