#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <string>

#include "devices/device.h"

namespace fw::runtime {

class Queue;

/// A shape or its strides, held inline so that a call allocates nothing.
class Axes {
public:
    // Touching only the axes in use halves the cost of a small call.
    Axes() { values_[0] = 0; }
    Axes(std::span<const std::int64_t> values) : Axes() {
        for (const std::int64_t value : values) push_back(value);
    }
    Axes(const Axes& other) { *this = other; }
    Axes& operator=(const Axes& other) {
        if (this == &other) return *this;
        size_ = other.size_;
        values_[0] = other.values_[0];
        for (int axis = 1; axis < size_; ++axis) values_[axis] = other.values_[axis];
        return *this;
    }

    int size() const { return size_; }
    std::int64_t operator[](int axis) const { return values_[axis]; }
    std::int64_t& operator[](int axis) { return values_[axis]; }
    std::span<const std::int64_t> first(int count) const { return std::span(values_).first(count); }
    std::span<const std::int64_t> all() const { return first(size_); }
    void push_back(std::int64_t value) {
        if (size_ == most_axes) refuse_more();
        values_[size_++] = value;
    }
    void clear() { size_ = 0; }

    bool operator==(const Axes& other) const {
        // With a predicate, it is not a call to memcmp.
        return size_ == other.size_ && std::equal(values_.data(), values_.data() + size_,
                                                  other.values_.data(), std::equal_to());
    }

private:
    [[noreturn]] static void refuse_more();

    PerAxis values_;
    int size_ = 0;
};

/// The product of the lengths. Throws if one is negative or the product is beyond any memory.
std::int64_t count_elements(std::span<const std::int64_t> shape);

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
};

/// A view of elements, in a device's memory or borrowed from the host.
struct Array {
    /// Null if borrowed.
    std::shared_ptr<Storage> storage;
    /// The address of the first element.
    std::int64_t origin = 0;
    DType type = DType::float32;
    bool is_writable = true;
    Axes shape;
    /// In bytes.
    Axes strides;

    /// Uninitialised, in C order.
    static Array allocate(Queue& queue, DType type, const Axes& shape);
    /// The same, in memory that is large enough.
    static Array over(Queue& queue, std::shared_ptr<devices::Memory> memory, DType type,
                      const Axes& shape);
    /// Strides are in elements, or empty for C order.
    static Array borrow(const void* data, DType type, std::span<const std::int64_t> shape,
                        std::span<const std::int64_t> strides = {});

    int rank() const { return shape.size(); }
    std::int64_t count() const { return count_elements(shape.all()); }
    bool is_on_host() const;
    bool is_contiguous() const;
    /// Of its elements, without any gaps.
    std::size_t bytes() const { return count() * size_of(type); }
    /// Whether it has every byte of its allocation, if it has one.
    bool fills_storage() const { return storage && bytes() == memory()->size; }
    const devices::Memory* memory() const { return storage ? storage->memory.get() : nullptr; }

    Extent extent() const;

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
