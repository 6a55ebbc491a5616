#include "devices/cpu/prefaulter.h"

#include <algorithm>

#include "devices/host/host_device.h"
#include "support/parallel.h"

namespace fw::devices::cpu {
namespace {

constexpr std::int64_t page = 2 << 20;

}  // namespace

void Prefaulter::add(const Operand& output) {
    const auto [begin, end] = output.reach;
    if (end - begin > 2 * page) arrays_.emplace_back(begin, end, begin / page + 1);
}

void Prefaulter::reach(std::int64_t address) noexcept {
    for (auto& [begin, end, next] : arrays_) {
        if (address < begin || address >= end) continue;
        // A selection may keep little, so this goes no further ahead than it has come.
        const std::int64_t ahead =
            std::min<std::int64_t>(thread_count(), (address - begin) / (page / 2));
        std::int64_t own = next.load(std::memory_order_relaxed);
        if (own > address / page + ahead || own * page >= end ||
            !next.compare_exchange_strong(own, own + 1))
            return;
        // It changes nothing, even if another thread is writing there.
        auto* const byte = reinterpret_cast<volatile char*>(host_pointer(own * page));
        __atomic_fetch_add(byte, 0, __ATOMIC_RELAXED);
    }
}

}  // namespace fw::devices::cpu
