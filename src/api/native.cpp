#include "flopwise/native.h"
#include "api/internals.h"
#include "runtime/queue/native.h"

namespace fw {

NativeKernel::NativeKernel(const Device& device, const std::string& source, const std::string& name)
    : kernel_(std::make_shared<runtime::NativeKernel>(Internals::unwrap(device), source, name)) {}

Event NativeKernel::launch(Dim3 groups, Dim3 group_size, const std::vector<Array>& arrays,
                           std::span<const std::byte> parameters) const {
    std::vector<runtime::Array> unwrapped;
    for (const Array& array : arrays) unwrapped.push_back(Internals::unwrap(array));
    return Internals::wrap(kernel_->launch({{groups.x, groups.y, groups.z},
                                            {group_size.x, group_size.y, group_size.z},
                                            {},
                                            parameters},
                                           unwrapped));
}

}  // namespace fw
