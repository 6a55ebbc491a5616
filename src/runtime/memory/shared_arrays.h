// Host memory that a GPU reaches without the host's help.
#pragma once

#include <optional>

#include "runtime/queue/queue.h"

namespace fw::runtime {

/// A host array in C order. It lies in the device's unified memory, or in pinned memory, or if the
/// device has neither, in the ordinary kind.
Array allocate_shared(Queue& queue, DType type, const Axes& shape);

/// The device's name for the memory from `allocate_shared` that a host array lies in, or null.
std::shared_ptr<devices::Memory> shared_memory_under(const Queue& queue, const Array& host);

/// The host array itself, as a GPU with unified memory sees it. Nothing if there is no such way, or
/// if copying is quicker. The host array must outlive it. Unless it is from `allocate_shared`, its
/// overlap with other arrays can no longer be seen, so that needs `is_alone`.
std::optional<Array> share(Queue& queue, const Array& host, bool is_alone = true);

}  // namespace fw::runtime
