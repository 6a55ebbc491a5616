// A device that fails where it is told to, and is otherwise the simulated GPU.
#pragma once

#include <atomic>
#include <functional>

#include "devices/device.h"

namespace fw::test {

enum class Step : std::uint8_t { allocate, compile, load, launch, copy, wait };

struct Sabotage {
    Step step = Step::allocate;
    /// That many such steps go well first. Negative for no failure.
    std::atomic<int> steps_left = -1;
    /// Whether every step of any kind fails from then on.
    bool loses_device = false;
    std::atomic<bool> has_struck = false;
    /// Changing it makes all code new to the caches.
    int edition = 0;
    /// The allocations that have not been freed.
    std::atomic<int> allocations = 0;

    /// Is called within each compile.
    std::function<void()> while_compiling;

    /// Throws if it is time to.
    void before(Step next);
    void disarm();
};

Sabotage& sabotage();
devices::Devices discover_failing_gpu();

}  // namespace fw::test
