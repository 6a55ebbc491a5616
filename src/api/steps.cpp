#include <flopwise/steps.h>

#include "api/internals.h"
#include "graph/blocks.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"

namespace fw {

std::vector<Step> split_into_steps(const Kernel& kernel, std::span<const Arg> inputs,
                                   std::span<const std::int64_t> kept) {
    runtime::Kernel& whole = Internals::unwrap(kernel);
    std::vector<runtime::Argument> arguments;
    runtime::Call call;
    Internals::unwrap(inputs, arguments, call);
    call.announce_long_work();
    if (whole.is_composite(call))
        fail(ErrorKind::argument,
             "structs, matrices and complex numbers cannot yet be taken block by block; call the "
             "kernel on each block");
    // Nothing is read or written, so an inout's stand-in may be const, and overlap itself.
    for (runtime::Argument& argument : call.arguments)
        argument.array = {Layout::dense(argument.array.type, argument.array.shape)};
    runtime::Slots slots;
    match_arguments(whole.parameters(), call.arguments, false, slots);
    const runtime::Queue* named = whole.named_device();
    auto [typed, shapes] = whole.resolve(
        slots, call.shape, (named != nullptr ? *named : runtime::cpu_queue()).device.features);
    if (shapes.was_flat)
        fail(ErrorKind::argument,
             "a flat array cannot be read as rows block by block; give it a last axis of the row's "
             "length");

    graph::Shapes::Bounds lengths;
    for (std::size_t i = 0; i < std::min(kept.size(), typed.measures.size()); ++i)
        lengths[typed.measures[i]] = kept[i];
    if (!lengths.empty()) shapes = typed.shapes_for(slots, call.shape, lengths);

    std::vector<DType> types;
    for (const runtime::Argument* input : std::span(slots).first(call.arguments.size()))
        types.push_back(input->array.type);
    const Options options{.device = whole.options().device,
                          .precision = whole.options().precision,
                          .name = whole.options().name};
    std::vector<Step> steps;
    for (graph::BlockStep& step : steps_by_block(typed.graph, shapes, types)) {
        steps.push_back(
            {Internals::wrap(std::make_shared<runtime::Kernel>(std::move(step.draft), options)),
             step.inputs,
             {step.shape.all().begin(), step.shape.all().end()},
             step.combine,
             step.axes,
             step.outputs});
    }
    return steps;
}

}  // namespace fw
