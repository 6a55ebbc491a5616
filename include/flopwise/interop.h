// Arrays that flopwise and another library both use, with no copy, on the host or on CUDA.
#pragma once

#include <flopwise/array.h>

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

}  // namespace fw
