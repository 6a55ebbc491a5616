#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "support/function_ref.h"
#include "support/stopwatch.h"

namespace fw {

/// Waits where a driver's own way would keep a core busy. It wakes at most 2% late, or 50 us.
inline void sleep_until(FunctionRef<bool()> is_done) {
    const Stopwatch watch;
    while (!is_done())
        std::this_thread::sleep_for(
            std::chrono::duration<double>(std::clamp(watch.seconds() / 50, 50e-6, 5e-3)));
}

}  // namespace fw
