#include "resident.h"

#include <fmt/format.h>

#include "api/internals.h"
#include "runtime/queue/registry.h"

Workload linear_workload(int power) {
    return {fmt::format("linear, 2^{}", power), linear_text, {uniform(1L << power, 100)}, {}, 2e-6};
}

Workload damped_workload(int power) {
    return {fmt::format("damped, 2^{}", power), damped_text, {uniform(1L << power, 10)}, {}, 2e-6};
}

Workload orbit_workload(int power) {
    const Velocities v(1L << power);
    return {fmt::format("orbit, 2^{}", power), orbit_text, {v.x, v.y}, {orbit_steps}, 1e-5};
}

Resident::Resident(const Workload& workload, const fw::Device& device) : workload_(workload) {
    for (const Floats& input : workload.inputs) {
        inputs.push_back(device.upload(input));
        outputs.push_back(device.empty(inputs[0].shape(), fw::DType::float32));
    }
}

std::vector<fw::Arg> Resident::arguments() const {
    std::vector<fw::Arg> args(inputs.begin(), inputs.end());
    args.insert(args.end(), workload_.scalars.begin(), workload_.scalars.end());
    args.insert(args.end(), outputs.begin(), outputs.end());
    return args;
}

Entrant Resident::entrant(const std::string& name, fw::Options options) const {
    options.device = inputs[0].device().id();
    return checked(
        {name, [kernel = fw::Kernel(workload_.text, options), args = arguments()](int repeats) {
             for (int i = 1; i < repeats; ++i) kernel.launch_list(args);
             kernel.launch_list(args).wait();
         }});
}

Entrant Resident::checked(Entrant entrant) const {
    fw::Kernel("float poison() { return NAN; }", {.device = inputs[0].device().id()})(outputs[0]);
    entrant.run(1);
    verify(workload_.text, inputs, workload_.scalars, outputs[0], workload_.tolerance);
    return entrant;
}

std::vector<std::string> Resident::tuned_variants(fw::Precision precision) const {
    std::vector<fw::runtime::Argument> list;
    fw::runtime::Explanation explanation;
    fw::runtime::Call call;
    fw::Internals::unwrap(arguments(), list, call);
    call.explanation = &explanation;
    fw::runtime::Kernel(
        workload_.text,
        {.device = inputs[0].device().id(), .precision = precision, .variant = "tune"})
        .run(call);
    std::vector<std::string> names{explanation.launches[0].variant.tuning.name()};
    for (const fw::Tuning& tuning : explanation.launches[0].candidates)
        names.push_back(tuning.name());
    return names;
}

std::vector<fw::Device> real_gpus() {
    std::vector<fw::Device> devices = fw::Device::all();
    std::erase_if(devices, [](const fw::Device& device) {
        const fw::runtime::Queue* queue = fw::runtime::find_device(device.id());
        return queue->is_host || queue->device.features.is_software;
    });
    return devices;
}
