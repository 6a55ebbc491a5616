#include "runtime/steps.h"

#include "api/internals.h"

namespace fw {

std::vector<Step> split_into_steps(const Kernel& kernel, std::span<const Arg> inputs) {
    runtime::Kernel& whole = Internals::unwrap(kernel);
    std::vector<runtime::Argument> arguments;
    const runtime::Call call = Internals::unwrap(inputs, arguments);
    // Nothing is read or written, so an inout's stand-in may be const, and overlap itself.
    for (runtime::Argument& argument : arguments)
        argument.array =
            runtime::Array::borrow(&argument, argument.array.type, argument.array.shape.all());
    const auto [function, shape] = whole.resolve(call);
    runtime::Slots slots;
    match_arguments(function.parameters, arguments, false, slots);

    const Options options{.device = whole.options().device,
                          .precision = whole.options().precision,
                          .name = whole.options().name};
    std::vector<Step> steps;
    for (runtime::StepPlan& plan : plan_steps(function, shape, slots)) {
        steps.push_back(
            {Internals::wrap(std::make_shared<runtime::Kernel>(std::move(plan.function), options)),
             plan.inputs,
             {plan.shape.all().begin(), plan.shape.all().end()},
             plan.combine,
             plan.axes,
             plan.outputs});
    }
    return steps;
}

}  // namespace fw
