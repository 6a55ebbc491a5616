#include "runtime/kernel.h"

#include <map>

#include "runtime/launch_plan.h"
#include "runtime/operands.h"
#include "runtime/registry.h"
#include "runtime/transfer.h"
#include "support/fail.h"
#include "support/stopwatch.h"

namespace fw::runtime {
namespace {

/// Each thread keeps these from call to call, so that a warm call allocates nothing.
struct Workspace {
    Slots slots;
    lang::Typing typing;
    std::vector<Operand> operands;
    Variant variant;
    std::vector<Use> uses;
};

template <class Predicate>
const Array* find_array(const Slots& slots, Predicate matches) {
    for (const Argument* argument : slots) {
        if (argument != nullptr && !argument->number && matches(argument->array))
            return &argument->array;
    }
    return nullptr;
}

DType initial_real_type(const Options& options, bool is_formula) {
    if (!options.dtype) return DType::float32;
    if (!is_formula) {
        fail(ErrorKind::argument, "dtype is for formulas; a function's own text gives its types");
    }
    if (*options.dtype != DType::float32 && *options.dtype != DType::float64) {
        fail(ErrorKind::argument,
             "dtype must be float32 or float64; to store {0}, write {0}(...) in the formula",
             name_of(*options.dtype));
    }
    return *options.dtype;
}

/// Results live where the inputs do.
std::vector<Array> allocate_outputs(Queue& queue, const ir::Function& function,
                                    const LaunchShape& shape, Slots& slots,
                                    std::vector<Argument>& outputs) {
    const bool is_resident =
        find_array(slots, [](const Array& array) { return !array.is_on_host(); }) != nullptr;
    Queue& home = is_resident || queue.is_host ? queue : cpu_queue();
    outputs.reserve(slots.size());
    std::vector<Array> results;
    for (const std::uint32_t i : outputs_in_order(function)) {
        const ir::Parameter& parameter = function.parameters[i];
        if (slots[i] == nullptr) {
            Axes axes = shape.axes;
            if (parameter.has_row) axes.push_back(parameter.width);
            slots[i] = &outputs.emplace_back(
                Argument{.array = Array::allocate(home, parameter.type, axes)});
        }
        const Array& array = slots[i]->array;
        const bool flattens = shape.was_flat && shape.axes.size() == 1 && array.is_contiguous();
        const std::int64_t count = array.count();
        results.push_back(flattens ? array.reshaped(Axes({&count, 1})) : array);
    }
    return results;
}

}  // namespace

Kernel::Kernel(std::string text, Options options)
    : options_(std::move(options)),
      program_(options_.name, std::move(text)),
      plain_(&typed(program_.plain_typing(initial_real_type(options_, program_.is_formula())))),
      named_(find_device(options_.device)) {}

Kernel::Typed& Kernel::typed(const lang::Typing& typing) {
    return typed_.find_or_add(
        [&](const Typed& candidate) { return candidate.typing == typing; },
        [&] {
            return Typed{typing, program_.translate(typing, options_.entry, options_.precision)};
        });
}

Kernel::Typed& Kernel::typed_for(const Slots& slots, lang::Typing& typing) {
    if (!program_.is_formula()) return *plain_;
    bool has_array = false;
    bool needs_double = false;
    typing.is_bool = plain_->typing.is_bool;
    for (std::size_t i = 0; i < typing.is_bool.size(); ++i) {
        const std::optional<Scalar>& number = slots[i]->number;
        const DType type = number ? number->type : slots[i]->array.type;
        // A number where a bool is needed is taken for one, if it is 0 or 1.
        if (!number || type == DType::boolean) typing.is_bool[i] = type == DType::boolean;
        if (number) continue;
        has_array = true;
        needs_double = needs_double || (type != DType::float32 && size_of(type) > 2);
    }
    typing.real =
        options_.dtype.value_or(has_array && !needs_double ? DType::float32 : DType::float64);
    return typed(typing);
}

Queue& Kernel::place(const Slots& slots) const {
    const Array* resident =
        find_array(slots, [](const Array& array) { return !array.is_on_host(); });
    if (resident == nullptr) {
        if (named_ != nullptr) return *named_;
        const Array* owned =
            find_array(slots, [](const Array& array) { return array.storage != nullptr; });
        return owned != nullptr ? owned->storage->queue : cpu_queue();
    }
    Queue& queue = named_ != nullptr ? *named_ : resident->storage->queue;
    const auto is_elsewhere = [&](const Array& array) {
        return !array.is_on_host() && &array.storage->queue != &queue;
    };
    if (const Array* stray = find_array(slots, is_elsewhere)) {
        fail(ErrorKind::argument,
             "the kernel runs on {0}, but an array is on {1}; upload it to {0} first", queue.id,
             stray->storage->queue.id);
    }
    return queue;
}

Event Kernel::run(const Call& call) {
    auto& workspace = per_thread<Workspace>();
    Slots& slots = workspace.slots;
    match_arguments(plain_->function.parameters, call.arguments, call.results == nullptr, slots);
    Typed& kernel = typed_for(slots, workspace.typing);
    const Parameters parameters = kernel.function.parameters;
    check_types(parameters, slots);
    const LaunchShape shape = find_shape(parameters, slots, call.shape);
    Queue& queue = place(slots);

    std::vector<Argument> outputs;
    if (call.results != nullptr)
        *call.results = allocate_outputs(queue, kernel.function, shape, slots, outputs);
    require_separate_outputs(parameters, slots);
    if (call.explanation != nullptr) {
        *call.explanation = {&queue, shape.axes, &kernel.function};
    }
    if (count_elements(shape.axes.all()) == 0) return nullptr;

    if (!queue.is_host &&
        find_array(slots, [](const Array& array) { return array.is_on_host(); }) != nullptr) {
        return launch_staged(queue, kernel, slots, shape.axes, call.explanation);
    }
    const bool is_borrowing =
        find_array(slots, [](const Array& array) { return !array.storage; }) != nullptr;
    Event event = launch(queue, kernel, slots, shape.axes, call.explanation);
    // Borrowed memory cannot remember a failure until it is read.
    if (is_borrowing) wait(event);
    return event;
}

Event Kernel::launch_staged(Queue& queue, Typed& kernel, const Slots& slots, const Axes& shape,
                            Explanation* explanation) {
    const Parameters parameters = kernel.function.parameters;
    struct Download {
        Array staged;
        Array host;
        Array original;
    };
    std::vector<Download> downloads;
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
    wait(launch(queue, kernel, slots, shape, explanation));
    for (const auto& [staged, host, original] : downloads) {
        download(staged, host);
        if (host.type != original.type) convert(host, host.type, original);
    }
    return nullptr;
}

void Kernel::convert(const Array& from, DType through, const Array& to) {
    Kernel& identity = [&]() -> Kernel& {
        const SetupLock lock;
        const std::string text = fmt::format("{0} same({0} x) {{ return x; }}", name_of(through));
        return immortal<std::map<DType, Kernel>>()
            .try_emplace(through, text, Options{.device = "cpu"})
            .first->second;
    }();
    std::array arguments{Argument{.array = from}, Argument{.array = to}};
    wait(identity.launch(cpu_queue(), *identity.plain_, {arguments.data(), &arguments[1]},
                         from.shape, nullptr));
}

Event Kernel::launch(Queue& queue, Typed& kernel, const Slots& slots, const Axes& shape,
                     Explanation* explanation) {
    auto& workspace = per_thread<Workspace>();
    const Parameters parameters = kernel.function.parameters;
    Variant& variant = workspace.variant;
    variant.in_place = copy_overlapped_inputs(parameters, slots);
    Launch launch = make_launch(parameters, slots, shape, workspace.operands);
    const auto first_output = std::ranges::find_if(parameters, &ir::Parameter::is_output);
    simplify_axes(launch, first_output - parameters.begin(), queue.device.limits.shortest_row);
    classify(parameters, slots, queue.device.features, launch, variant);

    Compiled& compiled = kernel.compiled.find_or_add(
        [&](const Compiled& candidate) {
            return candidate.queue == &queue && candidate.variant == variant;
        },
        [&] {
            const Stopwatch watch;
            return Compiled{&queue, variant,
                            Tuner(queue, kernel.function, variant, options_.variant),
                            watch.seconds()};
        });
    const Built& built = compiled.tuner.choose(launch);

    workspace.uses.clear();
    for (std::size_t i = 0; i < slots.size(); ++i) {
        const Array& array = slots[i]->array;
        if (slots[i]->number || !array.storage) continue;
        const bool is_whole =
            std::cmp_equal(array.count() * size_of(array.type), array.memory()->size);
        workspace.uses.push_back(
            {array.storage.get(), parameters[i].is_input(), parameters[i].is_output(), is_whole});
    }
    if (explanation == nullptr) return queue.submit(built.executable, launch, workspace.uses);

    const Stopwatch watch;
    Event event = queue.submit(built.executable, launch, workspace.uses);
    wait(event);
    *explanation = {&queue,
                    shape,
                    &kernel.function,
                    variant,
                    compiled.tuner.candidates(),
                    built.origin,
                    compiled.build_seconds,
                    watch.seconds()};
    explanation->variant->tuning = built.tuning;
    return event;
}

}  // namespace fw::runtime
