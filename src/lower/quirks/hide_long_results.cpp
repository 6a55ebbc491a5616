// Vulkan's compilers replace runs of 64-bit integer operations with idioms that they then get
// wrong. On NVIDIA's, `q != 0 ? q - 1 : q` loses its upper half, and `(q - c) & 1` and `a * (q &
// 1)` lose q. On Mesa 22, `long(x) < 0` and `min(long(x), -2)` go wrong. With each result hidden,
// they see only one operation at a time.
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

class LongResultHider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        const ir::Term result{&out_, Rewriter::replace(inst, args)};
        if (!is_integer(inst.type) || size_of(inst.type) != 8 || args.empty()) return result.value;
        // The shift hides which bits are needed, and the mask which are known, in both halves.
        const ir::Term zero = result.with(out_.hidden_zero()).to(ir::Type::int32).to(inst.type);
        return ((result ^ zero) >> zero).value;
    }
};

}  // namespace

ir::Function hide_long_results(const ir::Function& function) {
    return ir::rewritten<LongResultHider>(function);
}

}  // namespace fw::lower
