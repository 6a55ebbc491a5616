#pragma once

#include <atomic>

#include "codegen/llvm/generate.h"
#include "devices/device.h"
#include "ir/tallies.h"
#include "support/parallel.h"
#include "support/process.h"

namespace fw::devices::cpu {

/// A copy of one launch's tallies for each thread. Plain stores to those are many times faster than
/// atomics on a histogram that every core wants.
class PrivateCopies {
public:
    /// It leaves out the arrays that are too large for `work`, in the units of ir::cost_of, to
    /// repay.
    PrivateCopies(std::span<const ir::Tally> tallies, const Launch& launch, double work);
    ~PrivateCopies();
    PrivateCopies(const PrivateCopies&) = delete;
    PrivateCopies& operator=(const PrivateCopies&) = delete;

    /// Points the cursors at a set of copies that no other thread has meanwhile.
    std::uint32_t borrow(std::span<codegen::llvm::Cursor> cursors,
                         FunctionRef<std::uint32_t()> run);

    /// Adds the copies to the real arrays, atomically, since other calls may be tallying there too.
    void merge() const;

private:
    struct alignas(128) Copies {
        std::atomic<bool> is_borrowed = false;
        /// How many of the arrays this launch has blanked.
        std::size_t in_use = 0;
        std::vector<std::unique_ptr<Memory>> arrays;
    };
    /// The calling thread keeps this, with the small arrays in it, for its next launch.
    struct Store {
        std::vector<ir::Tally> tallies;
        std::vector<Copies> copies = std::vector<Copies>(thread_count());
    };

    const Launch& launch_;
    std::vector<ir::Tally>& tallies_ = per_thread<Store>().tallies;
    const std::span<Copies> copies_ = per_thread<Store>().copies;
};

}  // namespace fw::devices::cpu
