#pragma once

#include "runtime/memory/array.h"
#include "runtime/queue/queue.h"

namespace fw::runtime {

/// A kernel in a GPU's own language, queued in order with flopwise's.
class NativeKernel {
public:
    NativeKernel(Queue& queue, const std::string& source, const std::string& name);

    /// Fills in the dispatch's arrays.
    Event launch(devices::Dispatch dispatch, std::span<const Array> arrays);

private:
    Queue& queue_;
    std::unique_ptr<devices::NativeKernel> kernel_;
};

}  // namespace fw::runtime
