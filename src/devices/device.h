// All that the runtime knows of any device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/target.h"
#include "devices/multiplier.h"
#include "support/function_ref.h"
#include "support/process.h"

namespace fw::devices {

struct Description {
    std::string name;
    /// Whatever else `flopwise devices` shows, as names and values.
    std::vector<std::pair<std::string, std::string>> details = {};
};

/// A device's allocation. It may be destroyed while work that uses it is queued.
class Memory {
public:
    Memory(std::int64_t first_address, std::size_t bytes, std::byte* mapped = nullptr)
        : address(first_address), size(bytes), on_host(mapped) {}
    virtual ~Memory() = default;
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    /// Of the first byte, in the terms that the device's launches and copies use.
    const std::int64_t address;
    const std::size_t size;
    /// The first byte as the host sees it, if a GPU's memory is unified or pinned.
    std::byte* const on_host;
};

/// A point in a device's queue.
class Fence {
public:
    virtual ~Fence() = default;

    /// Moves it to the end of what has been queued.
    virtual void record() = 0;
    virtual bool is_reached() = 0;
    virtual void wait() = 0;
    /// The same, for a thread that would sooner leave its core free than wake at once.
    virtual void sleep() { wait(); }
};

/// A stretch of a device's memory, and as many bytes of the host's.
struct Copy {
    const Memory& memory;
    std::int64_t address;
    /// What `host` lies in. Null unless the device pins memory.
    const Memory* pinned;
    std::span<std::byte> host;
};

/// Makes copies without holding up the host, and if the device can, beside its queue.
class CopyEngine {
public:
    virtual ~CopyEngine() = default;

    /// Later launches see the bytes. Nothing that is queued may still use that stretch.
    virtual void send(const Copy& copy) = 0;
    /// Starts once all that is queued has ended.
    virtual void fetch(const Copy& copy) = 0;
    /// For all the copies that it has been given.
    virtual void wait() = 0;
};

/// The other libraries in the process that use a GPU, and have its addresses in common with us.
class Neighbours {
public:
    virtual ~Neighbours() = default;

    /// The queue, by the driver's name for it. What it has been given by then counts as ours.
    virtual std::uintptr_t stream() = 0;
    /// What that stream is given next waits for all that the queue has now.
    virtual void hold_back(std::uintptr_t stream) = 0;
    /// The other way round.
    virtual void follow(std::uintptr_t stream) = 0;
    /// Waits for every stream.
    virtual void finish_all() noexcept = 0;
};

/// One variant of a kernel, ready to run.
class Program {
public:
    virtual ~Program() = default;

    /// Queues the launch. On a host device it has finished when this returns.
    virtual void launch(const Launch& launch) = 0;
};

struct Dispatch {
    std::array<std::uint32_t, 3> groups;
    std::array<std::uint32_t, 3> group_size;
    std::span<const Memory* const> arrays;
    std::span<const std::byte> parameters;
};

/// A kernel in the device's own language.
class NativeKernel {
public:
    virtual ~NativeKernel() = default;
    /// Queues it, or throws if the arguments do not fit it.
    virtual void dispatch(const Dispatch& dispatch) = 0;
};

/// The driver's half of compiling: from source text, which alone decides it, to a blob.
/// Several threads may call it at once.
class Compiler {
public:
    virtual ~Compiler() = default;

    /// Changes whenever the same source could give another blob.
    virtual std::string fingerprint() const = 0;
    virtual std::string compile(const std::string& source) const = 0;
    /// Whether two processes that compile one source at once can spoil each other's blobs.
    virtual bool needs_turns() const { return false; }
};

/// Compiler::compile, by way of the cache.
using CachedCompile = FunctionRef<std::string(const Compiler&, const std::string& source)>;

/// Each device has one queue, which runs launches and copies in order.
/// Any thread may call, but the runtime serialises loading, and launches on a queue.
class Device {
public:
    explicit Device(Target usual = {}) : target(std::move(usual)) {}
    virtual ~Device() = default;
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    Target target;
    Features& features = target.features;
    Limits& limits = target.limits;

    virtual Description describe() const = 0;
    /// The same name, for a device that can tell it more cheaply.
    virtual std::string name() const { return describe().name; }
    /// Whether it computes straight on the host's memory, and so has no need of a queue.
    virtual bool is_host() const = 0;

    virtual std::unique_ptr<Memory> allocate(std::size_t bytes) = 0;
    /// The host's own bytes, for kernels to use where they are, or null if the device cannot.
    /// Destroying it waits for the queue.
    virtual std::unique_ptr<Memory> share(std::span<std::byte> /*host*/) { return nullptr; }
    /// Host memory for copy engines, on a device that pins it.
    virtual std::unique_ptr<Memory> allocate_pinned(std::size_t /*bytes*/) { return nullptr; }
    /// By default, one that calls `write` and `read`.
    virtual std::unique_ptr<CopyEngine> make_copy_engine();
    /// These two block.
    virtual void write(const Memory& to, std::int64_t address, std::span<const std::byte> from) = 0;
    virtual void read(const Memory& from, std::int64_t address, std::span<std::byte> to) = 0;
    /// Fills `to` from the bytes at `address` in `from`.
    virtual void copy(const Memory& to, const Memory& from, std::int64_t address) = 0;

    /// Null if the device interprets the IR.
    virtual const Compiler* compiler() = 0;
    /// The blob is empty for code that was not compiled.
    virtual std::unique_ptr<Program> load(const Code& code, const std::string& blob) = 0;

    /// Null if it has no language of its own. A mistake in the source throws the compiler's log.
    virtual std::unique_ptr<NativeKernel> load_source(const std::string& /*source*/,
                                                      const std::string& /*name*/) {
        return nullptr;
    }

    /// Whether it has that way of its own to multiply matrices.
    virtual bool offers(Method /*method*/) const { return false; }
    /// For one that it offers. Throws, with what to install, if a library is missing.
    virtual std::unique_ptr<Multiplier> load_multiplier(Method /*method*/,
                                                        CachedCompile /*compile*/) {
        return nullptr;
    }

    /// Null unless it can share arrays with them.
    virtual Neighbours* neighbours() { return nullptr; }

    /// Null on a host device.
    virtual std::unique_ptr<Fence> make_fence() = 0;
    /// Words for Launch::status, which the host can read once a later fence is reached.
    virtual std::span<std::uint32_t> status_words() = 0;

    /// Throws in the child of a fork, where a GPU's driver would hang.
    void require_usable() const;
    /// False there and at exit, when the driver must not be called even to free things.
    bool is_alive() const;

private:
    unsigned generation_ = fork_generation();
};

/// Refuses a dispatch beyond a device's limits on each axis, and on the threads in a group.
void require_grid_room(const Dispatch& dispatch, std::array<std::uint64_t, 3> most_groups,
                       std::uint64_t most_threads);

/// Refuses a dispatch unless its arrays and its block are that many.
void require_parameter_count(const Dispatch& dispatch, std::size_t parameters);

/// A device that a driver has, and that flopwise cannot use.
struct Refusal {
    /// Names it, and what it lacks.
    std::string reason;
    bool is_software = false;
    /// The number that it keeps from the others, where ids are the driver's own.
    std::optional<std::size_t> number = {};
};

struct Devices : std::vector<std::unique_ptr<Device>> {
    std::vector<Refusal> refused;
};

struct Backend {
    std::string_view name;
    /// Finds or refuses at least one device, or throws a device error that says what to install.
    Devices (*discover)();
};

std::span<const Backend> backends();

}  // namespace fw::devices
