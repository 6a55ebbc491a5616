// The devices of this process. Each back end starts when it is first asked for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/queue/queue.h"

namespace fw::runtime {

struct Availability {
    std::string_view backend;
    std::vector<Queue*> queues;
    /// Why there are none, or why some are left out.
    std::string problem;
    std::vector<devices::Refusal> refused = {};
};

/// Starts it, the first time.
const Availability& availability_of(const devices::Backend& backend);

/// Starts every back end.
std::vector<Availability> survey_devices();

/// By an id such as "cpu", "cuda" or "cuda:1". Null for "auto", unless FLOPWISE_DEVICE names one.
/// A bare "vulkan" is never a software driver that stands in for a refused GPU.
Queue* find_device(std::string_view id);

Queue& cpu_queue();

/// Makes a further back end known by name, though not to `survey_devices`. Tests add theirs so.
void add_backend(const devices::Backend& backend);

}  // namespace fw::runtime
