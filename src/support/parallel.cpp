#include "support/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/cores.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/interrupt.h"
#include "support/process.h"
#include "support/signal.h"

namespace fw {
namespace {

std::optional<pthread_t> start_thread(std::size_t stack_bytes, void* (*start)(void*),
                                      void* argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, start, argument);
    pthread_attr_destroy(&attributes);
    return error == 0 ? std::optional(thread) : std::nullopt;
}

using Task = FunctionRef<void(std::int64_t)>;

class ThreadPool {
public:
    explicit ThreadPool(int threads) : shares_(threads) {
        // Workers inherit this mask, which leaves the host's signals to the host's threads.
        sigset_t all;
        sigset_t saved;
        sigfillset(&all);
        for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
        pthread_sigmask(SIG_SETMASK, &all, &saved);
        for (int worker = 1; worker < threads && start(worker); ++worker) {
        }
        pthread_sigmask(SIG_SETMASK, &saved, nullptr);
    }

    bool survived_forks() const { return generation_ == fork_generation(); }

    bool try_run(std::int64_t count, Task task) {
        if (busy_.exchange(true, std::memory_order_acquire)) return false;
        const auto threads = static_cast<std::int64_t>(shares_.size());
        for (std::int64_t i = 0; i < threads; ++i) {
            shares_[i].next.store(count * i / threads, std::memory_order_relaxed);
            shares_[i].end = count * (i + 1) / threads;
        }
        task_ = &task;
        call_ = current_interruption();
        const auto share_done = [&] {
            return static_cast<double>(tasks_done(count)) / static_cast<double>(count);
        };
        const ShareGauge gauge(share_done);
        gate_.value = open;
        ++job_number_.value;
        job_number_.notify();

        work(0);
        // Only workers that got in are waited for, so a sleeping one never delays a short job.
        gate_.value -= open;
        gate_.wait_until([](std::uint32_t inside) { return inside == 0; });

        const std::exception_ptr error = std::exchange(error_, nullptr);
        failed_.store(false, std::memory_order_relaxed);
        busy_.store(false, std::memory_order_release);
        if (error) std::rethrow_exception(error);
        return true;
    }

private:
    /// Each thread starts on the same tasks every time, and so finds their data in its own cache.
    struct alignas(128) Share {
        std::atomic<std::int64_t> next = 0;
        std::int64_t end = 0;
    };

    static constexpr std::uint32_t open = 1U << 31;

    /// Roughly, since counting them would have every task write to one cache line.
    std::int64_t tasks_done(std::int64_t count) const {
        for (const Share& share : shares_)
            count -= std::max<std::int64_t>(share.end - share.next, 0) + 1;
        return std::max<std::int64_t>(count, 0);
    }

    /// A thread that cannot start costs only speed: the others take its share.
    bool start(int worker) {
        // What Linux gives. macOS would give too little for a long kernel.
        constexpr std::size_t stack_bytes = 8 << 20;
        using Post = std::pair<decltype(this), int>;
        auto post = std::make_unique<Post>(this, worker);
        const auto serve_post = [](void* given) -> void* {
            const auto [pool, number] = *std::unique_ptr<Post>(static_cast<Post*>(given));
            pool->serve(number);
        };
        const std::optional<pthread_t> thread = start_thread(stack_bytes, serve_post, post.get());
        if (!thread) return false;
        std::ignore = post.release();
        pthread_detach(*thread);
        return true;
    }

    [[noreturn]] void serve(int worker) {
        const IeeeMode mode;
        for (std::uint32_t seen = 0;;) {
            job_number_.wait_until([&](std::uint32_t number) { return number != seen; });
            seen = job_number_.value;
            if (!enter()) continue;
            const WorkingFor serving(call_);
            work(worker);
            if (--gate_.value == 0) gate_.notify();
        }
    }

    bool enter() {
        for (std::uint32_t gate = gate_.value; gate >= open;) {
            if (gate_.value.compare_exchange_weak(gate, gate + 1)) return true;
        }
        return false;
    }

    void work(std::size_t own) try {
        for (std::size_t i = 0; i < shares_.size(); ++i) {
            Share& share = shares_[(own + i) % shares_.size()];
            while (share.next.load(std::memory_order_relaxed) < share.end && !failed_) {
                const std::int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
                if (index < share.end) (*task_)(index);
            }
        }
    } catch (...) {
        if (!failed_.exchange(true)) error_ = std::current_exception();
    }

    const unsigned generation_ = fork_generation();
    std::vector<Share> shares_;
    const Task* task_ = nullptr;
    Interruption* call_ = nullptr;
    std::exception_ptr error_;
    std::atomic<bool> failed_ = false;
    std::atomic<bool> busy_ = false;
    Signal job_number_;
    Signal gate_;  ///< `open` while the job admits workers, plus the number inside.
};

ThreadPool& pool() {
    // Never destroyed: its threads end with the process, and in a forked child they are gone.
    static constinit std::atomic<ThreadPool*> current = nullptr;
    const auto usable = [] { return current != nullptr && current.load()->survived_forks(); };
    if (!usable()) {
        const SetupLock lock;
        if (!usable()) current = new ThreadPool(thread_count());
    }
    return *current;
}

}  // namespace

void parallel_for(std::int64_t count, Task task) {
    const IeeeMode mode;
    if (count > 1 && thread_count() > 1 && pool().try_run(count, task)) return;
    std::int64_t index = 0;
    const auto share_done = [&] { return static_cast<double>(index) / static_cast<double>(count); };
    const ShareGauge gauge(share_done);
    for (; index < count; ++index) task(index);
}

int thread_count() {
    static constinit std::atomic<int> count = 0;
    if (count.load(std::memory_order_relaxed) == 0) count = usable_cores();
    return count.load(std::memory_order_relaxed);
}

void run_with_stack(std::size_t bytes, FunctionRef<void()> action) {
    constexpr std::size_t granule = 1 << 20;
    struct Errand {
        FunctionRef<void()> action;
        Interruption* call;
        Signal is_done = {};
    } errand{action, current_interruption()};
    const auto start = [](void* given) -> void* {
        auto& [run, call, is_done] = *static_cast<Errand*>(given);
        const IeeeMode mode;
        const WorkingFor serving(call);
        run();
        is_done.value = 1;
        is_done.notify();
        return nullptr;
    };
    const std::optional<pthread_t> thread =
        start_thread((bytes / granule + 2) * granule, start, &errand);
    if (!thread) fail(ErrorKind::device, "there is no memory for a stack of {} bytes", bytes);
    errand.is_done.wait_until([](std::uint32_t is_done) { return is_done != 0; });
    pthread_join(*thread, nullptr);
}

}  // namespace fw
