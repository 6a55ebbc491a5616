#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <string>

#include "devices/device.h"

namespace fw::runtime {

struct Array;
class Queue;

/// Whether an allocation's contents come from a failed launch. Whatever is computed from such an
/// array inherits the failure, so that no later read can pass for a result.
class Taint {
public:
    bool is_set() const { return is_set_; }
    Fault fault() const;
    /// An empty one clears it.
    void set(const Fault& fault);

private:
    std::atomic<bool> is_set_ = false;
    Fault fault_;
};

struct Storage {
    Queue& queue;
    std::shared_ptr<devices::Memory> memory;
    /// Shared with launches in flight, which may outlast the memory.
    std::shared_ptr<Taint> taint = std::make_shared<Taint>();
    /// Others can change it unseen, so no reading of it may be put off. The BriefLock guards this.
    bool is_exposed = false;
    /// For lazy/trace.h: what its contents have been traced as, and the views of it that must be
    /// copied before it changes.
    std::weak_ptr<void> version = {};
    std::vector<std::weak_ptr<Array>> borrowers = {};
};

/// A view of elements, in a device's memory or borrowed from the host.
struct Array : Layout {
    /// Null if borrowed.
    std::shared_ptr<Storage> storage = nullptr;
    bool is_writable = true;
    /// If its last axis holds the words of a struct or a complex number. See structs.h.
    const Struct* element = nullptr;

    /// Uninitialised, in C order.
    static Array allocate(Queue& queue, DType type, const Axes& shape);
    /// The same, in memory that is large enough.
    static Array over(Queue& queue, std::shared_ptr<devices::Memory> memory, DType type,
                      const Axes& shape);
    /// Strides are in elements, or empty for C order.
    static Array borrow(const void* data, DType type, std::span<const std::int64_t> shape,
                        std::span<const std::int64_t> strides = {});

    bool is_on_host() const;
    /// Whether it has every byte of its allocation, if it has one.
    bool fills_storage() const { return storage && bytes() == memory()->size; }
    const devices::Memory* memory() const { return storage ? storage->memory.get() : nullptr; }

    Array transposed() const;
    /// Negative axes count from the end.
    Array transposed(int axis, int other_axis) const;
    /// Of length 1, at that place.
    Array with_new_axis(int axis) const;
    Array slice(int axis, std::int64_t first, std::int64_t length, std::int64_t step) const;
    /// Needs an array of one axis or in C order.
    Array reshaped(const Axes& new_shape) const;
};

}  // namespace fw::runtime
