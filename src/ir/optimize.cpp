#include "ir/passes.h"

namespace fw::ir {
namespace {

/// Each round can unroll one more level of a nest.
constexpr int most_rounds = 8;

std::pair<std::size_t, std::size_t> size_and_locals(const Function& function) {
    std::size_t size = 0;
    function.walk(function.body, [&](Value, const Inst& inst) { size += 1 + inst.args.size(); });
    return {size, function.locals.size()};
}

}  // namespace

Function optimize(Function function) {
    for (int round = 0; round < most_rounds; ++round) {
        const auto before = size_and_locals(function);
        function = promote_locals(function);
        remove_dead_code(function);
        function = unroll_loops(function);
        remove_dead_code(function);
        if (size_and_locals(function) == before) break;
    }
    verify(function);
    return function;
}

}  // namespace fw::ir
