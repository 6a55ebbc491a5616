#include "devices/cpu/private_copies.h"
#include <algorithm>
#include "devices/host/atomics.h"
#include "devices/host/host_device.h"

namespace fw::devices::cpu {
namespace {

/// Of filling and merging one element of one copy.
constexpr double copy_cost = 16;
constexpr std::size_t largest_copy = 4 << 20;
constexpr std::size_t largest_kept_copy = 16 << 10;

void with_words(const Memory& copy, DType type, const auto& use) {
    std::byte* const bytes = host_pointer(copy.address);
    if (size_of(type) == 8)
        return use(std::span(reinterpret_cast<std::uint64_t*>(bytes), copy.size / 8));
    use(std::span(reinterpret_cast<std::uint32_t*>(bytes), copy.size / 4));
}

}  // namespace

PrivateCopies::PrivateCopies(std::span<const ir::Tally> tallies, const Launch& launch, double work)
    : launch_(launch) {
    tallies_.clear();
    for (const ir::Tally& tally : tallies) {
        const std::size_t bytes = launch.operands[tally.parameter].reach.bytes();
        const double cost =
            copy_cost * thread_count() * static_cast<double>(bytes) / size_of(tally.type);
        if (bytes <= largest_copy && cost <= work) tallies_.push_back(tally);
    }
}

PrivateCopies::~PrivateCopies() {
    for (Copies& copies : copies_) {
        copies.in_use = 0;
        std::erase_if(copies.arrays,
                      [](const auto& copy) { return copy->size > largest_kept_copy; });
    }
}

std::uint32_t PrivateCopies::borrow(std::span<codegen::llvm::Cursor> cursors,
                                    FunctionRef<std::uint32_t()> run) {
    // A thread that comes back to the same one finds it in its cache.
    static constinit thread_local std::size_t favourite = 0;
    while (
        copies_[favourite %= copies_.size()].is_borrowed.exchange(true, std::memory_order_acquire))
        ++favourite;
    Copies& own = copies_[favourite];
    const auto give_back = [](Copies* copies) {
        copies->is_borrowed.store(false, std::memory_order_release);
    };
    const std::unique_ptr<Copies, decltype(give_back)> loan(&own, give_back);

    for (std::size_t i = 0; i < tallies_.size(); ++i) {
        const Operand& real = launch_.operands[tallies_[i].parameter];
        if (own.in_use == i) {
            const std::size_t bytes = real.reach.bytes();
            if (i < own.arrays.size() && own.arrays[i]->size != bytes) own.arrays.resize(i);
            if (i == own.arrays.size()) own.arrays.push_back(allocate_on_host(bytes));
            ++own.in_use;
            const Scalar blank = tallies_[i].blank();
            with_words(*own.arrays[i], blank.type, [&]<class Word>(std::span<Word> words) {
                std::ranges::fill(words, static_cast<Word>(blank.bits));
            });
        }
        cursors[tallies_[i].parameter] = {
            .at = own.arrays[i]->address + real.origin - real.reach.begin, .is_private = 1};
    }
    return run();
}

void PrivateCopies::merge() const {
    for (const Copies& copies : copies_) {
        for (std::size_t i = 0; i < copies.in_use; ++i) {
            const ir::Tally& tally = tallies_[i];
            const Scalar blank = tally.blank();
            std::byte* real = host_pointer(launch_.operands[tally.parameter].reach.begin);
            with_words(*copies.arrays[i], tally.type, [&]<class Word>(std::span<Word> words) {
                update_each_atomically<Word>(tally.op, tally.type, reinterpret_cast<Word*>(real),
                                             words, static_cast<Word>(blank.bits));
            });
        }
    }
}

}  // namespace fw::devices::cpu
