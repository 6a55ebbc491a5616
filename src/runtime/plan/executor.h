#pragma once

#include "runtime/plan/launch_context.h"
#include "runtime/plan/plan.h"

namespace fw::runtime {

/// Runs a plan on one device, for one thread at a time. After the first time, a plan with small
/// temporaries or none allocates nothing on the host.
class Executor {
public:
    /// The options must outlast it.
    Executor(Plan plan, Queue& queue, const Options& options);

    /// Whether every command is a kernel on the device, and so can take another library's stream.
    bool only_launches() const;

    /// Whether it has compiled all that it ever will, to machine code of the host's.
    bool is_settled_on_host() const;

    /// `numbers` has the bits of each, by slot. A GPU streams whatever is in the host's memory.
    Event run(LaunchContext& context, const Slots& slots, std::span<const std::int64_t> numbers);

private:
    /// A command that is a kernel, with the addresses of the last call.
    struct Tied {
        Launch launch;
        std::vector<Operand> operands;
        /// Once it has been compiled.
        Tuner* tuner = nullptr;
    };

    void untie();
    void compile();
    void allocate(const Plan::Command& command);
    void note_uses(const Plan::Command& command);
    Event launch(const Plan::Command& command, Tied& tied);
    /// False if it needs nothing from the host.
    bool stream(const Plan::Command& command);
    /// A product or a sort.
    Event run_library(const Plan::Command& command);
    template <std::size_t count>
    std::array<Array, count> views(const std::array<std::uint32_t, count>& slots,
                                   const std::array<Layout, count>& layouts) const;
    void finish(std::size_t number);
    Event submit(Queue& queue, const KernelLaunch& planned, Tuner& tuner, Launch& launch,
                 std::span<const Use> uses);
    Event submit_and_explain(Queue& queue, const KernelLaunch& planned, Tuner& tuner,
                             Launch& launch, std::span<const Use> uses);
    void tie(std::span<const Plan::Tie> ties, const Operand* planned, Operand* operands) const;

    Array& array(std::uint32_t slot) const {
        return slot < plan_.first_temporary ? (*slots_)[slot]->array
                                            : temporaries_[slot - plan_.first_temporary];
    }
    Queue& queue_for(const Plan::RunKernel& work) const;
    Tuner& tuner_for(const Plan::RunKernel& work) const;

    const Plan plan_;
    Queue& queue_;
    const Options& options_;
    /// By command.
    std::vector<Tied> tied_;
    /// A launch that throws may leave those changed.
    bool is_intact_ = false;
    bool is_compiled_ = false;
    const bool keeps_temporaries_;
    mutable std::vector<Array> temporaries_;
    /// Every command reads and writes it, so that the last one inherits any failure.
    Storage outcome_{queue_, nullptr};

    // Of the call that is running.
    LaunchContext* context_ = nullptr;
    const Slots* slots_ = nullptr;
    bool is_streaming_ = false;
    std::span<const std::int64_t> numbers_;
    std::vector<Use> uses_;
};

}  // namespace fw::runtime
