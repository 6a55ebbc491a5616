// Arrays that flopwise and another library both use, with no copy, on the host or on CUDA.
#pragma once

#include <flopwise/kernel.h>

namespace fw {

struct ForeignArray {
    /// The first element, in the host's memory or the GPU's.
    void* data = nullptr;
    DType dtype = DType::float32;
    Shape shape;
    /// In elements, or empty for C order.
    Shape strides;
    bool is_writable = true;
    /// Keeps the elements for as long as it is held.
    std::shared_ptr<void> owner;
    /// As in ArrayRef.
    const Struct* element = nullptr;
    /// The lender will call `prepare_to_write` before it changes them, so that reading them can
    /// wait.
    bool is_entrusted = false;
};

/// The CUstream that a CUDA device's launches are queued on.
FLOPWISE_API std::uintptr_t stream_of(const Device& device);

/// On CUDA, the work that makes the elements must have ended, or be ahead in `stream_of(device)`.
/// The owner is let go once the array's last launch has ended.
FLOPWISE_API Array borrow(const Device& device, const ForeignArray& array);

/// On CUDA, makes the CUstream wait for all that the device has queued, or without one, waits
/// itself. Letting go of the owner waits for all of that GPU's streams. Throws if the array holds
/// the outcome of a failed launch.
FLOPWISE_API ForeignArray lend(const Array& array,
                               std::optional<std::uintptr_t> stream = std::nullopt);

// These are for a binding that works on an array's elements itself, between recorded operations.

/// As `lend`, on any device, but it waits for nothing, and the elements stay flopwise's alone.
FLOPWISE_API ForeignArray peek(const Array& array);
/// A view in any form, whose first element is that many bytes from the owner's.
FLOPWISE_API Array view_within(const Array& owner, std::int64_t offset, const ArrayRef& form);
/// Whether it has yet to be computed.
FLOPWISE_API bool is_pending(const Array& array);
FLOPWISE_API bool is_any_pending();
/// A hint that it is about to be dropped, and so need not be stored on the way to another.
FLOPWISE_API void mark_temporary(const Array& array);
/// Whether no other Array, and nothing outside, can see it change. `a += b` may then be `a = a +
/// b`.
FLOPWISE_API bool is_unshared(const Array& array);
/// `array[mask]`, left pending so that `assign_selected` need never select it. Either may decline.
FLOPWISE_API std::optional<Array> select_later(const Array& array, const Array& mask);
FLOPWISE_API bool assign_selected(const Array& target, const Array& mask, const Array& value);
/// Runs whatever has been recorded and would read those elements.
FLOPWISE_API void prepare_to_write(const Array& array);
/// The same for all its memory, and from then on whatever reads that runs at once.
FLOPWISE_API void expose(const Array& array);

/// An input, a reduction or an output of a kernel. They tell a library whose arrays have labels or
/// nulls which arrays meet, and which axes are left.
struct FlowNode {
    enum class Kind : std::uint8_t { input, reduction, output, view };

    Kind kind = Kind::input;
    std::string name;
    /// The length of the last axis that holds its components, or 0.
    int row = 0;
    /// Whether the kernel indexes it, so that its axes are not the launch's.
    bool is_whole = false;
    /// The earlier nodes whose shapes broadcast to its own, before any reducing.
    std::vector<int> shaped_by = {};
    /// The inputs that an output's elements are computed from, other than through a reduction.
    std::vector<int> reads = {};

    /// Of a reduction, as in NumPy.
    std::optional<std::vector<int>> axes = std::nullopt;
    bool keeps_axes = false;
    /// Whether it takes in the places of its elements, as `argmax` does.
    bool uses_places = false;
};

/// The inputs in order, then the reductions, and then the outputs in order. If the kernel has a
/// subscript, a transpose or a product, all that follows the inputs is a `view` that names the
/// first.
FLOPWISE_API std::vector<FlowNode> flow_of(const Kernel& kernel);

}  // namespace fw
