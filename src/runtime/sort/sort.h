#pragma once

#include "runtime/queue/queue.h"

namespace fw::runtime {

/// Each stretch of `length` elements of `keys`, in C order, is a row. `sorted` gets the row's
/// elements or their places, in a stable order with NaN last. Both are on the queue's device.
struct SortJob {
    Queue& queue;
    Array keys;
    Array sorted;
    std::int64_t length;
    /// What the keys are compared as.
    DType type;
    bool gives_places;
};

/// Returns the name of its method.
std::string sort(SortJob job);

/// Throws, with the size, if a GPU cannot sort that many elements.
void require_room_to_sort(const Queue& queue, std::int64_t count, std::int64_t length, DType type,
                          bool gives_places);

constexpr std::int64_t longest_row_on_gpu = 1 << 30;

// For these two, both arrays are matrices of the rows, and the keys have the job's type.
void sort_on_host(const SortJob& job);
/// Returns the name of its method.
std::string sort_on_gpu(const SortJob& job);

}  // namespace fw::runtime
