#include "runtime/plan/explanation.h"

#include <fmt/format.h>

#include "ir/analysis.h"
#include "runtime/plan/typed_kernel.h"
#include "runtime/queue/queue.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

std::string describe_launch(const Explanation::Entry& launch) {
    if (launch.function == nullptr)
        return fmt::format("{:<9}{}\nrun:     {:.3f} ms, without transfers\n",
                           fmt::format("{}:", launch.library), launch.code_origin,
                           1e3 * launch.run_seconds);
    std::string text;
    const std::vector<bool> used = used_parameters(*launch.function);
    for (std::size_t i = 0; i < used.size(); ++i) {
        constexpr std::array accesses{"scalar", "indexed", "broadcast", "dense", "strided"};
        const ir::Parameter& parameter = launch.function->parameters[i];
        const Binding& binding = launch.variant.bindings[i];
        if (!used[i] || (!parameter.is_input() && !parameter.is_output())) continue;
        text += fmt::format(
            "{:<9}{}: {}, {}\n", parameter.is_output() ? "output:" : "input:", parameter.name,
            name_of(binding.storage), accesses.at(static_cast<std::size_t>(binding.access)));
    }
    text += fmt::format("variant: {}\n", launch.variant.tuning.name());
    for (const Tuning& other : launch.candidates) {
        if (other != launch.variant.tuning) text += fmt::format("     or: {}\n", other.name());
    }
    return text + fmt::format("code:    {}, in {:.1f} ms\nrun:     {:.3f} ms, without transfers\n",
                              launch.code_origin, 1e3 * launch.build_seconds,
                              1e3 * launch.run_seconds);
}

}  // namespace

std::string describe(const Explanation& run) {
    std::string text = fmt::format("device:  {} ({})\n", run.queue->id, run.queue->device.name());
    if (run.choice) text += run.choice->text();
    if (run.chunks > 0)
        text += fmt::format("chunks:  {}, of which the first is timed below\n", run.chunks);
    if (run.kernel->is_elementwise)
        text += fmt::format("shape:   {}\n", shape_text(run.shape.all()));
    for (std::size_t i = 0; i < run.launches.size(); ++i) {
        if (!run.kernel->is_elementwise)
            text += fmt::format("launch:  {} of {}\n", i + 1, run.launches.size());
        text += describe_launch(run.launches[i]);
    }
    return text;
}

}  // namespace fw::runtime
