#pragma once

#include <atomic>

#include "ir/hoist.h"
#include "ir/interpreter.h"
#include "runtime/arguments.h"
#include "runtime/routine.h"

namespace fw::runtime {

/// Computes on the host the further inputs that ir::hoist_to_host gave a kernel.
class Prelude {
public:
    Prelude(ir::Hoisted numbers, ir::Hoisted arrays, Precision precision);

    /// How many further inputs there are.
    std::size_t size() const { return numbers_.targets.size() + arrays_.targets.size(); }

    /// Fills the last slots from the numbers among the first.
    void fill(const Slots& slots, const Axes& shape);

    /// The same for numbers alone, whose bits are as in Operand::origin.
    void fill(std::span<std::int64_t> bits, const Axes& shape);

private:
    /// An interpreter, and the last values that it had for each parameter.
    struct Memo {
        explicit Memo(const ir::Function& function);

        ir::Interpreter interpreter;
        std::vector<std::int64_t> values;
        bool is_valid = false;
    };

    using Reader = FunctionRef<std::int64_t(std::uint32_t slot)>;
    using Writer = FunctionRef<void(std::uint32_t slot, Scalar)>;
    void compute_numbers(const Axes& shape, Reader read, Writer write);
    void compute_in(Memo& memo, const Axes& shape, Reader read, Writer write) const;
    void compute_arrays(const Slots& slots, const Axes& shape);

    const bool is_reproducible_;
    const ir::Hoisted numbers_;
    const ir::Hoisted arrays_;
    Routine array_routine_;
    /// For one thread at a time. Any other makes its own.
    Memo memo_;
    std::atomic_flag is_memo_taken_;
};

}  // namespace fw::runtime
