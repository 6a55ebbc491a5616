#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "runtime/queue/registry.h"

namespace fw::cli {

namespace {

devices::Description describe_fully(const devices::Device& device) {
    devices::Description description = device.describe();
    const auto add = [&](const char* name, auto value) {
        description.details.emplace_back(name, fmt::format("{}", value));
    };
    add("float64", device.features.has_float64);
    add("int64", device.features.has_int64);
    add("scatter", device.features.can_scatter);
    add("flushes_subnormals", device.features.flushes_subnormals);
    add("software", device.features.is_software);
    if (device.limits.most_array_bytes != SIZE_MAX)
        add("max_array_bytes", device.limits.most_array_bytes);
    if (device.limits.most_elements != INT64_MAX)
        add("max_launch_elements", device.limits.most_elements);
    return description;
}

}  // namespace

void list_devices(bool as_json) {
    auto json = nlohmann::ordered_json::array();
    std::string text;
    for (const runtime::Availability& backend : runtime::survey_devices()) {
        if (!backend.problem.empty())
            text += fmt::format("{:<11}not available: {}\n", backend.backend, backend.problem);
        for (const runtime::Queue* queue : backend.queues) {
            const devices::Description description = describe_fully(queue->device);
            json.push_back(
                {{"id", queue->id}, {"backend", backend.backend}, {"name", description.name}});
            text += fmt::format("{:<11}{}\n", queue->id, description.name);
            for (const auto& [name, value] : description.details) {
                // Counts and flags are given as what they are.
                const auto typed = nlohmann::ordered_json::parse(value, nullptr, false);
                json.back()[name] = typed.is_number_integer() || typed.is_boolean()
                                        ? typed
                                        : nlohmann::ordered_json(value);
                text += fmt::format("{:<13}{}: {}\n", "", name, value);
            }
        }
    }
    print(as_json ? json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"
                  : text);
}

}  // namespace fw::cli
