#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "runtime/registry.h"

namespace fw::cli {

void list_devices(bool as_json) {
    auto json = nlohmann::ordered_json::array();
    std::string text;
    for (const runtime::Availability& backend : runtime::survey_devices()) {
        if (backend.queues.empty())
            text += fmt::format("{:<11}not available: {}\n", backend.backend, backend.problem);
        for (const runtime::Queue* queue : backend.queues) {
            const devices::Description description = queue->device.describe();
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
