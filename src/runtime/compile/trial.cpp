#include "runtime/compile/trial.h"

#include <cmath>

#include "devices/host/host_device.h"
#include "support/stopwatch.h"

namespace fw::runtime {
namespace {

/// Enough to fill the largest GPU for longer than a launch takes.
constexpr std::int64_t largest_trial = 1 << 24;
constexpr int timed_runs = 4;

Launch shortened(Launch launch) {
    const std::int64_t each = launch.elements() / launch.shape[0];
    launch.shape[0] = std::clamp<std::int64_t>(largest_trial / each, 1, launch.shape[0]);
    return launch;
}

bool same_elements(const std::vector<std::byte>& a, const std::vector<std::byte>& b, DType type) {
    if (a == b) return true;
    for (std::size_t at = 0; at < a.size(); at += size_of(type)) {
        const Scalar x = Scalar::load(type, &a[at]);
        const Scalar y = Scalar::load(type, &b[at]);
        if (x.bits != y.bits && (!std::isnan(x.as_double()) || !std::isnan(y.as_double())))
            return false;
    }
    return true;
}

}  // namespace

std::int64_t Trial::elements_for(const Launch& launch) {
    return shortened(launch).elements();
}

Trial::Trial(Queue& queue, const ir::Function& function, const Launch& launch)
    : queue_(queue),
      function_(function),
      operands_(launch.operands.begin(), launch.operands.end()),
      launch_(shortened(launch)) {
    launch_.operands = operands_;
    for (std::size_t i = 0; i < operands_.size(); ++i) {
        const ir::Parameter& parameter = function.parameters[i];
        if (!parameter.is_output() || operands_[i].reach.bytes() == 0) continue;
        Operand& operand = operands_[i];
        Extent extent = extent_of(launch_, operand, parameter.type, parameter.width);
        extent.begin -= extent.begin % vector_alignment;
        const Scratch& scratch = scratch_.emplace_back(
            Scratch{i, operand.memory, extent.begin, queue.allocator.allocate(extent.bytes())});
        operand.memory = scratch.memory.get();
        operand.origin += scratch.memory->address - extent.begin;
    }
}

double Trial::run(const Executable& executable) {
    for (const Scratch& scratch : scratch_) {
        const devices::Memory& to = *scratch.memory;
        if (scratch.real != nullptr) {
            queue_.device.copy(to, *scratch.real, scratch.real_begin);
        } else {
            queue_.device.write(to, to.address,
                                {devices::host_pointer(scratch.real_begin), to.size});
        }
    }
    queue_.finish();
    const Stopwatch watch;
    wait(queue_.submit(executable, launch_, {}));
    return watch.seconds();
}

double Trial::seconds(const Executable& executable) {
    double best = INFINITY;
    for (int i = 0; i < timed_runs; ++i) best = std::min(best, run(executable));
    return best;
}

std::vector<std::vector<std::byte>> Trial::results_of(const Executable& executable) {
    run(executable);
    std::vector<std::vector<std::byte>> results;
    for (const Scratch& scratch : scratch_) {
        queue_.device.read(*scratch.memory, scratch.memory->address,
                           results.emplace_back(scratch.memory->size));
    }
    return results;
}

bool Trial::agree(const Executable& a, const Executable& b) {
    const auto expected = results_of(a);
    const auto got = results_of(b);
    for (std::size_t i = 0; i < scratch_.size(); ++i) {
        if (!same_elements(expected[i], got[i], function_.parameters[scratch_[i].parameter].type))
            return false;
    }
    return true;
}

}  // namespace fw::runtime
