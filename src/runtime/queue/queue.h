#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <mutex>

#include "runtime/memory/allocator.h"
#include "runtime/memory/array.h"

namespace fw::runtime {

/// The message for each of a kernel's checks.
using Faults = std::shared_ptr<const std::vector<Fault>>;
const Faults& no_faults();

/// A loaded variant of a kernel.
struct Executable {
    std::shared_ptr<devices::Program> program;
    Faults faults;
    /// For each element, by ir::cost_of; and the scalar parameters that may say how long its loops
    /// are.
    double cost = 0;
    std::vector<std::uint32_t> loop_bounds = {};
    /// A launch is never split within one.
    int team_size = 1;

    /// How many elements of this launch the device should be given at once.
    std::int64_t part_size(const Limits& limits, const Launch& launch) const;
};

/// How a launch touches an allocation.
struct Use {
    const Storage* storage;
    bool reads;
    bool writes;
    bool overwrites_all;
};

/// Adds the array's allocation, if it has one.
inline void note_use(std::vector<Use>& uses, const Array& array, bool reads, bool writes) {
    if (array.storage)
        uses.push_back({array.storage.get(), reads, writes, writes && array.fills_storage()});
}

struct Completion;
/// The end of a launch. Null if it has already ended well.
using Event = std::shared_ptr<Completion>;
using Callback = std::function<void(std::exception_ptr)>;
/// Is told what share of a long launch has been done, and may throw to end it there.
using Progress = std::function<void(double)>;

/// Throws the launch's failure, if it had one. Unless it `may_sleep`, it keeps a core busy to
/// return sooner.
void wait(const Event& event, bool may_sleep = false);
bool is_done(const Event& event);
/// False if it has no check to fail, and reads nothing that a failed launch may have written.
bool may_fail(const Event& event);
/// Calls back once it is done, on another thread unless it is done already.
void when_done(const Event& event, Callback callback);

/// A device, and the order and outcome of the work sent to it.
class Queue {
    std::unique_ptr<devices::Device> owned_device_;

public:
    Queue(std::string device_id, std::unique_ptr<devices::Device> owned_device);

    const std::string id;
    devices::Device& device;
    const bool is_host;

    Allocator allocator;
    /// Of host memory that the device's copy engines can use.
    Allocator pinned;

    /// On the host, a long launch reports its progress.
    Event submit(const Executable& executable, Launch& launch, std::span<const Use> uses,
                 const Progress* progress = nullptr);

    /// Any work. `start` queues it, or on the host does it, given a status word if its outcome is
    /// being watched.
    Event enqueue(const Faults& faults, std::span<const Use> uses,
                  FunctionRef<void(std::uint32_t*)> start);

    /// Waits for all that is queued.
    void finish();

    /// Waits for what is queued, and throws if the allocation holds the outcome of a failed launch.
    void require_sound(const Storage& storage);

private:
    friend void wait(const Event& event, bool may_sleep);
    friend bool is_done(const Event& event);
    friend bool may_fail(const Event& event);
    friend void when_done(const Event& event, Callback callback);

    /// A launch whose outcome matters to the arrays that it wrote.
    struct Watch {
        struct Touched {
            std::shared_ptr<Taint> taint;
            Use use;
        };

        Watch(Faults messages, std::span<const Use> uses);
        /// Passes any failure, its own or an input's, to the outputs, and returns it.
        Fault settle(std::uint32_t status) const;

        Faults faults;
        std::vector<Touched> touched;
        Event event;
        const std::uint32_t* status_word = nullptr;
    };

    static Event settle_on_host(const Faults& faults, std::span<const Use> uses,
                                std::uint32_t status);
    void launch_in_parts(const Executable& executable, Launch& launch) const;
    Event next_event();
    devices::Fence& fence_of(Completion& completion);
    void settle_through(std::uint64_t number);
    void deliver_callbacks();

    std::mutex mutex_;
    std::uint64_t submitted_ = 0;
    /// Reused once their holders let go, so that a launch allocates nothing.
    std::array<Event, 4> recent_;
    std::deque<Watch> watched_;
    std::size_t next_status_word_ = 0;
    std::deque<std::pair<Event, Callback>> callbacks_;
    bool is_delivering_ = false;
};

/// Whether any real GPU has been given an array, so that its driver has been started.
bool is_gpu_in_use();

}  // namespace fw::runtime
