#include "runtime/memory/transfer.h"

#include <bit>
#include <utility>

#include "devices/host/host_device.h"
#include "runtime/call/overlap.h"
#include "runtime/memory/copy_pipeline.h"
#include "runtime/memory/host_copy.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

using devices::host_pointer;

std::span<std::byte> host_bytes(const Array& array) {
    const Extent extent = array.extent();
    return {host_pointer(extent.begin), extent.bytes()};
}

/// Whether its extent holds nothing but its elements, each once.
bool is_gapless(const Array& array) {
    return std::cmp_equal(array.extent().bytes(), array.count() * size_of(array.type)) &&
           !overlaps_itself(array);
}

/// New memory, seen through the same shape and strides.
Array allocate_like(Queue& queue, const Array& model) {
    const Extent extent = model.extent();
    const std::int64_t bytes = extent.end - extent.begin;
    Array array = Array::allocate(queue, DType::uint8, Axes({&bytes, 1}));
    array.origin += model.origin - extent.begin;
    array.type = model.type;
    array.shape = model.shape;
    array.strides = model.strides;
    return array;
}

/// The bytes of its extent, from `first`.
Array bytes_of(const Array& array, std::int64_t first, std::int64_t count) {
    constexpr std::int64_t stride = 1;
    return {{array.extent().begin + first, DType::uint8, Axes({&count, 1}), Axes({&stride, 1})},
            array.storage};
}

/// The two have the same layout.
void move_bytes(const Array& host, const Array& on_device, bool is_to_device) {
    Queue& queue = on_device.storage->queue;
    const std::span bytes = host_bytes(host);
    if (bytes.size() < least_pipelined_bytes(queue)) {
        const std::int64_t address = on_device.extent().begin;
        return is_to_device ? queue.device.write(*on_device.memory(), address, bytes)
                            : queue.device.read(*on_device.memory(), address, bytes);
    }
    const std::size_t most = queue.device.limits.chunk_bytes / 2;
    const auto chunk =
        static_cast<std::int64_t>(std::clamp(std::bit_floor(bytes.size() / 4), most / 16, most));
    CopyPipeline pipeline(queue, chunk, bytes.size());
    for (std::int64_t first = 0; first < std::ssize(bytes); first += chunk) {
        const std::int64_t count = std::min(chunk, std::ssize(bytes) - first);
        pipeline.push({{bytes_of(host, first, count), bytes_of(on_device, first, count),
                        is_to_device, !is_to_device}},
                      [] { return Event(); });
    }
    pipeline.finish();
}

void read_from_device(const Array& from, const Array& to) {
    const bool same_layout = (from.strides == to.strides && is_gapless(to)) ||
                             (from.is_contiguous() && to.is_contiguous());
    const Array landing = same_layout ? to : allocate_like(cpu_queue(), from);
    move_bytes(landing, from, false);
    if (!same_layout) copy_on_host(landing, to);
}

Array packed_on_host(const Array& from) {
    Array packed = Array::allocate(cpu_queue(), from.type, from.shape);
    download(from, packed);
    return packed;
}

}  // namespace

void require_sound(const Array& array) {
    if (array.storage) array.storage->queue.require_sound(*array.storage);
}

Array upload(Queue& queue, const Array& from) {
    require_sound(from);
    Array array = Array::allocate(queue, from.type, from.shape);
    array.element = from.element;
    if (!queue.is_host && from.storage && &from.storage->queue == &queue && from.is_contiguous() &&
        from.count() > 0) {
        queue.device.copy(*array.memory(), *from.memory(), from.origin);
        return array;
    }
    if (queue.is_host) {
        download(from, array);
    } else if (from.count() > 0) {
        const Array packed =
            from.is_on_host() && from.is_contiguous() ? from : packed_on_host(from);
        write_bytes(packed, array);
    }
    return array;
}

void download(const Array& from, const Array& to) {
    if (!to.is_on_host() || !to.is_writable) {
        fail(ErrorKind::argument, "a download needs writable host memory to go to");
    }
    if (from.type != to.type || !(from.shape == to.shape)) {
        fail(ErrorKind::argument,
             "an array of {} and shape {} cannot be copied to one of {} and shape {}",
             name_of(from.type), shape_text(from.shape.all()), name_of(to.type),
             shape_text(to.shape.all()));
    }
    require_sound(from);
    if (from.count() == 0) return;
    if (from.is_on_host()) {
        copy_on_host(may_overlap(from, to) ? packed_on_host(from) : from, to);
    } else {
        read_from_device(from, to);
    }
    if (to.fills_storage()) to.storage->taint->set({});
}

std::vector<std::int64_t> integers_in(const Array& array) {
    const Array own = upload(cpu_queue(), array);
    std::vector<std::int64_t> integers;
    for (std::int64_t i = 0; i < own.count(); ++i)
        integers.push_back(
            Scalar::load(own.type, devices::host_pointer(own.origin + i * size_of(own.type)))
                .as_signed());
    return integers;
}

Array stage(Queue& queue, const Array& host, bool with_contents) {
    // A broadcast view is smaller than its elements.
    const bool is_compact =
        std::cmp_less_equal(host.extent().bytes(), host.count() * size_of(host.type));
    if (!is_compact) {
        return with_contents ? upload(queue, host) : Array::allocate(queue, host.type, host.shape);
    }
    Array array = allocate_like(queue, host);
    if (with_contents && host.count() > 0) {
        require_sound(host);
        write_bytes(host, array);
    }
    return array;
}

void write_bytes(const Array& from, const Array& to) {
    move_bytes(from, to, true);
}

std::size_t least_pipelined_bytes(const Queue& queue) {
    return queue.device.limits.chunk_bytes / 32;
}

Array duplicate(const Array& array) {
    Array copy = array.is_on_host() ? Array::allocate(cpu_queue(), array.type, array.shape)
                                    : allocate_like(array.storage->queue, array);
    if (array.is_on_host()) {
        copy_on_host(array, copy);
    } else {
        array.storage->queue.device.copy(*copy.memory(), *array.memory(), array.extent().begin);
    }
    if (array.storage) copy.storage->taint = array.storage->taint;
    return copy;
}

}  // namespace fw::runtime
