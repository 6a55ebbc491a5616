#include "runtime/sort/sort.h"

#include "runtime/memory/staging.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

/// Nothing unless the rows, and the elements of each, are evenly spaced.
std::optional<Array> as_rows(Array array, std::int64_t length) {
    std::array<std::int64_t, 2> shape{1, 1};
    std::array<std::int64_t, 2> strides{0, size_of(array.type)};
    for (int axis = array.rank() - 1; axis >= 0; --axis) {
        if (array.shape[axis] == 1) continue;
        const std::size_t own = shape[1] < length ? 1 : 0;
        if (shape.at(own) == 1) strides.at(own) = array.strides[axis];
        if (array.strides[axis] != strides.at(own) * shape.at(own)) return std::nullopt;
        shape.at(own) *= array.shape[axis];
    }
    array.shape = Axes(shape);
    array.strides = Axes(strides);
    return array;
}

}  // namespace

std::string sort(SortJob job) {
    // Not every device can store a byte.
    if (job.type == DType::boolean) job.type = DType::int32;
    if (job.keys.type != job.type || !as_rows(job.keys, job.length)) {
        const Array keys =
            std::exchange(job.keys, Array::allocate(job.queue, job.type, job.keys.shape));
        copy_on(job.queue, keys, job.keys);
    }
    job.keys = as_rows(job.keys, job.length).value();

    const Array result = job.sorted;
    const bool has_its_type = job.gives_places
                                  ? result.type == DType::int64 || result.type == DType::int32
                                  : result.type == job.type;
    const std::optional<Array> direct = has_its_type ? as_rows(result, job.length) : std::nullopt;
    const Array own =
        direct ? *direct
               : Array::allocate(job.queue,
                                 !job.gives_places
                                     ? job.type
                                     : (job.length > INT32_MAX ? DType::int64 : DType::int32),
                                 result.shape);
    job.sorted = as_rows(own, job.length).value();
    std::string method = "vqsort";
    if (job.queue.is_host) {
        sort_on_host(job);
    } else {
        method = sort_on_gpu(job);
    }
    if (!direct) copy_on(job.queue, own, result);
    return method;
}

void require_room_to_sort(const Queue& queue, std::int64_t count, std::int64_t length, DType type,
                          bool gives_places) {
    if (length > longest_row_on_gpu)
        fail(ErrorKind::device,
             "{} sorts rows of up to {} elements, and not {}; use the device 'cpu'", queue.id,
             with_commas(longest_row_on_gpu), with_commas(length));
    // Two copies to move between, and one for the result.
    const std::size_t each =
        static_cast<std::size_t>(count) * (std::max(size_of(type), 4) + (gives_places ? 4 : 0));
    if (3 * each <= queue.allocator.room()) return;
    fail(ErrorKind::device,
         "a sort of {} elements needs {} more bytes on {}, which has room for {}; use the device "
         "'cpu'",
         with_commas(count), with_commas(static_cast<std::int64_t>(3 * each)), queue.id,
         with_commas(static_cast<std::int64_t>(queue.allocator.room())));
}

}  // namespace fw::runtime
