#include "runtime/memory/allocator.h"

#include <algorithm>

#include "support/fail.h"

namespace fw::runtime {
namespace {

constexpr std::size_t most_spares = 64;

std::size_t left_of(std::size_t total, std::size_t taken) {
    return total - std::min(total, taken);
}

}  // namespace

std::shared_ptr<devices::Memory> Allocator::allocate(std::size_t bytes) {
    std::unique_ptr<devices::Memory> memory = reserve(bytes);
    try {
        if (!memory) memory = make(bytes);
    } catch (...) {
        const BriefLock lock;
        usage_.in_use -= bytes;
        throw;
    }
    return {memory.release(),
            [this](devices::Memory* freed) { release(std::unique_ptr<devices::Memory>(freed)); }};
}

std::unique_ptr<devices::Memory> Allocator::reserve(std::size_t bytes) {
    const BriefLock lock;
    if (bytes > left_of(limit_, usage_.in_use)) {
        fail(ErrorKind::device,
             "{}'s memory limit is {} bytes, of which {} are in use, and an array needs {}; raise "
             "the limit, or use another device",
             id_, limit_, usage_.in_use, bytes);
    }
    usage_.in_use += bytes;
    const auto newest = std::find_if(spares_.rbegin(), spares_.rend(),
                                     [&](const auto& spare) { return spare->size == bytes; });
    if (newest == spares_.rend()) return nullptr;
    std::unique_ptr<devices::Memory> memory = std::move(*newest);
    spares_.erase(std::next(newest).base());
    usage_.spare -= bytes;
    return memory;
}

std::unique_ptr<devices::Memory> Allocator::make(std::size_t bytes) {
    trim(SIZE_MAX);
    try {
        return source_(bytes);
    } catch (const Error&) {
        if (usage().spare == 0) throw;
    }
    trim(0);
    return source_(bytes);
}

void Allocator::release(std::unique_ptr<devices::Memory> memory) {
    const std::size_t most = std::min(limits_.most_spare_bytes, limits_.memory_bytes / 16);
    {
        const BriefLock lock;
        usage_.in_use -= memory->size;
        if (memory->size == 0 || memory->size > most) return;
        usage_.spare += memory->size;
        spares_.push_back(std::move(memory));
    }
    trim(most);
}

void Allocator::trim(std::size_t most_spare_bytes) {
    for (;;) {
        // A driver is called to free it, so it goes after the lock does.
        std::unique_ptr<devices::Memory> oldest;
        const BriefLock lock;
        if (usage_.spare <= std::min(most_spare_bytes, left_of(limit_, usage_.in_use)) &&
            spares_.size() <= most_spares)
            return;
        oldest = std::move(spares_.front());
        spares_.pop_front();
        usage_.spare -= oldest->size;
    }
}

void Allocator::set_limit(std::size_t bytes) {
    {
        const BriefLock lock;
        limit_ = bytes;
    }
    trim(SIZE_MAX);
}

std::size_t Allocator::room() const {
    const BriefLock lock;
    // The size of the memory may be only a guess.
    return std::min(
        left_of(limit_, usage_.in_use),
        std::max(left_of(limits_.memory_bytes, usage_.in_use), limits_.memory_bytes / 16));
}

Allocator::Usage Allocator::usage() const {
    const BriefLock lock;
    return usage_;
}

}  // namespace fw::runtime
