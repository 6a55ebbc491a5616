#pragma once

#include <flopwise/kernel.h>

#include <utility>

#include "devices/host/host_device.h"
#include "lazy/evaluate.h"
#include "lazy/trace.h"
#include "runtime/kernel.h"
#include "runtime/memory/structs.h"

namespace fw {

/// The thread's own list of arguments, which keeps its capacity but not the arrays in it.
class ArgumentList {
public:
    ArgumentList() {
        if (std::exchange(shelf_.is_taken, true)) runtime::refuse_nested_call();
    }
    ~ArgumentList() {
        for (runtime::Argument& argument : items) argument.array.storage = nullptr;
        shelf_.is_taken = false;
    }
    ArgumentList(const ArgumentList&) = delete;
    ArgumentList& operator=(const ArgumentList&) = delete;

private:
    struct Shelf {
        std::vector<runtime::Argument> items;
        bool is_taken = false;
    };
    Shelf& shelf_ = per_thread<Shelf>();

public:
    /// They are left from the last call, since making new ones costs more than overwriting.
    std::vector<runtime::Argument>& items = shelf_.items;
};

/// The way between the public handles and what they hold.
struct Internals {
    static Device wrap(runtime::Queue& queue) { return Device(&queue); }
    static Array wrap(runtime::Array array) {
        return Array(std::make_shared<lazy::Value>(std::move(array)));
    }
    static Array wrap(lazy::Handle value) { return Array(std::move(value)); }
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
    static const lazy::Handle& value_of(const Array& array) { return array.value_; }
    static const Array* array_in(const Arg& arg) {
        return arg.kind_ == Arg::Kind::array ? static_cast<const Array*>(arg.pointer_) : nullptr;
    }
    /// To read, or to make a view of.
    static const runtime::Array& stored(const Array& array) {
        return lazy::elements_of(array.value_);
    }
    /// To read or to write.
    static const runtime::Array& unwrap(const Array& array) {
        lazy::evaluate_readers(stored(array));
        return array.value_->stored();
    }

    static void* elements(const Array& array) {
        const Struct number{{{"", array.dtype()}}, size_of(array.dtype())};
        return array.elements(array.element() != nullptr ? *array.element() : number, true);
    }

    /// Overwrites the first `arguments`, or adds more, and points the call at them.
    static void unwrap(std::span<const Arg> args, std::vector<runtime::Argument>& arguments,
                       runtime::Call& call);
    /// Overwrites an array that has no storage. Its lengths are yet to be checked.
    static void unwrap(const ArrayRef& elements, runtime::Array& array) {
        const auto& [data, type, shape, strides, is_writable, device, element] = elements;
        if (element != nullptr || is_composite(type)) {
            array = borrow_composite(elements);
        } else if (data != nullptr && strides.size() == shape.size()) {
            array.element = nullptr;
            array.origin = devices::host_address(data);
            array.type = type;
            array.shape.assign(shape);
            array.strides.assign(strides, size_of(type));
        } else {
            array = runtime::Array::borrow(data, type, shape, strides);
        }
        array.is_writable = is_writable;
        if (device != nullptr) place_on(*device, array);
    }
    static runtime::Array borrow_composite(const ArrayRef& elements);
    /// In the memory that other libraries have there.
    static void place_on(const Device& device, runtime::Array& array);
};

}  // namespace fw
