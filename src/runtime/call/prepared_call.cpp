#include "runtime/call/prepared_call.h"

#include <utility>

#include "runtime/call/overlap.h"
#include "runtime/kernel.h"
#include "runtime/memory/staging.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/scope_exit.h"

namespace fw::runtime {

PreparedCall::PreparedCall(Kernel& kernel, const Call& call)
    : form_(call),
      makes_results_(call.results != nullptr),
      owner_(kernel),
      options_(kernel.options()) {
    resolve(kernel, call);
    const graph::Graph& graph = kernel_->graph;
    parameters_.resize(slots_.size());
    made_.resize(makes_results_ ? slots_.size() : 0);
    for (std::uint32_t i = 0; i < slots_.size(); ++i) {
        const ir::Parameter& declared = graph.parameters[i];
        Parameter& own = parameters_[i];
        if (slots_[i] == nullptr) {
            const DType type =
                home_->is_host ? declared.stands_for.value_or(declared.type) : declared.type;
            own.layout = Layout::dense(type, output_shape(graph, *shapes_, i));
            ++array_count_;
            if (home_->is_host) ++arrays_on_host_;
            continue;
        }
        own.argument = slots_[i] - call.arguments.data();
        if (slots_[i]->number) continue;
        own.layout = slots_[i]->array;
        own.is_reshaped = own.layout != form_.layout_of(*own.argument);
        own.layout.origin = 0;
        for (std::uint32_t other = 0; other < i; ++other) {
            if (slots_[other] != nullptr && !slots_[other]->number &&
                (declared.is_output() || graph.parameters[other].is_output())) {
                const Extent first = parameters_[other].layout.extent();
                const Extent second = own.layout.extent();
                pairs_.push_back({other, i, first.begin - second.end, first.end - second.begin});
            }
        }
    }
    for (const graph::Fusion::Port& port : kernel_->bounds.fusion().ports) {
        const graph::Id i = port.array.node;
        if (i < slots_.size()) form_.fix_value(*parameters_[i].argument, *slots_[i]->number);
    }
    if (makes_results_) outputs_ = outputs_in_order(graph.parameters);
    numbers_.resize(slots_.size() + kernel_->numbers.nodes.size());
    if (!kernel_->numbers.nodes.empty()) interpreter_.emplace(kernel_->numbers.fusion().function);
}

void PreparedCall::resolve(Kernel& kernel, const Call& call) {
    match_arguments(kernel.parameters(), call.arguments, !makes_results_, slots_);
    std::vector<const Array*> arrays;
    for (const Argument* argument : slots_) {
        if (argument != nullptr && !argument->number) arrays.push_back(&argument->array);
    }
    array_count_ = arrays.size();
    arrays_on_host_ = std::ranges::count_if(arrays, &Array::is_on_host);
    borrows_ = std::ranges::any_of(arrays, [](const Array* array) { return !array->storage; });
    placed_ = call.queue != nullptr ? call.queue : place(kernel.named_device(), arrays);
    home_ = &home_for_results(placed_, arrays);
    // A variant's name means something on only one kind of device.
    is_free_ = call.queue == nullptr && kernel.named_device() == nullptr &&
               (options_.variant == "auto" || options_.variant == "tune");
    auto [typed, shapes] = kernel.resolve(
        slots_, call.shape, (placed_ != nullptr ? *placed_ : cpu_queue()).device.features);
    kernel_ = &typed;
    shapes_ = std::move(shapes);
}

inline void PreparedCall::take_arguments(const Call& call) {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
        const Parameter& parameter = parameters_[i];
        Argument& argument = parameter.argument ? call.arguments[*parameter.argument] : made_[i];
        slots_[i] = &argument;
        if (argument.number) {
            const std::int64_t bits =
                converted(kernel_->graph.parameters[i], *argument.number).as_signed();
            if (std::exchange(numbers_[i], bits) != bits) has_numbers_ = false;
        } else if (parameter.is_reshaped) {
            argument.array.shape = parameter.layout.shape;
            argument.array.strides = parameter.layout.strides;
        }
    }
    if (!has_numbers_) compute_numbers();
}

void PreparedCall::compute_numbers() {
    if (kernel_->cost_model.has_counts()) demand_.reset();
    if (interpreter_) {
        kernel_->numbers.run(
            *interpreter_,
            [&](graph::Id id) { return id < slots_.size() ? numbers_[id] : shapes_->size(id); },
            std::span(numbers_).subspan(slots_.size()));
    }
    has_numbers_ = true;
}

void PreparedCall::make_results(const Call& call) {
    call.results->clear();
    call.results->reserve(outputs_.size());
    for (const std::uint32_t i : outputs_) {
        const Layout& layout = parameters_[i].layout;
        Array& array = slots_[i]->array;
        if (!parameters_[i].argument) {
            array = call.allocate && home_->is_host
                        ? call.allocate(layout.type, layout.shape)
                        : Array::allocate(*home_, layout.type, layout.shape);
        }
        const bool flattens = shapes_->was_flat && kernel_->graph.parameters[i].has_row &&
                              array.rank() == 2 && array.is_contiguous();
        const std::int64_t count = flattens ? array.count() : 0;
        call.results->push_back(flattens ? array.reshaped(Axes({&count, 1})) : array);
    }
}

inline bool PreparedCall::extents_meet() const {
    return std::ranges::any_of(pairs_, [&](const auto& pair) {
        const Array& first = slots_[pair.first]->array;
        const Array& second = slots_[pair.second]->array;
        const std::int64_t apart = second.origin - first.origin;
        return apart > pair.nearest_before && apart < pair.nearest_after &&
               may_overlap(first, second);
    });
}

Executor& PreparedCall::executor_for(Queue& queue, const Slots& slots, bool in_place) {
    constexpr std::size_t most_routes = 4;
    const auto found = std::ranges::find_if(routes_, [&](const Route& route) {
        return route.queue == &queue && route.layouts.fit(slots, in_place);
    });
    if (found != routes_.end()) {
        routes_.splice(routes_.begin(), routes_, found);
    } else {
        const Layouts layouts = Layouts::of(slots, in_place);
        routes_.emplace_front(queue, layouts,
                              plan(*kernel_, *shapes_, layouts, queue.device.target), options_);
        if (routes_.size() > most_routes) routes_.pop_back();
    }
    return routes_.front().executor;
}

const Demand& PreparedCall::demand() {
    if (!demand_) demand_ = kernel_->cost_model.demand_of(slots_, *shapes_);
    return *demand_;
}

/// Borrowed memory cannot remember a failure until it is read.
Event PreparedCall::settled(Event event) const {
    if (borrows_ && event) wait(event);
    return event;
}

/// One call, from the choice of its device on.
class PreparedCall::Run {
public:
    Run(PreparedCall& prepared, const Call& call, bool has_overlaps)
        : prepared_(prepared),
          call_(call),
          has_overlaps_(has_overlaps),
          context_{call.explanation != nullptr && call.explanation->is_detailed ? call.explanation
                                                                                : nullptr,
                   call.progress} {
        if (has_overlaps_) require_separate_outputs(graph_.parameters, slots_);
    }

    Event anywhere(Queue& queue) {
        if (queue.is_host) {
            const bool has_choice =
                prepared_.placed_ == nullptr && prepared_.is_free_ &&
                (context_.explanation != nullptr || !prepared_.demand().is_tiny());
            return has_choice ? where_fastest() : where_they_are(queue);
        }
        if (call_.stream != 0) return in_order_of_stream(queue);
        return prepared_.is_free_ ? on_gpu_if_able(queue) : on_gpu(queue);
    }

private:
    Executor& direct(Queue& queue) {
        if (!prepared_.direct_) {
            const Layouts layouts = Layouts::of(slots_, false);
            prepared_.direct_.emplace(
                plan(kernel_, *prepared_.shapes_, layouts, queue.device.target), queue,
                prepared_.options_);
            prepared_.fields_ = layouts.fields;
        }
        return *prepared_.direct_;
    }

    Event launch(Queue& queue, const Slots& slots) {
        if (call_.explanation != nullptr) call_.explanation->queue = &queue;
        // What the caller allocates may be aligned otherwise each time.
        if (&slots == &slots_ && !has_overlaps_ && !call_.allocate)
            return direct(queue).run(context_, slots, prepared_.numbers_);
        const bool in_place =
            copy_overlapped_inputs(graph_.parameters, slots, kernel_.is_elementwise);
        return prepared_.executor_for(queue, slots, in_place)
            .run(context_, slots, prepared_.numbers_);
    }

    /// On a device that holds every array, or on the host with arrays that are all the host's.
    Event where_they_are(Queue& queue) { return prepared_.settled(launch(queue, slots_)); }

    Event on_gpu(Queue& queue) {
        if (prepared_.arrays_on_host_ == 0) return where_they_are(queue);
        if (prepared_.arrays_on_host_ == prepared_.array_count_) {
            with_host_call([&](const HostCall& call) { run_timed(call, queue); });
        } else {
            staged(queue);
        }
        return nullptr;
    }

    /// For `auto`: on the GPU that the arrays are on, unless it lacks something that the CPU has.
    Event on_gpu_if_able(Queue& queue) try { return on_gpu(queue); } catch (const Error& error) {
        if (error.kind() != ErrorKind::device || context_.has_launched) throw;
        if (const std::uintptr_t stream = std::exchange(context_.stream, 0))
            queue.device.neighbours()->follow(stream);
        run_on_host_copies(graph_.parameters, slots_,
                           [&](const Slots& copies) { return launch(cpu_queue(), copies); });
        return nullptr;
    }

    /// Kernels run on that stream. Copies and libraries cannot, so it is tied to the queue instead.
    Event in_order_of_stream(Queue& queue) {
        devices::Neighbours* neighbours = queue.device.neighbours();
        if (neighbours == nullptr)
            fail(ErrorKind::argument, "only 'cuda' has streams, and the call runs on {}", queue.id);
        const bool takes_stream =
            prepared_.arrays_on_host_ == 0 && !has_overlaps_ && direct(queue).only_launches();
        if (takes_stream) context_.stream = call_.stream;
        if (!takes_stream) neighbours->follow(call_.stream);
        Event event = prepared_.is_free_ ? on_gpu_if_able(queue) : on_gpu(queue);
        if (!takes_stream) neighbours->hold_back(call_.stream);
        // The other library would never hear of a failure.
        if (may_fail(event)) wait(event);
        return event;
    }

    Event where_fastest() {
        with_host_call([&](const HostCall& call) {
            run_where_fastest(
                call, context_.explanation != nullptr ? &context_.explanation->choice : nullptr);
        });
        return host_event_;
    }

    void staged(Queue& queue) {
        run_staged(queue, graph_, kernel_.strategy_for(*prepared_.shapes_).storing.is_whole, slots_,
                   [&](const Slots& slots) { return launch(queue, slots); });
    }

    void with_host_call(FunctionRef<void(const HostCall&)> use) {
        use({prepared_.demand(), [&]() -> History& { return kernel_.cost_model.history(); },
             [&](Queue& queue) {
                 if (queue.is_host) {
                     host_event_ = where_they_are(queue);
                 } else {
                     staged(queue);
                 }
             },
             [&] { return !context_.has_launched; }});
    }

    PreparedCall& prepared_;
    const TypedKernel& kernel_ = *prepared_.kernel_;
    const graph::Graph& graph_ = kernel_.graph;
    const Slots& slots_ = prepared_.slots_;
    const Call& call_;
    const bool has_overlaps_;
    LaunchContext context_;
    Event host_event_;
};

Event PreparedCall::run_in_rounds(const Call& call) {
    call.announce_long_work();
    for (std::size_t i = 0; i < slots_.size(); ++i) {
        const std::optional<std::size_t>& argument = parameters_[i].argument;
        slots_[i] = argument ? &call.arguments[*argument] : nullptr;
    }
    if (call.explanation != nullptr)
        *call.explanation = {call.explanation->is_detailed, nullptr, shapes_->launch(), kernel_};
    Event event = owner_.rounds_of(*kernel_, *shapes_, call.kept_rows != nullptr)
                      .run(call, slots_, shapes_->launch());
    if (call.kept_rows != nullptr && call.results->size() > outputs_.size()) {
        *call.kept_rows = call.results->back();
        call.results->pop_back();
    }
    return event;
}

Event PreparedCall::run(const Call& call) {
    if (!kernel_->measures.empty()) return run_in_rounds(call);
    const ScopeExit release([&] {
        for (Argument& output : made_) output.array.storage = nullptr;
    });
    take_arguments(call);
    if (makes_results_) make_results(call);
    const bool has_overlaps = extents_meet();
    for (const Layouts::Field& field : fields_) {
        if (field.holds(slots_)) continue;
        direct_.reset();
        is_brief_ = false;
    }
    if (is_brief_ && !has_overlaps && call.explanation == nullptr && !call.allocate) {
        // It would end before any progress was due.
        LaunchContext context;
        return settled(direct_->run(context, slots_, numbers_));
    }
    call.announce_long_work();
    Queue& queue = placed_ != nullptr ? *placed_ : cpu_queue();
    if (call.explanation != nullptr)
        *call.explanation = {call.explanation->is_detailed, &queue, shapes_->launch(), kernel_};
    Event event = Run(*this, call, has_overlaps).anywhere(queue);
    is_brief_ =
        direct_ && direct_->is_settled_on_host() && !kernel_->has_loops && demand().is_tiny();
    return event;
}

}  // namespace fw::runtime
