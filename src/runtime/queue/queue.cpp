#include "runtime/queue/queue.h"

#include <thread>
#include <utility>

#include "ir/analysis.h"
#include "runtime/plan/launch_axes.h"
#include "support/fail.h"
#include "support/interrupt.h"
#include "support/scope_exit.h"
#include "support/text.h"

namespace fw::runtime {

/// Guarded by its queue's mutex.
struct Completion {
    /// Null if the launch ran on the host.
    Queue* queue = nullptr;
    std::uint64_t number = 0;
    Fault failure = {};
    /// Recording one costs a good part of a launch, so it is put off until the next launch, and
    /// skipped if by then nobody holds the event.
    std::unique_ptr<devices::Fence> fence = nullptr;
    bool is_recorded = false;
};

namespace {

constinit std::atomic<bool> has_used_gpu = false;
constexpr Limits pinned_limits{.most_spare_bytes = 96 << 20};

bool any_tainted(std::span<const Use> uses) {
    return std::ranges::any_of(uses, [](const Use& use) { return use.storage->taint->is_set(); });
}

/// A driver that is still working while the process exits may crash as its globals are destroyed.
/// The main thread's own variables go before any of those, so one of them does the waiting.
void finish_before_exit(Queue& queue) {
    static constinit thread_local bool has_ended = false;
    struct Waiter {
        std::vector<Queue*> queues;
        ~Waiter() {
            has_ended = true;
            for (Queue* used : queues) {
                try {
                    if (used->device.is_alive()) used->finish();
                } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left
                                                   // to tell
                }
            }
        }
    };
    static constinit thread_local const Queue* last = nullptr;
    if (std::exchange(last, &queue) == &queue || has_ended || !is_main_thread()) return;
    thread_local Waiter waiter;
    if (std::ranges::count(waiter.queues, &queue) == 0) waiter.queues.push_back(&queue);
}

void call_back(const Event& event, const Callback& callback) {
    std::exception_ptr failure;
    try {
        wait(event, true);
    } catch (...) {
        failure = std::current_exception();
    }
    callback(failure);
}

}  // namespace

const Faults& no_faults() {
    static const Faults* const none = new Faults(std::make_shared<std::vector<Fault>>());
    return *none;
}

Queue::Watch::Watch(Faults messages, std::span<const Use> uses) : faults(std::move(messages)) {
    for (const Use& use : uses) touched.push_back({use.storage->taint, use});
}

Fault Queue::Watch::settle(std::uint32_t status) const {
    Fault failure = status != 0 ? faults->at(status - 1) : Fault();
    for (const auto& [taint, use] : touched) {
        if (use.reads && taint->is_set()) failure = taint->fault();
    }
    for (const auto& [taint, use] : touched) {
        if (use.writes && (use.overwrites_all || failure)) taint->set(failure);
    }
    return failure;
}

Queue::Queue(std::string device_id, std::unique_ptr<devices::Device> owned_device)
    : owned_device_(std::move(owned_device)),
      id(std::move(device_id)),
      device(*owned_device_),
      is_host(device.is_host()),
      allocator(id, device.limits,
                [this](std::size_t bytes) {
                    if (!is_host && !device.features.is_software) has_used_gpu = true;
                    return device.allocate(bytes);
                }),
      pinned(id, pinned_limits, [this](std::size_t bytes) {
          const SetupLock lock;
          return device.allocate_pinned(bytes);
      }) {
    device.target.name = id;
    const auto limit = environment("FLOPWISE_MEMORY_LIMIT");
    if (limit && !is_host) allocator.set_limit(parse_bytes(*limit, "FLOPWISE_MEMORY_LIMIT"));
}

bool is_gpu_in_use() {
    return has_used_gpu;
}

std::int64_t Executable::part_size(const Limits& limits, const Launch& launch) const {
    if (limits.most_work == 0) return limits.most_elements;
    double work = std::max(cost, 1.0);
    for (const std::uint32_t bound : loop_bounds) {
        work *=
            std::max(1.0, static_cast<double>(launch.operands[bound].origin) / ir::assumed_trips);
    }
    // Fewer would leave the GPU idle, and not finish any sooner.
    constexpr double fewest = 1 << 14;
    return static_cast<std::int64_t>(std::min(std::max(limits.most_work / work, fewest),
                                              static_cast<double>(limits.most_elements)));
}

void Queue::launch_in_parts(const Executable& executable, Launch& launch) const {
    const Limits& limits = device.limits;
    if (limits.most_work == 0 && launch.elements() <= limits.most_elements)
        return executable.program->launch(launch);
    const std::int64_t most =
        std::max<std::int64_t>(executable.part_size(limits, launch), executable.team_size);
    for_each_part(launch, most, [&](const Launch& part) { executable.program->launch(part); });
}

void Queue::finish() {
    if (is_host) return;
    const std::unique_ptr<devices::Fence> fence = device.make_fence();
    fence->record();
    fence->wait();
}

Event Queue::settle_on_host(const Faults& faults, std::span<const Use> uses, std::uint32_t status) {
    if (status == 0 && !any_tainted(uses)) return nullptr;
    Fault failure = Watch(faults, uses).settle(status);
    if (!failure) return nullptr;
    return std::make_shared<Completion>(Completion{.failure = std::move(failure)});
}

Event Queue::submit(const Executable& executable, Launch& launch, std::span<const Use> uses,
                    const Progress* progress) {
    const auto start = [&](std::uint32_t* status) {
        const ScopeExit forget([&] { launch.status = nullptr; });
        launch.status = status;
        if (is_host && progress != nullptr) {
            run_interruptibly(progress, [&] { launch_in_parts(executable, launch); });
        } else {
            launch_in_parts(executable, launch);
        }
    };
    if (!is_host) return enqueue(executable.faults, uses, start);
    std::uint32_t status = 0;
    start(&status);
    return status == 0 && uses.empty() ? nullptr : settle_on_host(executable.faults, uses, status);
}

Event Queue::enqueue(const Faults& faults, std::span<const Use> uses,
                     FunctionRef<void(std::uint32_t*)> start) {
    if (std::uint32_t status = 0; is_host) {
        start(&status);
        return settle_on_host(faults, uses, status);
    }
    device.require_usable();
    finish_before_exit(*this);
    const std::scoped_lock lock(mutex_);
    Event event = next_event();
    while (!watched_.empty() && fence_of(*watched_.front().event).is_reached()) {
        settle_through(watched_.front().event->number);
    }
    if (faults->empty() && watched_.empty() && !any_tainted(uses)) {
        start(nullptr);
        return event;
    }

    const std::span<std::uint32_t> words = device.status_words();
    if (watched_.size() == words.size()) {
        fence_of(*watched_.front().event).wait();
        settle_through(watched_.front().event->number);
    }
    std::uint32_t& status = words[next_status_word_ % words.size()];
    status = 0;
    start(&status);
    ++next_status_word_;
    Watch& watch = watched_.emplace_back(faults, uses);
    watch.event = event;
    watch.status_word = &status;
    return event;
}

Event Queue::next_event() {
    if (const Event& last = recent_[submitted_ % recent_.size()]; last.use_count() > 1)
        fence_of(*last);
    Event& event = recent_[++submitted_ % recent_.size()];
    if (event.use_count() != 1) event = std::make_shared<Completion>(Completion{.queue = this});
    event->number = submitted_;
    event->is_recorded = false;
    event->failure.message.clear();
    return event;
}

devices::Fence& Queue::fence_of(Completion& completion) {
    if (!completion.fence) completion.fence = device.make_fence();
    if (!completion.is_recorded) completion.fence->record();
    completion.is_recorded = true;
    return *completion.fence;
}

void Queue::settle_through(std::uint64_t number) {
    for (; !watched_.empty() && watched_.front().event->number <= number; watched_.pop_front()) {
        const Watch& watch = watched_.front();
        watch.event->failure = watch.settle(*watch.status_word);
    }
}

void Queue::require_sound(const Storage& storage) {
    if (!is_host) {
        device.require_usable();
        const std::scoped_lock lock(mutex_);
        if (!watched_.empty()) fence_of(*watched_.back().event).wait();
        settle_through(submitted_);
    }
    if (storage.taint->is_set()) storage.taint->fault().raise();
}

void wait(const Event& event, bool may_sleep) {
    if (!event) return;
    // It is held for the last read too, since the queue reuses an event that was let go.
    std::unique_lock<std::mutex> lock;
    if (Queue* queue = event->queue) {
        queue->device.require_usable();
        lock = std::unique_lock(queue->mutex_);
        devices::Fence& fence = queue->fence_of(*event);
        lock.unlock();
        may_sleep ? fence.sleep() : fence.wait();
        lock.lock();
        queue->settle_through(event->number);
    }
    if (event->failure) event->failure.raise();
}

bool is_done(const Event& event) {
    if (!event || event->queue == nullptr) return true;
    event->queue->device.require_usable();
    const std::scoped_lock lock(event->queue->mutex_);
    try {
        return event->queue->fence_of(*event).is_reached();
    } catch (const Error&) {
        return true;  // The device is lost, as the wait will say.
    }
}

bool may_fail(const Event& event) {
    if (!event || event->queue == nullptr) return event != nullptr;
    const std::scoped_lock lock(event->queue->mutex_);
    return event->failure || !event->queue->watched_.empty();
}

void when_done(const Event& event, Callback callback) {
    if (is_done(event)) return call_back(event, callback);
    Queue& queue = *event->queue;
    const std::scoped_lock lock(queue.mutex_);
    if (!queue.is_delivering_) std::thread(&Queue::deliver_callbacks, &queue).detach();
    queue.is_delivering_ = true;
    queue.callbacks_.emplace_back(event, std::move(callback));
}

void Queue::deliver_callbacks() {
    for (;;) {
        std::unique_lock lock(mutex_);
        is_delivering_ = !callbacks_.empty();
        if (!is_delivering_) return;
        const auto [event, callback] = std::move(callbacks_.front());
        callbacks_.pop_front();
        lock.unlock();
        try {
            call_back(event, callback);
        } catch (...) {
            warn("an event's callback threw an exception, which was dropped");
        }
    }
}

}  // namespace fw::runtime
