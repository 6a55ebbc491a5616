#pragma once

#include "runtime/queue/queue.h"

namespace fw::runtime {

/// The start of a launch, on its own inputs but with scratch memory for its outputs.
class Trial {
public:
    Trial(Queue& queue, const ir::Function& function, const Launch& launch);

    static std::int64_t elements_for(const Launch& launch);

    /// The best of a few runs.
    double seconds(const Executable& executable);
    /// Whether they give the same bits, apart from those of NaNs.
    bool agree(const Executable& a, const Executable& b);

private:
    struct Scratch {
        std::size_t parameter;
        const devices::Memory* real;
        std::int64_t real_begin;
        std::shared_ptr<devices::Memory> memory;
    };

    /// Starts from what the real outputs hold, and returns the time that the kernel took.
    double run(const Executable& executable);
    std::vector<std::vector<std::byte>> results_of(const Executable& executable);

    Queue& queue_;
    const ir::Function& function_;
    std::vector<Operand> operands_;
    Launch launch_;
    std::vector<Scratch> scratch_;
};

}  // namespace fw::runtime
