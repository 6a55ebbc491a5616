// Running what has been recorded.
#pragma once

#include "lazy/value.h"

namespace fw::lazy {

/// Stores them, in as few kernels as their shapes allow, along with any value on the way that is
/// still wanted.
void evaluate(std::vector<Handle> values);
/// All that this thread has recorded, if that is so many. Another's may be on their way into an
/// array that they read.
void evaluate_own(std::size_t fewest = 0);
const runtime::Array& elements_of(const Handle& value);

/// Expressions of `_a`, `_b` and so on, whose shapes only running them will tell.
struct Finale {
    std::span<const std::string> expressions;
    std::vector<Operand> operands;
    runtime::Queue& home;
};

/// In one kernel with those of its operands that are pending.
std::vector<Handle> evaluate(const Finale& finale);

/// Stores each value that is still wanted and would read any of those elements, but the `spared`.
void evaluate_readers(const runtime::Array& array, std::initializer_list<const Value*> spared = {});

/// Computes a pending value of the array's type and shape straight into it.
/// Returns false if its elements could then be overwritten before they were read.
/// No other thread stores the value from the write's start until `then` has run.
bool evaluate_into(
    const Handle& value, const runtime::Array& array, FunctionRef<void()> then = [] {});

bool is_exposed(const runtime::Array& array);
/// From now on, others may change its memory at any time.
void expose(const runtime::Array& array);

}  // namespace fw::lazy
