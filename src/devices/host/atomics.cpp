#include "devices/host/atomics.h"

#include "ir/evaluate.h"

namespace fw::devices {
namespace {

template <class Bits>
Bits update(ir::Op op, ir::Type type, Bits& element, std::span<const std::uint64_t> operands) {
    // Apple's library has had std::atomic_ref only since 2025.
    const auto swap = [&](Bits& expected, std::uint64_t wanted) {
        return __atomic_compare_exchange_n(&element, &expected, static_cast<Bits>(wanted), false,
                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    };
    Bits seen = __atomic_load_n(&element, __ATOMIC_RELAXED);
    if (op == ir::Op::compare_swap) {
        seen = static_cast<Bits>(operands[0]);
        swap(seen, operands[1]);
        return seen;
    }
    using Real = std::conditional_t<sizeof(Bits) == 8, double, float>;
    const auto combined = [&]() -> std::uint64_t {
        if (op != ir::Op::atomic_add || !is_float(type))
            return evaluate(combining(op), type, type, {seen, operands[0]});
        return std::bit_cast<Bits>(std::bit_cast<Real>(seen) +
                                   std::bit_cast<Real>(static_cast<Bits>(operands[0])));
    };
    while (!swap(seen, combined())) {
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
