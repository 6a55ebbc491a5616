#include "devices/host/atomics.h"

#include "ir/evaluate.h"

namespace fw::devices {
namespace {

// Apple's library has had std::atomic_ref only since 2025.
template <class Bits>
bool swap_if_same(Bits& element, Bits& expected, Bits wanted) {
    return __atomic_compare_exchange_n(&element, &expected, wanted, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

/// Returns the bits that it replaced.
template <class Bits>
Bits change(Bits& element, const auto& changed) {
    Bits seen = __atomic_load_n(&element, __ATOMIC_RELAXED);
    while (!swap_if_same(element, seen, changed(seen))) {
    }
    return seen;
}

template <class Bits>
Bits combined(ir::Op op, ir::Type type, Bits element, Bits amount) {
    using Real = std::conditional_t<sizeof(Bits) == 8, double, float>;
    if (op != ir::Op::atomic_add)
        return static_cast<Bits>(evaluate(combining(op), type, type, {element, amount}));
    if (!is_float(type)) return element + amount;
    return std::bit_cast<Bits>(std::bit_cast<Real>(element) + std::bit_cast<Real>(amount));
}

template <class Bits>
Bits update(ir::Op op, ir::Type type, Bits& element, std::span<const std::uint64_t> operands) {
    auto first = static_cast<Bits>(operands[0]);
    if (op != ir::Op::compare_swap)
        return change(element, [&](Bits seen) { return combined(op, type, seen, first); });
    swap_if_same(element, first, static_cast<Bits>(operands[1]));
    return first;
}

}  // namespace

std::uint64_t update_atomically(ir::Op op, ir::Type type, void* element,
                                std::span<const std::uint64_t> operands) {
    return size_of(type) == 8 ? update(op, type, *static_cast<std::uint64_t*>(element), operands)
                              : update(op, type, *static_cast<std::uint32_t*>(element), operands);
}

template <class Bits>
void update_each_atomically(ir::Op op, ir::Type type, Bits* elements, std::span<const Bits> amounts,
                            Bits blank) {
    using Pair = std::array<std::uint32_t, 2>;
    for (std::size_t i = 0; i < amounts.size(); ++i) {
        if (amounts[i] == blank) continue;
        // An atomic costs the same at any width.
        if constexpr (sizeof(Bits) == 4) {
            if (i + 1 < amounts.size() && amounts[i + 1] != blank &&
                reinterpret_cast<std::uintptr_t>(elements + i) % sizeof(Pair) == 0) {
                change(*reinterpret_cast<std::uint64_t*>(elements + i), [&](std::uint64_t seen) {
                    const auto [low, high] = std::bit_cast<Pair>(seen);
                    return std::bit_cast<std::uint64_t>(
                        Pair{combined(op, type, low, amounts[i]),
                             combined(op, type, high, amounts[i + 1])});
                });
                ++i;
                continue;
            }
        }
        change(elements[i], [&](Bits seen) { return combined(op, type, seen, amounts[i]); });
    }
}

template void update_each_atomically(ir::Op, ir::Type, std::uint32_t*,
                                     std::span<const std::uint32_t>, std::uint32_t);
template void update_each_atomically(ir::Op, ir::Type, std::uint64_t*,
                                     std::span<const std::uint64_t>, std::uint64_t);

}  // namespace fw::devices
