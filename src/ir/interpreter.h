#pragma once

#include <span>
#include "ir/function.h"
#include "support/interrupt.h"

namespace fw::ir {

/// Runs a function on one element, or one team of them, at a time. It defines the language: every
/// device is tested against it. Values are bit patterns, as in `evaluate`.
class Interpreter {
public:
    /// Carries out an input, an output, a print or an access to an array for a member of the team,
    /// and returns its value if it has one.
    using Outside =
        FunctionRef<std::uint64_t(const Inst&, int member, std::span<const std::uint64_t> args)>;

    explicit Interpreter(const Function& function);

    /// Returns the status: 0, or one more than the number of the check that failed.
    /// Every input comes before the first output. Teams that await earlier ones must run in order.
    std::uint32_t run(Outside outside);

private:
    enum class Flow : std::uint8_t { next, exit, fault };

    struct Member {
        int number;
        ValueMap<std::uint64_t> values;
        std::vector<std::vector<std::uint64_t>> locals;
    };

    Flow take_turns(const Block& block, const Inst* loop, std::span<Member> members);
    Flow loop_together(const Inst& loop, std::span<Member> members);
    Flow branch_together(const Inst& branch, std::span<Member> members);
    std::uint64_t& local_element(Member& member, const Inst& access, std::uint64_t index);
    Flow execute(Member& member, const Block& block, const Inst* loop);
    Flow execute(Member& member, Value value, const Inst* loop);
    Flow execute_loop(Member& member, const Inst& loop);
    void assign(Member& member, const Values& targets, const Value* sources);

    const Function& function_;
    std::vector<Member> team_;
    std::vector<std::uint64_t> in_transit_;
    Values inputs_;
    Values outputs_;
    const Outside* outside_ = nullptr;
    WorkMeter* meter_ = nullptr;
    std::uint32_t status_ = 0;
};

}  // namespace fw::ir
