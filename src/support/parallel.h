#pragma once

#include <cstdint>

#include "support/function_ref.h"

namespace fw {

/// Runs task(0) to task(count - 1) on all usable cores, the caller's included, in IEEE mode.
/// If a task throws, tasks not yet started are dropped and the caller gets the exception.
/// While the workers are busy with another caller, the tasks run on this one alone.
/// Whoever can interrupt the caller can interrupt the tasks, if they count their work.
void parallel_for(std::int64_t count, FunctionRef<void(std::int64_t)> task);

/// The number of threads that `parallel_for` uses. It starts none.
int thread_count();

/// Runs `action`, which must not throw, on a thread with that much stack, and waits for it.
void run_with_stack(std::size_t bytes, FunctionRef<void()> action);

}  // namespace fw
