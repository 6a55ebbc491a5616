// Atomics on a few places in a GPU's main memory take turns, at a hundredth of its usual speed. So
// each group tallies into copies in its own memory, and merges those once, when it has finished.
#pragma once

#include "codegen/source/emitter.h"
#include "codegen/source/grid.h"

namespace fw::codegen::source {

bool can_tally_in_groups(const Dialect& dialect, const ir::Function& function);

/// Writes a kernel's code for that. `member` must be the thread's number within its group.
class GroupTallies {
public:
    /// The text for an element of a parameter's array at an offset, as an atomic's first argument.
    using Address = FunctionRef<std::string(const ir::Tally&, const std::string& offset)>;

    GroupTallies(const Dialect& dialect, const Grid& grid, Emitter& out)
        : dialect_(dialect), grid_(grid), out_(out) {}

    void declare();
    void open();
    /// The expression for an atomic, given the one that would reach the real array.
    std::string redirect(const ir::Inst& atomic, const std::string& offset, std::string real) const;
    void merge(Address address);

private:
    void for_each_in_group(const std::string& count, FunctionRef<void()> body);

    const Dialect& dialect_;
    const Grid& grid_;
    Emitter& out_;
};

}  // namespace fw::codegen::source
