#include "runtime/placement.h"
#include "runtime/registry.h"
#include "support/fail.h"

namespace fw::runtime {

Queue& place(Queue* named, std::span<const Array* const> arrays) {
    Queue* queue = named;
    for (const Array* array : arrays) {
        if (array->is_on_host()) continue;
        if (queue == nullptr) queue = &array->storage->queue;
        if (queue == &array->storage->queue) continue;
        fail(ErrorKind::argument,
             "the call runs on {0}, but an array is on {1}; upload it to {0} first", queue->id,
             array->storage->queue.id);
    }
    if (queue != nullptr) return *queue;
    const auto owned =
        std::ranges::find_if(arrays, [](const Array* array) { return array->storage != nullptr; });
    return owned != arrays.end() ? (*owned)->storage->queue : cpu_queue();
}

Queue& home_for_results(Queue& queue, std::span<const Array* const> arrays) {
    return queue.is_host || !std::ranges::all_of(arrays, &Array::is_on_host) ? queue : cpu_queue();
}

}  // namespace fw::runtime
