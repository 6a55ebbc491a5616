#include "runtime/kernel.h"

#include <map>

#include "runtime/launch_plan.h"
#include "runtime/operands.h"
#include "runtime/overlap.h"
#include "runtime/placement.h"
#include "runtime/registry.h"
#include "runtime/transfer.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

/// Each thread keeps these from call to call, so that a warm call allocates nothing.
struct Workspace {
    Slots slots;
    lang::Typing typing;
    std::vector<lang::Given> given;
    std::vector<Operand> operands;
    Variant variant;
    std::vector<Use> uses;
    std::vector<const Array*> arrays;
};

std::span<const Array* const> arrays_in(const Slots& slots, std::vector<const Array*>& arrays) {
    arrays.clear();
    for (const Argument* argument : slots) {
        if (argument != nullptr && !argument->number) arrays.push_back(&argument->array);
    }
    return arrays;
}

DType initial_real_type(const Options& options, bool is_generic) {
    if (!options.dtype) return DType::float32;
    if (!is_generic) {
        fail(ErrorKind::argument, "dtype is for formulas; a function's own text gives its types");
    }
    if (*options.dtype != DType::float32 && *options.dtype != DType::float64) {
        fail(ErrorKind::argument,
             "dtype must be float32 or float64; to store {0}, write {0}(...) in the formula",
             name_of(*options.dtype));
    }
    return *options.dtype;
}

std::vector<Array> allocate_outputs(Queue& home, const ir::Function& function,
                                    const LaunchShape& shape, Slots& slots,
                                    std::vector<Argument>& outputs) {
    outputs.reserve(slots.size());
    std::vector<Array> results;
    for (const std::uint32_t i : outputs_in_order(function)) {
        const ir::Parameter& parameter = function.parameters[i];
        if (slots[i] == nullptr) {
            Axes axes = shape.of(i);
            if (parameter.has_row) axes.push_back(parameter.width);
            slots[i] = &outputs.emplace_back(
                Argument{.array = Array::allocate(home, parameter.type, axes)});
        }
        const Array& array = slots[i]->array;
        const bool flattens =
            shape.was_flat && parameter.has_row && array.rank() == 2 && array.is_contiguous();
        const std::int64_t count = array.count();
        results.push_back(flattens ? array.reshaped(Axes({&count, 1})) : array);
    }
    return results;
}

/// Has the device use host arrays where they are, if it can, and returns those arrays. An input
/// that the kernel may overwrite is left to be copied.
std::vector<Array> share_arrays(Queue& queue, Parameters parameters, const Slots& slots) {
    std::vector<Array> lent;
    for (const bool for_outputs : {false, true}) {
        for (std::size_t i = 0; i < slots.size(); ++i) {
            Array& array = slots[i]->array;
            if (parameters[i].is_output() != for_outputs || slots[i]->number ||
                !array.is_on_host() || !queue.device.features.supports(array.type))
                continue;
            bool is_overwritten = false;
            for (std::size_t out = 0; out < slots.size() && !for_outputs; ++out)
                is_overwritten |=
                    parameters[out].is_output() && may_overlap(array, slots[out]->array);
            if (auto view = is_overwritten ? std::nullopt : share(queue, array))
                lent.push_back(std::exchange(array, *std::move(view)));
        }
    }
    return lent;
}

}  // namespace

Kernel::Typed::Typed(lang::Typing types, ir::Function function)
    : typing(std::move(types)), routine(std::move(function)) {
    if (has_reductions(routine.function)) reducer.emplace(routine.function);
}

Kernel::Kernel(std::string text, Options options)
    : options_(std::move(options)),
      program_(options_.name, std::move(text)),
      plain_(&plainly_typed()),
      named_(find_device(options_.device)) {}

Kernel::Kernel(lang::Tape tape, Options options)
    : options_(std::move(options)),
      program_(std::move(tape)),
      plain_(&plainly_typed()),
      named_(find_device(options_.device)) {}

Kernel::Typed& Kernel::typed(const lang::Typing& typing) {
    return typed_.find_or_add(
        [&](const Typed& candidate) { return candidate.typing == typing; },
        [&] {
            return Typed(typing, program_.translate(typing, options_.entry, options_.precision));
        });
}

Kernel::Typed& Kernel::plainly_typed() {
    return typed(program_.plain_typing(initial_real_type(options_, program_.is_generic())));
}

Kernel::Typed& Kernel::typed_for(const Slots& slots, const Queue& queue) {
    if (!program_.is_generic()) return *plain_;
    auto& workspace = per_thread<Workspace>();
    workspace.given.clear();
    for (const Argument* input : std::span(slots).first(plain_->typing.inputs.size())) {
        workspace.given.push_back(
            {input->number ? input->number->type : input->array.type, !input->number});
    }
    workspace.typing.whole = queue.device.features.has_int64 ? DType::int64 : DType::int32;
    program_.choose_types(workspace.given, options_.dtype, workspace.typing);
    return typed(workspace.typing);
}

Event Kernel::run(const Call& call) {
    auto& workspace = per_thread<Workspace>();
    Slots& slots = workspace.slots;
    match_arguments(function().parameters, call.arguments, call.results == nullptr, slots);
    std::span arrays = arrays_in(slots, workspace.arrays);
    Queue& queue = call.queue != nullptr ? *call.queue : place(named_, arrays);
    Typed& kernel = typed_for(slots, queue);
    const ir::Function& typed_function = kernel.routine.function;
    const Parameters parameters = typed_function.parameters;
    check_types(parameters, slots);
    const LaunchShape shape = find_shape(parameters, slots, call.shape);

    std::vector<Argument> outputs;
    if (call.results != nullptr) {
        *call.results = allocate_outputs(home_for_results(queue, arrays), typed_function, shape,
                                         slots, outputs);
        arrays = arrays_in(slots, workspace.arrays);
    }
    require_separate_outputs(parameters, slots);
    if (call.explanation != nullptr) *call.explanation = {&queue, shape.axes, &typed_function};
    if (!kernel.reducer && count_elements(shape.axes.all()) == 0) return nullptr;

    const Venue venue{queue, options_.variant, call.explanation,
                      options_.precision == Precision::reproducible};
    if (!queue.is_host && std::ranges::any_of(arrays, &Array::is_on_host))
        return launch_staged(venue, kernel, slots, shape);
    const bool is_borrowing =
        std::ranges::any_of(arrays, [](const Array* array) { return !array->storage; });
    Event event = launch(venue, kernel, slots, shape);
    // Borrowed memory cannot remember a failure until it is read.
    if (is_borrowing) wait(event);
    return event;
}

Event Kernel::launch_staged(const Venue& venue, Typed& kernel, const Slots& slots,
                            const LaunchShape& shape) {
    Queue& queue = venue.queue;
    const Parameters parameters = kernel.routine.function.parameters;
    struct Download {
        Array staged;
        Array host;
        Array original;
    };
    std::vector<Download> downloads;
    const std::vector<Array> lent = share_arrays(queue, parameters, slots);
    for (std::size_t i = 0; i < slots.size(); ++i) {
        Array& array = slots[i]->array;
        if (slots[i]->number || !array.is_on_host()) continue;
        // The host does the conversion on load or store, if the device lacks only the array's type.
        const DType held =
            parameters[i].type == DType::boolean ? DType::int32 : ir::promoted(parameters[i].type);
        const auto& features = queue.device.features;
        Array host = array;
        if (!features.supports(array.type) && features.supports(held)) {
            host = Array::allocate(cpu_queue(), held, array.shape);
            if (parameters[i].is_input()) convert(array, parameters[i].type, host);
        }
        Array staged = stage(queue, host, parameters[i].is_input());
        if (parameters[i].is_output()) downloads.push_back({staged, host, array});
        array = std::move(staged);
    }
    wait(launch(venue, kernel, slots, shape));
    for (const auto& [staged, host, original] : downloads) {
        download(staged, host);
        if (host.type != original.type) convert(host, host.type, original);
    }
    return nullptr;
}

void Kernel::convert(const Array& from, DType through, const Array& to) {
    if (from.count() == 0) return;
    Kernel& identity = [&]() -> Kernel& {
        const SetupLock lock;
        const std::string text = fmt::format("{0} same({0} x) {{ return x; }}", name_of(through));
        return immortal<std::map<DType, Kernel>>()
            .try_emplace(through, text, Options{.device = "cpu"})
            .first->second;
    }();
    std::array arguments{Argument{.array = from}, Argument{.array = to}};
    wait(launch({cpu_queue(), identity.options_.variant}, *identity.plain_,
                {arguments.data(), &arguments[1]}, {from.shape}));
}

Event Kernel::launch(const Venue& venue, Typed& kernel, const Slots& slots,
                     const LaunchShape& shape) {
    const Parameters parameters = kernel.routine.function.parameters;
    const bool in_place = copy_overlapped_inputs(parameters, slots, !kernel.reducer);
    if (kernel.reducer) return kernel.reducer->run(venue, slots, shape);

    auto& workspace = per_thread<Workspace>();
    Variant& variant = workspace.variant;
    variant.in_place = in_place;
    variant.bindings.assign(parameters.size(), {});
    workspace.operands.assign(parameters.size(), {});
    workspace.uses.clear();
    // The first output that moves with the elements sets their order, or else the first operand
    // that does.
    std::optional<std::size_t> leader;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        describe(parameters, i, slots, shape.axes, shape.axes.size(), workspace.operands[i],
                 variant.bindings[i]);
        if (i < slots.size() && !slots[i]->number)
            note_use(workspace.uses, slots[i]->array, parameter.is_input(), parameter.is_output());
        const bool leads = !leader || (parameter.is_output() && !parameters[*leader].is_output());
        if (variant.bindings[i].access == Access::strided && leads) leader = i;
    }
    Launch launch{.rank = shape.axes.size(), .operands = workspace.operands};
    std::ranges::copy(shape.axes.all(), launch.shape.begin());
    simplify_axes(launch, leader.value_or(0), venue.queue.device.limits.shortest_row);
    return kernel.routine.submit(venue, launch, variant, workspace.uses);
}

}  // namespace fw::runtime
