#pragma once

#include <atomic>

#include "codegen/llvm/generate.h"
#include "devices/device.h"
#include "ir/tallies.h"

namespace fw::devices::cpu {

/// A copy of one launch's tallies for each thread. Plain stores to those are many times faster than
/// atomics on a histogram that every core wants.
class PrivateCopies {
public:
    /// It leaves out the arrays that are too large for `work`, in the units of ir::cost_of, to
    /// repay.
    PrivateCopies(std::span<const ir::Tally> tallies, const Launch& launch, double work);

    /// Points the cursors at a set of copies that no other thread has meanwhile.
    std::uint32_t borrow(std::span<codegen::llvm::Cursor> cursors,
                         FunctionRef<std::uint32_t()> run);

    /// Adds the copies to the real arrays, atomically, since other calls may be tallying there too.
    void merge() const;

private:
    struct Copies {
        std::atomic<bool> is_borrowed = false;
        /// One for each tally, once used.
        std::vector<std::unique_ptr<Memory>> arrays;
    };

    const Launch& launch_;
    std::vector<ir::Tally> tallies_;
    std::vector<Copies> copies_;
};

}  // namespace fw::devices::cpu
