#include "runtime/transfer.h"

#include <cstring>
#include <utility>

#include "devices/host/host_device.h"
#include "runtime/overlap.h"
#include "runtime/registry.h"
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

template <int size>
void copy_elements(const Array& from, const Array& to) {
    // Row by row, with the places of the rows in `to` worked out beside those in `from`.
    const int inner = std::max(from.rank() - 1, 0);
    const std::int64_t length = from.rank() > 0 ? from.shape[inner] : 1;
    const Axes outer = from.shape.first(inner);
    std::int64_t row = 0;
    for_each_offset(outer.all(), from.strides.all(), [&](std::int64_t offset) {
        const std::byte* source = host_pointer(from.origin + offset);
        std::byte* target = host_pointer(to.origin);
        for (std::int64_t rest = row++, axis = inner - 1; axis >= 0; --axis) {
            target += rest % outer[static_cast<int>(axis)] * to.strides[static_cast<int>(axis)];
            rest /= outer[static_cast<int>(axis)];
        }
        for (std::int64_t i = 0; i < length; ++i) {
            std::memcpy(target + i * to.strides[inner], source + i * from.strides[inner], size);
        }
    });
}

void copy_on_host(const Array& from, const Array& to) {
    if (from.is_contiguous() && to.is_contiguous()) {
        std::ranges::copy(host_bytes(from), host_bytes(to).begin());
        return;
    }
    switch (size_of(from.type)) {
        case 1: return copy_elements<1>(from, to);
        case 2: return copy_elements<2>(from, to);
        case 4: return copy_elements<4>(from, to);
        default: return copy_elements<8>(from, to);
    }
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
    if (queue.is_host) {
        download(from, array);
    } else if (from.count() > 0) {
        const Array packed =
            from.is_on_host() && from.is_contiguous() ? from : packed_on_host(from);
        queue.device.write(*array.memory(), array.origin, host_bytes(packed));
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
    if (from.is_on_host())
        return copy_on_host(may_overlap(from, to) ? packed_on_host(from) : from, to);

    const bool same_layout = (from.strides == to.strides && is_gapless(to)) ||
                             (from.is_contiguous() && to.is_contiguous());
    const Array landing = same_layout ? to : allocate_like(cpu_queue(), from);
    from.storage->queue.device.read(*from.memory(), from.extent().begin, host_bytes(landing));
    if (!same_layout) copy_on_host(landing, to);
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
        queue.device.write(*array.memory(), array.memory()->address, host_bytes(host));
    }
    return array;
}

std::optional<Array> share(Queue& queue, const Array& host) {
    // Mapping pages for a GPU takes calls to the system.
    constexpr std::size_t fewest_bytes = 256 << 10;
    const std::span bytes = host_bytes(host);
    if (bytes.size() < fewest_bytes || host.origin % size_of(host.type) != 0) return std::nullopt;
    std::unique_ptr<devices::Memory> memory = queue.device.share(bytes);
    if (!memory) return std::nullopt;
    Array view = host;
    view.origin += memory->address - host.extent().begin;
    view.storage = std::make_shared<Storage>(Storage{queue, std::move(memory)});
    if (host.storage) view.storage->taint = host.storage->taint;
    return view;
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
