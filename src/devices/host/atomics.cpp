#include "devices/host/atomics.h"
#include <atomic>
#include "ir/evaluate.h"

namespace fw::devices {
namespace {

template <class Bits>
Bits update(ir::Op op, ir::Type type, Bits& element, std::span<const std::uint64_t> operands) {
    const std::atomic_ref<Bits> shared(element);
    Bits seen = shared.load();
    if (op == ir::Op::compare_swap) {
        seen = static_cast<Bits>(operands[0]);
        shared.compare_exchange_strong(seen, static_cast<Bits>(operands[1]));
        return seen;
    }
    while (!shared.compare_exchange_weak(
        seen, static_cast<Bits>(evaluate(combining(op), type, type, {seen, operands[0]})))) {
    }
    return seen;
}

}  // namespace

std::uint64_t update_atomically(ir::Op op, ir::Type type, void* element,
                                std::span<const std::uint64_t> operands) {
    return size_of(type) == 8 ? update(op, type, *static_cast<std::uint64_t*>(element), operands)
                              : update(op, type, *static_cast<std::uint32_t*>(element), operands);
}

}  // namespace fw::devices
