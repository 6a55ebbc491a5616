#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "resident.h"

namespace {

std::vector<fw::Device> first_of_each(std::initializer_list<std::string_view> backends) {
    std::vector<fw::Device> devices = real_gpus();
    std::erase_if(devices, [&](const fw::Device& device) {
        return std::ranges::none_of(
            backends, [&](auto backend) { return device.id() == fmt::format("{}:0", backend); });
    });
    return devices;
}

void compare_apis(const std::vector<fw::Device>& devices, const Workload& workload,
                  fw::Precision precision) {
    std::list<Resident> data;
    std::vector<Entrant> entrants;
    for (const fw::Device& device : devices) {
        entrants.push_back(data.emplace_back(workload, device)
                               .entrant(device.id(), {.precision = precision, .variant = "tune"}));
    }
    report_race(workload.title + (precision == fw::Precision::fast ? ", fast" : ""), entrants, 20);
}

void compare_variants(const fw::Device& device, const Workload& workload, fw::Precision precision) {
    const Resident data(workload, device);
    const std::vector<std::string> names = data.tuned_variants(precision);
    // The tuner's choice is stored, so the default now finds it.
    std::vector<Entrant> entrants{data.entrant("tuned: " + names[0], {.precision = precision})};
    for (const std::string& name : std::span(names).subspan(1)) {
        entrants.push_back(data.entrant(name, {.precision = precision, .variant = name}));
    }
    report_race(workload.title + (precision == fw::Precision::fast ? ", fast" : ""), entrants,
                workload.scalars.empty() ? 10 : 2);
}

}  // namespace

void benchmark_compute_apis() {
    std::vector<fw::Device> devices = first_of_each({"cuda", "metal", "vulkan", "opencl"});
    if (devices.empty()) return;
    fmt::print("{}, through each API, tuned, with the data resident\n", devices[0].name());
    // Without CUDA the peer is the CPU, and the memory may be a laptop's.
    const int smaller = devices[0].id() == "cuda:0" ? 0 : 3;
    if (smaller > 0) devices.insert(devices.begin(), fw::Device("cpu"));
    compare_apis(devices, linear_workload(28 - smaller), fw::Precision::precise);
    compare_apis(devices, damped_workload(28 - smaller), fw::Precision::precise);
    compare_apis(devices, orbit_workload(23 - smaller), fw::Precision::precise);
    compare_apis(devices, orbit_workload(23 - smaller), fw::Precision::fast);
}

void benchmark_reproducible() {
    std::vector<fw::Device> devices = first_of_each({"cuda", "metal", "vulkan", "opencl", "gles"});
    devices.insert(devices.begin(), fw::Device("cpu"));
    for (const fw::Device& device : devices) {
        fmt::print("{} ({}), with the data resident\n", device.id(), device.name());
        const bool is_large =
            device.id() != "cpu" && device.id() != "gles:0" && device.id() != "metal:0";
        for (const Workload& workload :
             {linear_workload(is_large ? 28 : 24), damped_workload(is_large ? 28 : 24),
              orbit_workload(is_large ? 23 : 20)}) {
            const Resident data(workload, device);
            report_race(workload.title,
                        {data.entrant("precise", {}),
                         data.entrant("reproducible", {.precision = fw::Precision::reproducible})},
                        4);
        }
    }
}

void benchmark_gles() {
    for (const fw::Device& device : first_of_each({"gles"})) {
        fmt::print("{}, through OpenGL ES, with the data resident\n", device.name());
        compare_variants(device, linear_workload(24), fw::Precision::precise);
        for (const fw::Precision precision : {fw::Precision::fast, fw::Precision::precise}) {
            compare_variants(device, damped_workload(24), precision);
            compare_variants(device, orbit_workload(23), precision);
        }
    }
}
