#pragma once

#include <flopwise/kernel.h>

#include "runtime/kernel.h"

namespace fw {

/// The thread's own list of arguments, which keeps its capacity but not the arrays in it.
class ArgumentList {
public:
    ArgumentList() {
        if (!items.empty()) runtime::refuse_nested_call();
    }
    ~ArgumentList() { items.clear(); }
    ArgumentList(const ArgumentList&) = delete;
    ArgumentList& operator=(const ArgumentList&) = delete;

    std::vector<runtime::Argument>& items = per_thread<std::vector<runtime::Argument>>();
};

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

    static void* elements(const Array& array) { return array.elements(array.dtype(), true); }

    /// Appends to `arguments`, and returns the call on them.
    static runtime::Call unwrap(std::span<const Arg> args,
                                std::vector<runtime::Argument>& arguments);
};

}  // namespace fw
