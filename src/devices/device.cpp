#include "devices/device.h"

#include "support/fail.h"
#include "support/text.h"

namespace fw::devices {
namespace {

class BlockingCopyEngine final : public CopyEngine {
public:
    explicit BlockingCopyEngine(Device& device) : device_(device) {}

    void send(const Copy& copy) override { device_.write(copy.memory, copy.address, copy.host); }
    void fetch(const Copy& copy) override { wanted_.push_back(copy); }
    void wait() override {
        for (const Copy& copy : std::exchange(wanted_, {}))
            device_.read(copy.memory, copy.address, copy.host);
    }

private:
    Device& device_;
    std::vector<Copy> wanted_;
};

}  // namespace

std::unique_ptr<CopyEngine> Device::make_copy_engine() {
    return std::make_unique<BlockingCopyEngine>(*this);
}

void Device::require_usable() const {
    if (is_host() || generation_ == fork_generation()) return;
    fail(ErrorKind::device,
         "a GPU cannot be used after a fork from a process that had started it; start the child "
         "with "
         "exec (or Python's 'spawn'), or use the device 'cpu'");
}

bool Device::is_alive() const {
    return generation_ == fork_generation() && !process_is_exiting();
}

void require_grid_room(const Dispatch& dispatch, std::array<std::uint64_t, 3> most_groups,
                       std::uint64_t most_threads) {
    double threads = 1;
    for (std::size_t axis = 0; axis < most_groups.size(); ++axis) {
        threads *= dispatch.group_size[axis];
        if (dispatch.groups[axis] <= most_groups[axis]) continue;
        fail(ErrorKind::argument, "the device's limit is {} groups along {}, not {}",
             most_groups[axis], "xyz"[axis], dispatch.groups[axis]);
    }
    if (threads > static_cast<double>(most_threads))
        fail(ErrorKind::argument, "the device's limit is {} threads in a group, not {}",
             most_threads, threads);
}

void require_parameter_count(const Dispatch& dispatch, std::size_t parameters) {
    const bool has_block = !dispatch.parameters.empty();
    if (dispatch.arrays.size() + (has_block ? 1 : 0) == parameters) return;
    fail(ErrorKind::argument, "the kernel has {}, but is given {} and {} block",
         count_of(parameters, "parameter"), count_of(dispatch.arrays.size(), "array"),
         has_block ? "a" : "no");
}

}  // namespace fw::devices
