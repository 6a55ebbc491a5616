#include "runtime/registry.h"

#include <charconv>
#include <map>

#include "support/fail.h"
#include "support/process.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

Availability discover(const devices::Backend& backend) {
    Availability found{backend.name, {}, {}};
    try {
        devices::Devices all = backend.discover();
        // A bare "vulkan" should be a real GPU if there is one.
        std::ranges::stable_partition(
            all, [](const auto& device) { return !device->features.is_software; });
        for (auto& device : all) {
            const std::string id = device->is_host()
                                       ? std::string(backend.name)
                                       : fmt::format("{}:{}", backend.name, found.queues.size());
            // Never destroyed, so that arrays and kernels may outlive main.
            found.queues.push_back(new Queue(id, std::move(device)));
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::device) throw;
        found.problem = error.what();
    }
    return found;
}

std::vector<devices::Backend>& added_backends() {
    return immortal<std::vector<devices::Backend>>();
}

Queue& named_device(std::string_view id, std::string_view origin) {
    const std::size_t colon = std::min(id.find(':'), id.size());
    const std::string_view name = id.substr(0, colon);
    const SetupLock lock;
    std::vector<devices::Backend> all = added_backends();
    all.insert(all.end(), devices::backends().begin(), devices::backends().end());
    const auto backend = std::ranges::find(all, name, &devices::Backend::name);
    std::size_t number = 0;
    const bool is_numbered_well =
        colon == id.size() ||
        (colon + 1 < id.size() && std::from_chars(&id[colon + 1], id.data() + id.size(), number) ==
                                      std::from_chars_result{id.data() + id.size(), {}});
    if (backend == all.end() || !is_numbered_well) {
        std::vector<std::string> names{"auto"};
        for (const devices::Backend& known : all) names.emplace_back(known.name);
        fail(ErrorKind::argument,
             "unknown device '{}'{}; the devices are {}, with :N for the Nth{}", id, origin,
             join(names), did_you_mean(name, names));
    }
    const Availability& found = availability_of(*backend);
    if (found.queues.empty()) {
        fail(ErrorKind::device, "the device '{}'{} is not available: {}", id, origin,
             found.problem);
    }
    if (number >= found.queues.size()) {
        fail(ErrorKind::device, "the device '{}'{} is not available: there {}, numbered from 0", id,
             origin,
             found.queues.size() == 1 ? "is only 1"
                                      : fmt::format("are only {}", found.queues.size()));
    }
    return *found.queues[number];
}

}  // namespace

const Availability& availability_of(const devices::Backend& backend) {
    const SetupLock lock;
    auto& known = immortal<std::map<std::string_view, Availability>>();
    if (!known.contains(backend.name)) known.emplace(backend.name, discover(backend));
    return known.at(backend.name);
}

std::vector<Availability> survey_devices() {
    std::vector<Availability> all;
    for (const devices::Backend& backend : devices::backends())
        all.push_back(availability_of(backend));
    return all;
}

Queue* find_device(std::string_view id) {
    if (id == "cpu") return &cpu_queue();  // Without a lock.
    if (id != "auto") return &named_device(id, "");
    const std::string chosen = environment("FLOPWISE_DEVICE").value_or("auto");
    return chosen == "auto" ? nullptr : &named_device(chosen, " (from FLOPWISE_DEVICE)");
}

void add_backend(const devices::Backend& backend) {
    const SetupLock lock;
    added_backends().push_back(backend);
}

Queue& cpu_queue() {
    static constinit std::atomic<Queue*> cpu = nullptr;
    if (cpu == nullptr) cpu = &named_device("cpu", "");
    return *cpu;
}

}  // namespace fw::runtime
