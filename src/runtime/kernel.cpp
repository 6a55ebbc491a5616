#include "runtime/kernel.h"

#include <utility>
#include "runtime/map.h"
#include "runtime/operands.h"
#include "runtime/placement/placement.h"
#include "runtime/registry.h"
#include "runtime/shortcut.h"
#include "runtime/staging.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

/// Each thread keeps these from call to call, so that a warm call allocates nothing.
struct Workspace {
    Slots slots;
    lang::Typing typing;
    /// For the slots that a prelude fills. Between calls they are numbers, and so hold no memory.
    std::vector<Argument> further;
    std::vector<const Array*> arrays;
    Shortcuts shortcuts;
    bool is_busy = false;
};

class Occupancy {
public:
    Occupancy() {
        if (std::exchange(workspace.is_busy, true)) refuse_nested_call();
    }
    ~Occupancy() {
        for (Argument& argument : workspace.further) {
            if (!argument.number) argument = {.number = Scalar()};
        }
        workspace.is_busy = false;
    }
    Occupancy(const Occupancy&) = delete;
    Occupancy& operator=(const Occupancy&) = delete;

    Workspace& workspace = per_thread<Workspace>();
};

std::span<const Array* const> arrays_in(const Slots& slots, std::vector<const Array*>& arrays) {
    arrays.clear();
    for (const Argument* argument : slots) {
        if (argument != nullptr && !argument->number) arrays.push_back(&argument->array);
    }
    return arrays;
}

void check_dtype(const Options& options, bool is_generic) {
    if (!options.dtype) return;
    if (!is_generic) {
        fail(ErrorKind::argument, "dtype is for formulas; a function's own text gives its types");
    }
    if (*options.dtype != DType::float32 && *options.dtype != DType::float64) {
        fail(ErrorKind::argument,
             "dtype must be float32 or float64; to store {0}, write {0}(...) in the formula",
             name_of(*options.dtype));
    }
}

bool is_large(const LaunchShape& shape) {
    const auto has_too_many = [](const Axes& axes) {
        return axes.size() > 0 && count_elements(axes.all()) > INT32_MAX;
    };
    return has_too_many(shape.axes) || std::ranges::any_of(shape.own, has_too_many);
}

ir::LaunchAxes launch_axes(const Axes& shape) {
    ir::LaunchAxes launch{shape.size()};
    for (int axis = 0; axis < shape.size(); ++axis) launch.are_long[axis] = shape[axis] > 1;
    return launch;
}

std::vector<Array> allocate_outputs(const Call& call, Queue& home, const ir::Function& function,
                                    const LaunchShape& shape, Slots& slots,
                                    std::vector<Argument>& outputs) {
    outputs.reserve(slots.size());
    std::vector<Array> results;
    for (const std::uint32_t i : outputs_in_order(function)) {
        const ir::Parameter& parameter = function.parameters[i];
        if (slots[i] == nullptr) {
            Axes axes = shape.of(i);
            if (parameter.has_row) axes.push_back(parameter.width);
            const DType type =
                home.is_host ? parameter.stands_for.value_or(parameter.type) : parameter.type;
            slots[i] = &outputs.emplace_back(Argument{
                .array = call.allocate && home.is_host ? call.allocate(type, axes)
                                                       : Array::allocate(home, type, axes)});
        }
        const Array& array = slots[i]->array;
        const bool flattens =
            shape.was_flat && parameter.has_row && array.rank() == 2 && array.is_contiguous();
        const std::int64_t count = array.count();
        results.push_back(flattens ? array.reshaped(Axes({&count, 1})) : array);
    }
    return results;
}

}  // namespace

Kernel::Typed::Typed(lang::Typing types, ir::Function function, Precision precision)
    : typing(std::move(types)),
      routine(leave_to_host(std::move(function), precision)),
      appetite(routine.function, precision) {
    if (has_reductions(routine.function)) reducer.emplace(routine.function);
}

ir::Function Kernel::Typed::leave_to_host(ir::Function all, Precision precision) {
    // A function's own types say where its arithmetic is done.
    if (!typing.is_generic && std::ranges::none_of(all.parameters, &ir::Parameter::is_number))
        return all;
    std::optional<ir::Split> split = hoist_to_host(all, typing.widest_float != DType::float64);
    if (!split) return all;
    whole = std::move(all);
    if (!split->numbers.targets.empty() || !split->arrays.targets.empty())
        prelude.emplace(std::move(split->numbers), std::move(split->arrays), precision);
    return std::move(split->kernel);
}

Kernel::Kernel(std::string text, Options options)
    : options_(std::move(options)),
      program_(options_.name, std::move(text)),
      plain_(&plainly_typed()),
      named_(find_device(options_.device)) {}

Kernel::Kernel(ast::Module module, Options options)
    : options_(std::move(options)),
      program_(options_.name, std::move(module)),
      plain_(&plainly_typed()),
      named_(find_device(options_.device)) {}

Kernel::Kernel(ir::Function function, Options options)
    : options_(std::move(options)),
      program_(std::move(function)),
      plain_(&plainly_typed()),
      named_(find_device(options_.device)) {}

std::uint64_t Kernel::next_number() {
    static constinit std::atomic<std::uint64_t> made = 0;
    return made++;
}

Kernel::Typed& Kernel::typed(const lang::Typing& typing) {
    return typed_.find_or_add(
        [&](const Typed& candidate) { return candidate.typing == typing; },
        [&] {
            return Typed(typing, program_.translate(typing, options_.entry, options_.precision),
                         options_.precision);
        });
}

Kernel::Typed& Kernel::plainly_typed() {
    check_dtype(options_, program_.is_generic());
    return typed(program_.plain_typing(options_.dtype));
}

std::pair<Kernel::Typed&, LaunchShape> Kernel::typed_for(const Call& call, Slots& slots,
                                                         const Queue& queue, bool is_whole) {
    auto& workspace = per_thread<Workspace>();
    lang::Typing& typing = workspace.typing = plain_->typing;
    for (std::size_t i = 0; i < typing.inputs.size(); ++i) {
        const Argument& input = *slots[i];
        typing.inputs[i] = input.number ? lang::Given::number(*input.number, input.is_weak)
                                        : lang::Given{input.array.type};
    }
    if (typing.is_generic && !queue.device.features.has_int64) typing.widest_integer = DType::int32;
    if (typing.is_generic && !queue.device.features.has_float64)
        typing.widest_float = DType::float32;

    const std::size_t given = slots.size();
    const auto parameters_of = [&](const Typed& kernel) -> Parameters {
        return (is_whole ? kernel.function() : kernel.routine.function).parameters;
    };
    const auto shape_for = [&](const Typed& kernel) {
        slots.resize(given);
        check_arrays(parameters_of(kernel), slots);
        if (kernel.prelude && !is_whole) {
            while (workspace.further.size() < kernel.prelude->size())
                workspace.further.push_back({.number = Scalar()});
            for (std::size_t i = 0; i < kernel.prelude->size(); ++i)
                slots.push_back(&workspace.further[i]);
        }
        return find_shape(parameters_of(kernel), slots, call.shape);
    };
    Typed* kernel = typing.is_generic ? &typed(typing) : plain_;
    LaunchShape shape = shape_for(*kernel);
    typing.is_large = typing.is_generic && is_large(shape);
    if (may_race_) typing.launch = launch_axes(shape.axes);
    if (typing.is_large || typing.launch) {
        kernel = &typed(typing);
        const bool was_flat = shape.was_flat;
        shape = shape_for(*kernel);
        shape.was_flat = was_flat;
    }
    convert_numbers(parameters_of(*kernel), std::span(slots).first(given));
    return {*kernel, std::move(shape)};
}

class Kernel::Run {
public:
    Run(const Options& options, Typed& kernel, const Call& call, const Slots& slots,
        const LaunchShape& shape, Shortcut* shortcut)
        : options_(options),
          kernel_(kernel),
          call_(call),
          slots_(slots),
          shape_(shape),
          shortcut_(shortcut),
          details_(call.explanation != nullptr && call.explanation->is_detailed ? call.explanation
                                                                                : nullptr) {}

    /// On a device that holds every array, or on the host with arrays that are all the host's.
    Event where_they_are(Queue& queue, std::span<const Array* const> arrays) {
        Event event = launch(queue, slots_);
        // Borrowed memory cannot remember a failure until it is read.
        if (std::ranges::any_of(arrays, [](const Array* array) { return !array->storage; }))
            wait(event);
        return event;
    }

    Event on_gpu(Queue& queue, std::span<const Array* const> arrays) {
        if (std::ranges::none_of(arrays, &Array::is_on_host)) return where_they_are(queue, arrays);
        if (std::ranges::all_of(arrays, &Array::is_on_host)) {
            with_host_call(arrays, [&](const HostCall& call) { run_timed(call, queue); });
        } else {
            staged(queue);
        }
        return nullptr;
    }

    /// For `auto`: on the GPU that the arrays are on, unless it lacks something that the CPU has.
    Event on_gpu_if_able(Queue& queue, std::span<const Array* const> arrays) try {
        return on_gpu(queue, arrays);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::device || has_launched_) throw;
        run_on_host_copies(parameters(), slots_,
                           [&](const Slots& copies) { return launch(cpu_queue(), copies); });
        return nullptr;
    }

    Event where_fastest(std::span<const Array* const> arrays) {
        with_host_call(arrays, [&](const HostCall& call) {
            run_where_fastest(call, details_ != nullptr ? &details_->choice : nullptr);
        });
        return host_event_;
    }

private:
    Parameters parameters() const { return kernel_.routine.function.parameters; }

    Event launch(Queue& queue, const Slots& slots) {
        if (call_.explanation != nullptr) call_.explanation->queue = &queue;
        const Venue venue{queue,          options_.variant,
                          details_,       options_.precision == Precision::reproducible,
                          call_.progress, &has_launched_,
                          shortcut_};
        if (!kernel_.reducer) return run_map(venue, kernel_.routine, slots, shape_.axes);
        copy_overlapped_inputs(parameters(), slots, false);
        return kernel_.reducer->run(venue, slots, shape_);
    }

    void staged(Queue& queue) {
        run_staged(queue, kernel_.routine.function, slots_,
                   [&](const Slots& slots) { return launch(queue, slots); });
    }

    void with_host_call(std::span<const Array* const> arrays,
                        FunctionRef<void(const HostCall&)> use) {
        use({kernel_.appetite.demand_of(slots_, shape_),
             [&]() -> History& { return kernel_.appetite.history(); },
             [&](Queue& queue) {
                 if (queue.is_host) {
                     host_event_ = where_they_are(queue, arrays);
                 } else {
                     staged(queue);
                 }
             },
             [&] { return !has_launched_; }});
    }

    const Options& options_;
    Typed& kernel_;
    const Call& call_;
    const Slots& slots_;
    const LaunchShape& shape_;
    Shortcut* shortcut_;
    Explanation* details_;
    bool has_launched_ = false;
    Event host_event_;
};

void refuse_nested_call() {
    fail(ErrorKind::argument, "a kernel cannot be called from another's progress callback");
}

std::pair<const ir::Function&, LaunchShape> Kernel::resolve(const Call& call) {
    const Occupancy occupancy;
    Slots slots;
    match_arguments(function().parameters, call.arguments, false, slots);
    auto [kernel, shape] = typed_for(call, slots, named_ != nullptr ? *named_ : cpu_queue(), true);
    return {kernel.function(), std::move(shape)};
}

Event Kernel::run(const Call& call) {
    const Occupancy occupancy;
    const bool is_plain = call.explanation == nullptr && call.queue == nullptr && !call.allocate;
    Shortcut* const shortcut = is_plain && (named_ == nullptr || named_ == &cpu_queue())
                                   ? occupancy.workspace.shortcuts.place_for(number_, call)
                                   : nullptr;
    std::optional<Event> taken = shortcut != nullptr ? shortcut->take(number_, call) : std::nullopt;
    return taken ? std::move(*taken) : check_and_run(call, shortcut);
}

Event Kernel::check_and_run(const Call& call, Shortcut* shortcut) {
    auto& workspace = per_thread<Workspace>();
    Slots& slots = workspace.slots;
    match_arguments(function().parameters, call.arguments, call.results == nullptr, slots);
    std::span arrays = arrays_in(slots, workspace.arrays);
    Queue* const placed = call.queue != nullptr ? call.queue : place(named_, arrays);
    Queue& queue = placed != nullptr ? *placed : cpu_queue();
    if (placed != nullptr && placed != named_) shortcut = nullptr;
    if (shortcut != nullptr) shortcut->begin(call, slots);
    const auto [kernel, shape] = typed_for(call, slots, queue, false);
    const ir::Function& typed_function = kernel.routine.function;
    const Parameters parameters = typed_function.parameters;

    std::vector<Argument> outputs;
    if (call.results != nullptr) {
        *call.results = allocate_outputs(call, home_for_results(placed, arrays), typed_function,
                                         shape, slots, outputs);
        arrays = arrays_in(slots, workspace.arrays);
    }
    require_separate_outputs(parameters, slots);
    if (kernel.prelude) {
        kernel.prelude->fill(slots, shape.axes);
        arrays = arrays_in(slots, workspace.arrays);
        if (shortcut != nullptr) shortcut->follow(*kernel.prelude, shape.axes);
    }
    if (call.explanation != nullptr)
        *call.explanation = {call.explanation->is_detailed, &queue, shape.axes, &kernel.function()};
    if (!kernel.reducer && count_elements(shape.axes.all()) == 0) return nullptr;

    // A variant's name means something on only one kind of device.
    const bool is_free = call.queue == nullptr && named_ == nullptr &&
                         (options_.variant == "auto" || options_.variant == "tune");
    // Any more work is weighed afresh each time.
    if (shortcut != nullptr && is_free && !kernel.appetite.demand_of(slots, shape).is_tiny())
        shortcut = nullptr;
    Run run(options_, kernel, call, slots, shape, shortcut);
    if (!queue.is_host)
        return is_free ? run.on_gpu_if_able(queue, arrays) : run.on_gpu(queue, arrays);
    Event event = placed == nullptr && is_free ? run.where_fastest(arrays)
                                               : run.where_they_are(queue, arrays);
    if (shortcut != nullptr) {
        if (is_free) shortcut->pin(kernel.appetite.counts());
        shortcut->finish(number_, parameters, call, slots);
    }
    return event;
}

}  // namespace fw::runtime
