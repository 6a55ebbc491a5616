#include "runtime/queue/registry.h"

#include <charconv>
#include <map>
#include <variant>

#include "support/fail.h"
#include "support/process.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

const devices::Refusal* refusal_numbered(const Availability& found, std::size_t number) {
    const auto refusal = std::ranges::find(found.refused, number, &devices::Refusal::number);
    return refusal != found.refused.end() ? &*refusal : nullptr;
}

/// Each once, since a machine's GPUs are often alike.
std::string reasons_of(std::span<const devices::Refusal> refused) {
    std::vector<std::string> reasons;
    for (const devices::Refusal& refusal : refused) {
        if (std::ranges::count(reasons, refusal.reason) == 0) reasons.push_back(refusal.reason);
    }
    return join(reasons, ". ");
}

Availability discover(const devices::Backend& backend) {
    Availability found{backend.name, {}, {}};
    try {
        devices::Devices all = backend.discover();
        found.refused = all.refused;
        found.problem = reasons_of(all.refused);
        // A bare "vulkan" should be a real GPU if there is one.
        std::ranges::stable_partition(
            all, [](const auto& device) { return !device->features.is_software; });
        for (std::size_t number = 0; auto& device : all) {
            while (refusal_numbered(found, number) != nullptr) ++number;
            const std::string id = device->is_host() ? std::string(backend.name)
                                                     : fmt::format("{}:{}", backend.name, number);
            ++number;
            // Never destroyed, so that arrays and kernels may outlive main.
            found.queues.push_back(new Queue(id, std::move(device)));
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::device) throw;
        found.problem = error.what();
    }
    return found;
}

/// The device of that number, or with none the first; or else why it is not available.
std::variant<Queue*, std::string> choose(const Availability& found,
                                         std::optional<std::size_t> number) {
    if (found.queues.empty()) return found.problem;
    if (!number) {
        Queue* first = found.queues[0];
        if (!first->device.features.is_software ||
            std::ranges::all_of(found.refused, &devices::Refusal::is_software))
            return first;
        return fmt::format("{}. For {}, which runs on the CPU, name '{}'", found.problem,
                           first->device.name(), first->id);
    }
    if (const devices::Refusal* refusal = refusal_numbered(found, *number)) return refusal->reason;
    const std::size_t skipped = std::ranges::count_if(found.refused, [&](const auto& refusal) {
        return refusal.number && *refusal.number < *number;
    });
    if (*number - skipped < found.queues.size()) return found.queues[*number - skipped];
    const std::size_t count = found.queues.size() + skipped;
    return fmt::format("there {} only {}, numbered from 0{}", count == 1 ? "is" : "are", count,
                       found.problem.empty() ? "" : ". " + found.problem);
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
    const auto chosen =
        choose(availability_of(*backend), colon < id.size() ? std::optional(number) : std::nullopt);
    if (const auto* reason = std::get_if<std::string>(&chosen))
        fail(ErrorKind::device, "the device '{}'{} is not available: {}", id, origin, *reason);
    return *std::get<Queue*>(chosen);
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
