// Mesa's software drivers give all the loops of an invocation, and of its neighbours, 65,535 trips
// between them. After that every loop runs once. So a last loop of two trips tells whether any was
// cut.
#include <array>

#include "ir/analysis.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;

constexpr const char* message =
    "the driver cut a loop short: it allows an element and its neighbours about 65,000 trips in "
    "all; "
    "use another device, such as 'cpu'";

class CanaryAdder final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

    void run() {
        Rewriter::run();
        // Depending on every output keeps the canary last, and the loops alive wherever it is.
        const Term zero{&out_, out_.hidden_zero()};
        Term trips = zero + 2;
        for (const ir::Value value : source_.body.insts) {
            if (source_[value].op != Op::output) continue;
            const Term result = zero.with(mapped(source_[value].args[0]));
            const Type bits = size_of(result.type()) == 8 ? Type::uint64 : Type::uint32;
            trips = trips + (result.bits_as(bits).to(Type::uint32) & zero);
        }
        const std::array counted{Type::uint32};
        const ir::Values made = out_.loop({zero.value}, counted, [&](const ir::Values& carried) {
            const Term next = zero.with(carried[0]) + (zero + 1);
            out_.exit_if((next >= trips).value, {next.value});
            return ir::Values{next.value};
        });
        out_.check((zero.with(made[0]) == 2).value, Fault(message));
    }
};

}  // namespace

ir::Function detect_cut_loops(const ir::Function& function) {
    return contains(function, Op::loop) ? ir::rewritten<CanaryAdder>(function) : function;
}

}  // namespace fw::lower
