#pragma once

#include <cstdint>
#include <vector>

#include "ir/function.h"

namespace fw::ir {

/// Runs a function on one element at a time. It defines the language: every device is tested
/// against it. Values are bit patterns, as in `evaluate`.
class Interpreter {
public:
    /// Given an input instruction, returns its value.
    using Reader = FunctionRef<std::uint64_t(const Inst&)>;
    /// Given an output instruction and its value, stores it.
    using Writer = FunctionRef<void(const Inst&, std::uint64_t)>;

    explicit Interpreter(const Function& function);

    /// Returns the status: 0, or one more than the number of the check that failed.
    /// Every read comes before the first write.
    std::uint32_t run(Reader read, Writer write);

private:
    enum class Flow : std::uint8_t { next, exit, fault };

    Flow execute(const Block& block, const Inst* loop);
    Flow execute_loop(const Inst& loop);
    void assign(const Values& targets, const Value* sources);

    const Function& function_;
    ValueMap<std::uint64_t> values_;
    std::vector<std::vector<std::uint64_t>> locals_;
    std::vector<std::uint64_t> in_transit_;
    Values inputs_;
    Values outputs_;
    std::uint32_t status_ = 0;
};

}  // namespace fw::ir
