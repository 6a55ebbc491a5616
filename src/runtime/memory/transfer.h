// Copies of arrays. All of them block, apart from `duplicate` on a GPU.
#pragma once

#include "runtime/memory/array.h"

namespace fw::runtime {

/// A copy on the queue's device, in C order, of an array that lives anywhere.
Array upload(Queue& queue, const Array& from);

/// Copies an array that lives anywhere into host memory of the same type and shape.
void download(const Array& from, const Array& to);

/// Those of an array that lives anywhere, in C order.
std::vector<std::int64_t> integers_in(const Array& array);

/// A GPU's stand-in for a host array. It keeps the layout where that makes the copy one block.
Array stage(Queue& queue, const Array& host, bool with_contents);

/// Copies a host array's extent to that of a GPU's array with the same layout.
void write_bytes(const Array& from, const Array& to);

/// For less than this, one blocking copy is quicker than a CopyPipeline.
std::size_t least_pipelined_bytes(const Queue& queue);

/// A copy on the same device.
Array duplicate(const Array& array);

/// Throws if the array holds the outcome of a failed launch.
void require_sound(const Array& array);

}  // namespace fw::runtime
