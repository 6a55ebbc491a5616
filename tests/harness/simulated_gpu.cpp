#include "harness/simulated_gpu.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <utility>

#include "codegen/source/targets.h"
#include "devices/cuda/nvrtc.h"
#include "devices/host/host_device.h"
#include "devices/host/interpreted.h"
#include "ir/rewriter.h"
#include "support/fail.h"

namespace fw::test {
namespace {

using namespace devices;

class LazyQueue {
public:
    void push(std::function<void()> work) {
        const std::scoped_lock lock(mutex_);
        pending_.push_back(std::move(work));
    }

    std::size_t end() {
        const std::scoped_lock lock(mutex_);
        return done_ + pending_.size();
    }

    /// Does at most `steps` of the work before `place`, and returns whether that was all.
    bool advance(std::size_t place, std::size_t steps = SIZE_MAX) {
        const std::scoped_lock lock(mutex_);
        for (; done_ < place && steps > 0; ++done_, --steps) {
            pending_.front()();
            pending_.pop_front();
        }
        return done_ >= place;
    }

    void finish() { advance(end()); }

private:
    std::mutex mutex_;
    std::deque<std::function<void()>> pending_;
    std::size_t done_ = 0;
};

class LazyMemory final : public Memory {
public:
    LazyMemory(LazyQueue& queue, std::shared_ptr<Memory> bytes)
        : Memory(bytes->address, bytes->size), queue_(queue), bytes_(std::move(bytes)) {
        std::fill_n(host_pointer(address), size, std::byte{0xee});
    }
    ~LazyMemory() override {
        queue_.push([kept = bytes_] {});
    }

private:
    LazyQueue& queue_;
    std::shared_ptr<Memory> bytes_;
};

class LazyFence final : public Fence {
public:
    explicit LazyFence(LazyQueue& queue) : queue_(queue) {}
    void record() override { place_ = queue_.end(); }
    bool is_reached() override { return queue_.advance(place_, ++polls_ % 2 == 0 ? 1 : 0); }
    void wait() override { queue_.advance(place_); }

private:
    LazyQueue& queue_;
    std::size_t place_ = 0;
    std::size_t polls_ = 0;
};

/// Sends as early as it may, and fetches as late.
class LazyCopyEngine final : public CopyEngine {
public:
    explicit LazyCopyEngine(LazyQueue& queue) : queue_(queue) {}

    void send(const Copy& copy) override {
        require_pinned(copy);
        std::ranges::copy(copy.host, host_pointer(copy.address));
    }
    void fetch(const Copy& copy) override {
        require_pinned(copy);
        wanted_.push_back(copy);
        place_ = queue_.end();
    }
    void wait() override {
        queue_.advance(place_);
        for (const Copy& copy : std::exchange(wanted_, {}))
            std::copy_n(host_pointer(copy.address), copy.host.size(), copy.host.data());
    }

private:
    static void require_pinned(const Copy& copy) {
        const auto holds = [&](std::int64_t first, const Memory& memory, std::int64_t start) {
            return start >= first && start - first + copy.host.size() <= memory.size;
        };
        if (copy.pinned == nullptr ||
            !holds(host_address(copy.pinned->on_host), *copy.pinned,
                   host_address(copy.host.data())) ||
            !holds(copy.memory.address, copy.memory, copy.address))
            internal_error("a copy engine's copy leaves its memory");
    }

    LazyQueue& queue_;
    std::vector<Copy> wanted_;
    std::size_t place_ = 0;
};

class PinnedMemory final : public Memory {
public:
    explicit PinnedMemory(std::unique_ptr<Memory> bytes)
        : Memory(0, bytes->size, host_pointer(bytes->address)), bytes_(std::move(bytes)) {}

private:
    std::unique_ptr<Memory> bytes_;
};

class LazyProgram final : public Program {
public:
    LazyProgram(LazyQueue& queue, const Code& code) : queue_(queue), program_(interpret(code)) {}

    void launch(const Launch& launch) override {
        queue_.push(
            [program = program_, later = launch,
             operands = std::vector(launch.operands.begin(), launch.operands.end())]() mutable {
                later.operands = operands;
                program->launch(later);
            });
    }

private:
    LazyQueue& queue_;
    std::shared_ptr<Program> program_;
};

/// A function in lockstep, made into one that the interpreter can launch: all its lanes are given
/// the same element, and the last one's outputs are kept.
class LastLane final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

    static ir::Function of(const Code& code) {
        ir::Builder out(code.function.parameters);
        LastLane(*code.lockstep, out).run();
        return std::move(out).finish();
    }

private:
    void visit(ir::Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op != ir::Op::input && inst.op != ir::Op::output) return Rewriter::visit(value);
        const std::uint64_t width = out_.parameter(inst.ref).width;
        if (inst.op == ir::Op::input)
            return bind(value, out_.input(inst.ref, inst.imm % width, inst.type));
        if (std::cmp_greater_equal(inst.imm + width, source_.parameters[inst.ref].width))
            out_.output(inst.ref, inst.imm % width, mapped(inst.args[0]));
    }
};

/// Keeps each source in a folder, for other compilers to try, and compiles none.
class SourceCollector final : public Compiler {
public:
    explicit SourceCollector(std::filesystem::path folder) : folder_(std::move(folder)) {}

    std::string fingerprint() const override { return "collector"; }
    std::string compile(const std::string& source) const override {
        std::ofstream(folder_ / fmt::format("{:016x}.cu", std::hash<std::string>()(source)))
            << source;
        return source;
    }

private:
    std::filesystem::path folder_;
};

class SimulatedGpu final : public devices::Device {
public:
    SimulatedGpu() : Device(codegen::source::cuda_target()) {
        features.pins_memory = true;
        // Memory that was used before may hold the right answer already.
        limits.most_spare_bytes = 0;
        if (const auto folder = environment("FLOPWISE_CUDA_SOURCES")) collector_.emplace(*folder);
    }

    Description describe() const override { return {"simulated GPU, with " + compiler_.version()}; }
    bool is_host() const override { return false; }
    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        return std::make_unique<LazyMemory>(queue_, allocate_on_host(bytes));
    }
    std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) override {
        return std::make_unique<PinnedMemory>(allocate_on_host(bytes));
    }
    std::unique_ptr<CopyEngine> make_copy_engine() override {
        return std::make_unique<LazyCopyEngine>(queue_);
    }
    void write(const Memory& /*to*/, std::int64_t address,
               std::span<const std::byte> from) override {
        queue_.finish();
        std::ranges::copy(from, host_pointer(address));
    }
    void read(const Memory& /*from*/, std::int64_t address, std::span<std::byte> to) override {
        queue_.finish();
        std::copy_n(host_pointer(address), to.size(), to.data());
    }
    void copy(const Memory& to, const Memory& /*from*/, std::int64_t address) override {
        queue_.push([address, size = to.size, target = host_pointer(to.address)] {
            std::copy_n(host_pointer(address), size, target);
        });
    }

    const Compiler* compiler() override {
        if (collector_) return &*collector_;
        return &compiler_;
    }
    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        if (!collector_ && !blob.starts_with("\177ELF"))
            internal_error("NVRTC gave no machine code");
        // It has been made so already.
        Code lowered = code;
        if (code.lockstep) lowered.function = LastLane::of(code);
        lowered.variant.is_reproducible = false;
        return std::make_unique<LazyProgram>(queue_, lowered);
    }
    std::unique_ptr<Fence> make_fence() override { return std::make_unique<LazyFence>(queue_); }
    std::span<std::uint32_t> status_words() override { return status_words_; }

private:
    cuda::NvrtcCompiler compiler_{90, 13};
    std::optional<SourceCollector> collector_;
    LazyQueue queue_;
    std::array<std::uint32_t, 4> status_words_{};
};

}  // namespace

Devices discover_simulated_gpu() {
    Devices devices;
    devices.push_back(std::make_unique<SimulatedGpu>());
    return devices;
}

}  // namespace fw::test
