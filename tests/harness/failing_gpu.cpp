#include "harness/failing_gpu.h"

#include "codegen/source/targets.h"
#include "harness/simulated_gpu.h"
#include "support/fail.h"

namespace fw::test {
namespace {

using devices::Compiler, devices::Copy, devices::CopyEngine, devices::Description, devices::Fence,
    devices::Memory, devices::Program;

class CountedMemory final : public Memory {
public:
    explicit CountedMemory(std::unique_ptr<Memory> inner)
        : Memory(inner->address, inner->size, inner->on_host), inner_(std::move(inner)) {
        ++sabotage().allocations;
    }
    ~CountedMemory() override { --sabotage().allocations; }

private:
    std::unique_ptr<Memory> inner_;
};

class FailingFence final : public Fence {
public:
    explicit FailingFence(std::unique_ptr<Fence> inner) : inner_(std::move(inner)) {}
    void record() override {
        sabotage().before(Step::wait);
        inner_->record();
    }
    bool is_reached() override {
        sabotage().before(Step::wait);
        return inner_->is_reached();
    }
    /// A lost device does no more work, so none is left when the failure is told.
    void wait() override {
        inner_->wait();
        sabotage().before(Step::wait);
    }

private:
    std::unique_ptr<Fence> inner_;
};

class FailingCopyEngine final : public CopyEngine {
public:
    explicit FailingCopyEngine(std::unique_ptr<CopyEngine> inner) : inner_(std::move(inner)) {}
    void send(const Copy& copy) override {
        sabotage().before(Step::copy);
        inner_->send(copy);
    }
    void fetch(const Copy& copy) override {
        sabotage().before(Step::copy);
        inner_->fetch(copy);
    }
    void wait() override {
        inner_->wait();
        sabotage().before(Step::wait);
    }

private:
    std::unique_ptr<CopyEngine> inner_;
};

class FailingProgram final : public Program {
public:
    explicit FailingProgram(std::unique_ptr<Program> inner) : inner_(std::move(inner)) {}
    void launch(const Launch& launch) override {
        sabotage().before(Step::launch);
        inner_->launch(launch);
    }

private:
    std::unique_ptr<Program> inner_;
};

/// Each edition's source is new to the caches.
class EditionGenerator final : public Generator {
public:
    std::vector<Tuning> tunings(const Code& code, const Target& target) const override {
        return inner_->tunings(code, target);
    }
    std::string write(const Code& code, const Target& target) const override {
        return inner_->write(code, target) + std::to_string(sabotage().edition);
    }

private:
    std::shared_ptr<const Generator> inner_ = codegen::source::cuda_target().generator;
};

/// The blob is never run, so it need not be real.
class FailingCompiler final : public Compiler {
public:
    std::string fingerprint() const override { return "failing"; }
    std::string compile(const std::string& /*source*/) const override {
        sabotage().before(Step::compile);
        if (sabotage().while_compiling) sabotage().while_compiling();
        return "\177ELF";
    }
};

class FailingGpu final : public devices::Device {
public:
    FailingGpu() {
        target = inner_->target;
        target.generator = std::make_shared<EditionGenerator>();
        limits.chunk_bytes = 4096;
    }

    Description describe() const override { return {"failing GPU"}; }
    bool is_host() const override { return false; }
    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        sabotage().before(Step::allocate);
        return std::make_unique<CountedMemory>(inner_->allocate(bytes));
    }
    std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) override {
        sabotage().before(Step::allocate);
        return inner_->allocate_pinned(bytes);
    }
    std::unique_ptr<CopyEngine> make_copy_engine() override {
        sabotage().before(Step::allocate);
        return std::make_unique<FailingCopyEngine>(inner_->make_copy_engine());
    }
    void write(const Memory& to, std::int64_t address, std::span<const std::byte> from) override {
        sabotage().before(Step::copy);
        inner_->write(to, address, from);
    }
    void read(const Memory& from, std::int64_t address, std::span<std::byte> to) override {
        sabotage().before(Step::copy);
        inner_->read(from, address, to);
    }
    void copy(const Memory& to, const Memory& from, std::int64_t address) override {
        sabotage().before(Step::copy);
        inner_->copy(to, from, address);
    }
    const Compiler* compiler() override { return &compiler_; }
    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        sabotage().before(Step::load);
        return std::make_unique<FailingProgram>(inner_->load(code, blob));
    }
    std::unique_ptr<Fence> make_fence() override {
        sabotage().before(Step::allocate);
        return std::make_unique<FailingFence>(inner_->make_fence());
    }
    std::span<std::uint32_t> status_words() override { return inner_->status_words(); }

private:
    std::unique_ptr<devices::Device> inner_ = std::move(discover_simulated_gpu().front());
    FailingCompiler compiler_;
};

}  // namespace

void Sabotage::before(Step next) {
    const bool strikes = next == step && steps_left == 0;
    if (next == step && steps_left >= 0) --steps_left;
    if (strikes) has_struck = true;
    // Drivers' errors come in both kinds, and `auto` falls back on only the first.
    if (strikes || (has_struck && loses_device))
        fail(next <= Step::load ? ErrorKind::device : ErrorKind::run, "sabotaged");
}

void Sabotage::disarm() {
    steps_left = -1;
    has_struck = false;
}

Sabotage& sabotage() {
    return immortal<Sabotage>();
}

devices::Devices discover_failing_gpu() {
    devices::Devices devices;
    devices.push_back(std::make_unique<FailingGpu>());
    return devices;
}

}  // namespace fw::test
