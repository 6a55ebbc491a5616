#pragma once

#include <flopwise/kernel.h>

#include "runtime/kernel.h"

namespace fw {

/// The way between the public handles and what they hold.
struct Internals {
    static Device wrap(runtime::Queue& queue) { return Device(&queue); }
    static Array wrap(runtime::Array array) {
        return Array(std::make_shared<const runtime::Array>(std::move(array)));
    }
    static Event wrap(runtime::Event completion) {
        Event event;
        event.completion_ = std::move(completion);
        return event;
    }
    static Kernel wrap(std::shared_ptr<runtime::Kernel> kernel) {
        return Kernel(std::move(kernel));
    }
    static runtime::Kernel& unwrap(const Kernel& kernel) { return *kernel.kernel_; }
    static runtime::Queue& unwrap(const Device& device) { return *device.queue_; }
    static const runtime::Array& unwrap(const Array& array) { return *array.array_; }

    /// Appends to `arguments`, and returns the call on them.
    static runtime::Call unwrap(std::span<const Arg> args,
                                std::vector<runtime::Argument>& arguments);
};

}  // namespace fw
