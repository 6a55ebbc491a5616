#include "runtime/placement/placement.h"

#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/stopwatch.h"

namespace fw::runtime {
namespace {

void run_and_observe(const HostCall& call, History& history, Queue& queue) {
    const double setup_before = setup_seconds();
    const Stopwatch watch;
    call.run(queue);
    history.observe(queue.id, call.demand, watch.seconds() - (setup_seconds() - setup_before));
}

}  // namespace

Queue* place(Queue* named, std::span<const Array* const> arrays) {
    Queue* queue = named;
    for (const Array* array : arrays) {
        if (array->is_on_host()) continue;
        if (queue == nullptr) queue = &array->storage->queue;
        if (queue == &array->storage->queue) continue;
        fail(ErrorKind::argument,
             "the call runs on {0}, but an array is on {1}; upload it to {0} first", queue->id,
             array->storage->queue.id);
    }
    if (queue != nullptr) return queue;
    // Arrays that were put on the interpreter are meant to be computed there.
    const auto owned =
        std::ranges::find_if(arrays, [](const Array* array) { return array->storage != nullptr; });
    return owned != arrays.end() && &(*owned)->storage->queue != &cpu_queue()
               ? &(*owned)->storage->queue
               : nullptr;
}

Queue& home_for_results(Queue* placed, std::span<const Array* const> arrays) {
    return placed != nullptr &&
                   (placed->is_host || !std::ranges::all_of(arrays, &Array::is_on_host))
               ? *placed
               : cpu_queue();
}

void run_timed(const HostCall& call, Queue& gpu) {
    if (call.demand.is_tiny() || gpu.device.features.is_software) return call.run(gpu);
    run_and_observe(call, call.history(), gpu);
}

void run_where_fastest(const HostCall& call, std::optional<Choice>* choice) {
    Advisor& advisor = *Advisor::current();
    if (call.demand.is_tiny() || !advisor.may_have_gpu()) {
        if (choice != nullptr) *choice = advisor.dismiss(call.demand);
        return call.run(cpu_queue());
    }
    History& history = call.history();
    const Choice chosen = advisor.choose(history, call.demand);
    if (choice != nullptr) *choice = chosen;
    if (chosen.gpu == nullptr) return run_and_observe(call, history, cpu_queue());
    try {
        return run_and_observe(call, history, *chosen.gpu);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::device) throw;
        history.note_refusal(chosen.gpu->id, call.demand);
        if (!call.can_retry()) throw;
    }
    run_where_fastest(call, choice);
}

}  // namespace fw::runtime
