#pragma once

#include <atomic>
#include <deque>

#include "codegen/launch.h"

namespace fw::devices::cpu {

/// Maps a new array's huge pages ahead of threads that fill it side by side. Otherwise they would
/// all fault on the same page, and each clear a copy of it.
class Prefaulter {
public:
    /// It may be written, if only with what it holds.
    void add(const Operand& output);

    /// Writes go on from there. Any thread may say so.
    void reach(std::int64_t address) noexcept;

private:
    struct Array {
        std::int64_t begin;
        std::int64_t end;
        /// The first page that no thread has taken.
        std::atomic<std::int64_t> next;
    };

    std::deque<Array> arrays_;
};

}  // namespace fw::devices::cpu
