#include "runtime/queue/native.h"
#include <algorithm>
#include "support/fail.h"
#include "support/fp_mode.h"

namespace fw::runtime {

NativeKernel::NativeKernel(Queue& queue, const std::string& source, const std::string& name)
    : queue_(queue) {
    if (name.empty()) fail(ErrorKind::argument, "a native kernel needs its name");
    const SetupLock lock;
    const IeeeMode mode;
    kernel_ = queue.device.load_source(source, name);
    if (!kernel_)
        fail(ErrorKind::device,
             "{} has no native kernels; they are for 'cuda', 'metal', 'vulkan' and 'opencl'",
             queue.id);
}

Event NativeKernel::launch(devices::Dispatch dispatch, std::span<const Array> arrays) {
    std::vector<const devices::Memory*> memories;
    std::vector<Use> uses;
    for (const Array& array : arrays) {
        const std::size_t number = memories.size();
        if (!array.storage || &array.storage->queue != &queue_) {
            fail(ErrorKind::argument,
                 "the kernel runs on {0}, but array {1} is not there; upload it to {0} first",
                 queue_.id, number);
        }
        if (!array.is_contiguous() || array.origin != array.memory()->address) {
            fail(ErrorKind::argument,
                 "a native kernel sees only an address, so array {} must be in C order from the "
                 "start of its allocation; upload a copy of the view",
                 number);
        }
        memories.push_back(array.memory());
        // Nothing tells which arrays it writes.
        uses.push_back({array.storage.get(), true, true, false});
    }
    if (std::ranges::count(dispatch.group_size, 0U) > 0)
        fail(ErrorKind::argument, "a group needs at least one thread along each axis");
    if (std::ranges::count(dispatch.groups, 0U) > 0) return nullptr;
    dispatch.arrays = memories;
    return queue_.enqueue(no_faults(), uses,
                          [&](std::uint32_t* /*status*/) { kernel_->dispatch(dispatch); });
}

}  // namespace fw::runtime
