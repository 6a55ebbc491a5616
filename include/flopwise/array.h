#pragma once

#include <flopwise/error.h>
#include <flopwise/fields.h>

#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fw {

namespace runtime {
class Queue;
}  // namespace runtime
namespace lazy {
class Value;
}  // namespace lazy

class Array;

/// Elements side by side in the host's memory: a std::vector, std::span, std::array or C array.
template <class R>
concept HostRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                    AnyElement<std::ranges::range_value_t<R>>;

/// Somewhere that kernels run and arrays live. Copies of it are the same device.
class FLOPWISE_API Device {
public:
    /// By an id such as "cpu", "cuda" or "cuda:1". Throws, saying what to install, if it is absent.
    explicit Device(std::string_view id);

    /// The ones that can be used.
    static std::vector<Device> all();

    const std::string& id() const;
    std::string name() const;
    /// Whether it has a queue and memory of its own, as all but "cpu" and "reference" do.
    bool is_gpu() const;

    /// A new array, in C order, whose elements have no value yet.
    Array empty(const Shape& shape, DType dtype) const;
    Array empty(const Shape& shape, const Struct& element) const;

    /// The same in the host's memory, of a kind that this device reaches without the host's help:
    /// unified memory, or else pinned. It is a host array in every other way. See Array::span.
    Array shared(const Shape& shape, DType dtype) const;
    Array shared(const Shape& shape, const Struct& element) const;

    /// A copy on this device, in C order.
    Array upload(const Array& array) const;
    template <HostRange R>
    Array upload(const R& range) const;

    /// The most of a GPU's memory that flopwise's arrays may take at once. Host arrays then stream
    /// through what is left, and an array that does not fit is refused. SIZE_MAX lifts the limit.
    void set_memory_limit(std::size_t bytes) const;

    bool operator==(const Device&) const = default;

private:
    friend struct Internals;
    explicit Device(runtime::Queue* queue) : queue_(queue) {}

    runtime::Queue* queue_;
};

/// Elements that another library owns. As an argument, it costs no handle and no allocation.
struct ArrayRef {
    const void* data = nullptr;
    DType dtype = DType::float32;
    std::span<const std::int64_t> shape = {};
    /// In elements, or empty for C order.
    std::span<const std::int64_t> strides = {};
    bool is_writable = false;
    /// The CUDA device that has them, or null for the host. Nothing keeps them for a launch there,
    /// so pass the stream that they are made and freed on, too.
    const Device* device = nullptr;
    /// If it is not null, it takes the place of `dtype`, and the strides count bytes.
    const Struct* element = nullptr;
};

/// A handle to elements on a device, or to borrowed ones in the host's memory.
/// Copies and views share the elements, which last while any handle or queued launch needs them.
class FLOPWISE_API Array {
public:
    /// Borrows memory, which must outlast the array. Strides count elements, and may be negative or
    /// zero; leave them out for C order. A view of const memory cannot be an output.
    static Array view(void* data, DType dtype, const Shape& shape, const Shape& strides = {});
    static Array view(const void* data, DType dtype, const Shape& shape, const Shape& strides = {});
    template <AnyElement T>
    static Array view(T* data, const Shape& shape, const Shape& strides = {}) {
        if constexpr (Element<T>) {
            return view(data, dtype_of<T>(), shape, strides);
        } else {
            Shape bytes = strides;
            for (std::int64_t& stride : bytes) stride *= static_cast<std::int64_t>(sizeof(T));
            return view({data, {}, shape, bytes, !std::is_const_v<T>, nullptr, &struct_of<T>()});
        }
    }

    static Array view(const ArrayRef& elements);

    DType dtype() const;
    /// Null unless that is DType::structure.
    const Struct* element() const;
    /// A view of one field of each struct, or of the "real" or "imag" part of each complex number.
    Array field(std::string_view name) const;
    Shape shape() const;
    /// The number of elements.
    std::int64_t size() const;
    Device device() const;

    /// The elements of a host array in C order, to read and write where they are. T must be its
    /// type, and const if the array is. Throws if they are the outcome of a failed launch.
    template <AnyElement T>
    std::span<T> span() const& {
        return {static_cast<T*>(elements(struct_of<T>(), !std::is_const_v<T>)), count_of<T>()};
    }
    /// The elements might not outlast a temporary.
    template <AnyElement T>
    std::span<T> span() const&& = delete;

    /// A view with the axes in reverse order.
    Array transposed() const;
    /// A view with two axes exchanged, such as -1 and -2 for each matrix of a batch.
    Array transposed(int axis, int other_axis) const;
    /// A view of `count` places on one axis: first, first + step, and so on.
    Array slice(int axis, std::int64_t first, std::int64_t count, std::int64_t step = 1) const;
    /// A copy of the elements that a mask keeps, in order, or of the rows that integers name.
    Array operator[](const Array& subscript) const;
    /// A view with another shape. The array must be in C order, or have one axis.
    Array reshaped(const Shape& shape) const;

    /// Waits for the launches that write it, and copies it to a host array of its type and shape.
    /// Throws if one of those launches, or one that they depended on, failed.
    void download(const Array& to) const;

    /// The same, to a new vector in C order. T must be the array's type.
    template <AnyElement T>
    std::vector<T> to_vector() const {
        if constexpr (std::is_same_v<T, bool>) {
            std::vector<unsigned char> bytes(static_cast<std::size_t>(size()));
            download(view(bytes.data(), DType::boolean, shape()));
            return {bytes.begin(), bytes.end()};
        } else {
            std::vector<T> copy(count_of<T>());
            download(view(copy.data(), {std::ssize(copy)}).reshaped(shape()));
            return copy;
        }
    }

    // Moving would leave an array that is not one, so it copies.
    Array(const Array&) = default;
    Array& operator=(const Array&) = default;

private:
    friend struct Internals;
    explicit Array(std::shared_ptr<lazy::Value> value) : value_(std::move(value)) {}
    void* elements(const Struct& element, bool to_write) const;
    template <class T>
    std::size_t count_of() const {
        const std::int64_t bytes = element() != nullptr ? element()->size : size_of(dtype());
        return static_cast<std::size_t>(RowElement<T> ? size() * bytes / std::int64_t{sizeof(T)}
                                                      : size());
    }

    std::shared_ptr<lazy::Value> value_;
};

template <HostRange R>
Array Device::upload(const R& range) const {
    return upload(Array::view(std::ranges::data(range), {std::ranges::ssize(range)}));
}

}  // namespace fw
