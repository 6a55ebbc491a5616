#include <flopwise/interop.h>

#include "api/internals.h"
#include "devices/host/host_device.h"
#include "lazy/masked.h"
#include "runtime/memory/transfer.h"
#include "support/fail.h"

namespace fw {
namespace {

devices::Neighbours& neighbours_of(const runtime::Queue& queue) {
    if (devices::Neighbours* neighbours = queue.device.neighbours()) return *neighbours;
    fail(ErrorKind::device,
         "only the host and 'cuda' share arrays with other libraries, so copy this one to or from "
         "{}",
         queue.id);
}

class ForeignMemory final : public devices::Memory {
public:
    ForeignMemory(Extent extent, runtime::Queue& queue, std::shared_ptr<void> owner)
        : Memory(extent.begin, extent.bytes()), queue_(queue), owner_(std::move(owner)) {}
    ~ForeignMemory() override {
        try {
            if (!queue_.is_host && queue_.device.is_alive()) queue_.finish();
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nothing is running then
        }
    }

private:
    runtime::Queue& queue_;
    std::shared_ptr<void> owner_;
};

void require_aligned(const runtime::Array& array) {
    if (array.origin % size_of(array.type) != 0)
        fail(ErrorKind::argument, "the array's elements are not aligned; copy it");
}

/// Stands for all of a GPU's memory that is not ours. A call on it that fails has said so itself,
/// so the next one starts afresh.
const std::shared_ptr<runtime::Storage>& foreign_storage(runtime::Queue& queue) {
    auto& last = per_thread<std::shared_ptr<runtime::Storage>>();
    if (!last || &last->queue != &queue || last->taint->is_set()) {
        neighbours_of(queue);
        last = std::make_shared<runtime::Storage>(
            runtime::Storage{queue, std::make_shared<devices::Memory>(0, 0)});
    }
    return last;
}

}  // namespace

void Internals::place_on(const Device& device, runtime::Array& array) {
    if (!device.is_gpu()) return;
    require_aligned(array);
    array.storage = foreign_storage(unwrap(device));
}

Array Array::view(const ArrayRef& elements) {
    runtime::Array array;
    Internals::unwrap(elements, array);
    count_elements(elements.shape);
    // It may outlast a call, and so keeps its own failures.
    if (array.storage)
        array.storage = std::make_shared<runtime::Storage>(
            runtime::Storage{array.storage->queue, array.storage->memory});
    lazy::expose(array);
    return Internals::wrap(std::move(array));
}

std::uintptr_t stream_of(const Device& device) {
    return neighbours_of(Internals::unwrap(device)).stream();
}

Array borrow(const Device& device, const ForeignArray& array) {
    runtime::Queue& queue = Internals::unwrap(device);
    runtime::Array view;
    Internals::unwrap(
        {array.data, array.dtype, array.shape, array.strides, true, nullptr, array.element}, view);
    count_elements(array.shape);
    require_aligned(view);
    // Its maker may have put work in our stream, which a launch on another must now wait for.
    if (!queue.is_host) neighbours_of(queue).stream();
    view.is_writable = array.is_writable;
    view.storage = std::make_shared<runtime::Storage>(runtime::Storage{
        queue, std::make_shared<ForeignMemory>(view.extent(), queue, array.owner)});
    view.storage->is_exposed = !array.is_entrusted;
    return Internals::wrap(std::move(view));
}

ForeignArray peek(const Array& array) {
    const runtime::Array& own = Internals::stored(array);
    ForeignArray loan{devices::host_pointer(own.origin),
                      array.dtype(),
                      array.shape(),
                      {},
                      own.is_writable,
                      own.storage,
                      array.element()};
    const int unit = loan.element != nullptr ? 1 : size_of(loan.dtype);
    for (const std::int64_t bytes : own.strides.first(static_cast<int>(loan.shape.size()))) {
        if (bytes % unit != 0)
            fail(ErrorKind::argument, "the array's elements are not aligned; copy it");
        loan.strides.push_back(bytes / unit);
    }
    return loan;
}

Array view_within(const Array& owner, std::int64_t offset, const ArrayRef& form) {
    const runtime::Array& whole = Internals::stored(owner);
    runtime::Array view;
    Internals::unwrap(form, view);
    view.origin = whole.origin + offset;
    if (view.count() > 0 &&
        (view.extent().begin < whole.extent().begin || view.extent().end > whole.extent().end))
        fail(ErrorKind::argument, "the view reaches outside its array");
    require_aligned(view);
    view.storage = whole.storage;
    return Internals::wrap(std::move(view));
}

bool is_pending(const Array& array) {
    return !Internals::value_of(array)->is_stored();
}

bool is_any_pending() {
    return lazy::pending_count() > 0 || lazy::is_any_trace();
}

void mark_temporary(const Array& array) {
    Internals::value_of(array)->is_temporary = true;
}

bool is_unshared(const Array& array) {
    const lazy::Handle& value = Internals::value_of(array);
    if (value.use_count() > 1) return false;
    if (!value->is_stored()) return true;
    const runtime::Array& own = value->stored();
    return own.storage.use_count() == 1 && own.is_writable && own.is_contiguous() &&
           !lazy::is_exposed(own);
}

std::optional<Array> select_later(const Array& array, const Array& mask) {
    lazy::Handle kept = lazy::select_later(Internals::value_of(array), Internals::value_of(mask));
    return kept ? std::optional(Internals::wrap(std::move(kept))) : std::nullopt;
}

bool assign_selected(const Array& target, const Array& mask, const Array& value) {
    return lazy::assign_selected(Internals::value_of(target), Internals::value_of(mask),
                                 Internals::value_of(value));
}

void prepare_to_write(const Array& array) {
    Internals::unwrap(array);
}

void expose(const Array& array) {
    lazy::expose(Internals::stored(array));
}

ForeignArray lend(const Array& array, std::optional<std::uintptr_t> stream) {
    ForeignArray loan = peek(array);
    const runtime::Array& own = Internals::stored(array);
    require_sound(own);
    lazy::expose(own);
    if (own.is_on_host()) return loan;

    runtime::Queue& queue = own.storage->queue;
    devices::Neighbours& neighbours = neighbours_of(queue);
    stream ? neighbours.hold_back(*stream) : queue.finish();
    // The borrower's kernels may still be queued when it lets go, and ours would reuse the memory.
    loan.owner = {loan.data, [&neighbours, kept = own.storage](void*) { neighbours.finish_all(); }};
    return loan;
}

}  // namespace fw
