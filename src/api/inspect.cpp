// All that runs a kernel to tell of it, and not for its results.
#include <flopwise/check.h>
#include <flopwise/inspect.h>

#include "accuracy/check.h"
#include "api/internals.h"
#include "bench/present.h"
#include "bench/studies.h"
#include "export/emit.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw {
namespace {

struct Trial {
    explicit Trial(std::span<const Arg> inputs) {
        Internals::unwrap(inputs, arguments, call);
        if (call.stream != 0)
            fail(ErrorKind::argument, "only a call runs on a stream that is not the device's own");
        call.announce_long_work();
    }

    std::vector<runtime::Argument> arguments;
    runtime::Call call;
};

}  // namespace

Accuracy check(const Kernel& kernel, std::span<const Arg> inputs, const CheckOptions& options) {
    return accuracy::check(Internals::unwrap(kernel), Trial(inputs).call, options);
}

std::string source_for(const Kernel& kernel, std::string_view target) {
    return join(emit::sources(Internals::unwrap(kernel), target), "");
}

std::string explain(const Kernel& kernel, std::span<const Arg> inputs) {
    runtime::Kernel& own = Internals::unwrap(kernel);
    Trial trial(inputs);
    runtime::Slots slots;
    match_arguments(own.signature(), trial.call.arguments, false, slots);
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (own.signature()[i].role != ir::Role::inout || slots[i]->number) continue;
        runtime::Array& array = slots[i]->array;
        array = upload(array.storage ? array.storage->queue : runtime::cpu_queue(), array);
    }
    std::vector<runtime::Array> results;
    runtime::Explanation explanation;
    trial.call.results = &results;
    trial.call.explanation = &explanation;
    wait(own.run(trial.call));
    return describe(explanation);
}

Benchmark benchmark(const Kernel& kernel, std::span<const Arg> inputs,
                    const BenchmarkOptions& options) {
    const runtime::Kernel& own = Internals::unwrap(kernel);
    const Trial trial(inputs);
    bench::Plan plan{.devices = bench::devices_named(options.devices),
                     .sizes = options.sizes,
                     .precision = own.options().precision,
                     .is_quick = options.is_quick,
                     .tell = [&](const std::string& /*what*/) {
                         if (trial.call.progress != nullptr) (*trial.call.progress)(0);
                     }};
    std::ranges::sort(plan.sizes);
    if (!plan.sizes.empty() && (plan.sizes.front() < 1 || plan.sizes.back() > bench::largest_size))
        fail(ErrorKind::argument, "a size must be from 1 to 2^40");
    if (plan.is_quick) plan.most_seconds = bench::quick_seconds;
    const bench::Workload workload = bench::workload_of(own.options().name, own, trial.call);
    const bench::Results results{
        FLOPWISE_VERSION, describe_hardware(plan), {study_map(workload, plan)}};
    return {as_text(results), as_html(results), as_json(results)};
}

}  // namespace fw
