// PoCL's floor, ceil, trunc and rint convert their argument to an integer whether or not it fits.
// Once its optimiser knows that one is NaN or huge, it deletes the code that leads there.
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;

class RoundedValueHider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        const Op op = inst.op;
        const bool rounds = op == Op::floor || op == Op::ceil || op == Op::trunc || op == Op::rint;
        return Rewriter::replace(
            inst, rounds ? ir::Values{opaque(ir::Term{&out_, args[0]}).value} : args);
    }
};

}  // namespace

ir::Function hide_rounded_values(const ir::Function& function) {
    return ir::rewritten<RoundedValueHider>(function);
}

}  // namespace fw::lower
