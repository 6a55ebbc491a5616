// NVRTC 13 can move a constant out of a 32-bit index and into the 64-bit address, though the index
// wraps: after i += 0x80000000, t[i] was read 16 GiB away. It cannot see into a sum with a zero
// that arrives at run time.
#include <algorithm>
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Value;

constexpr std::int64_t largest_plain_constant = 1 << 20;
constexpr int deepest = 4;

class OffsetHider final : public ir::Rewriter {
public:
    OffsetHider(const ir::Function& source, ir::Builder& out)
        : Rewriter(source, out), is_plain_(source) {
        source.walk(source.body, [&](Value value, const ir::Inst& inst) { classify(value, inst); });
    }

private:
    bool is_plain(Value value) const {
        const ir::Inst& inst = source_[value];
        if (inst.op != Op::constant) return is_plain_[value];
        const std::int64_t number = Scalar{inst.type, inst.imm}.as_signed();
        return number > -largest_plain_constant && number < largest_plain_constant;
    }

    /// Positions, lengths and counters are plain. A driver is left to make the most of those.
    void classify(Value value, const ir::Inst& inst) {
        if (inst.op == Op::input) {
            is_plain_[value] = !source_.parameters[inst.ref].is_input();
        } else if (inst.op == Op::loop) {
            classify_counters(inst);
        } else if (is_pure(inst.op) && inst.op != Op::bit_xor && inst.op != Op::shl) {
            is_plain_[value] =
                std::ranges::all_of(inst.args, [&](Value arg) { return is_plain(arg); });
        }
    }

    void classify_counters(const ir::Inst& loop) {
        const ir::Block& body = loop.blocks[0];
        for (std::size_t i = 0; i < body.carried.size(); ++i) {
            const ir::Inst& next = source_[body.yields[i]];
            const bool steps = (next.op == Op::add || next.op == Op::sub) &&
                               next.args[0] == body.carried[i] && is_plain(next.args[1]);
            // Where an earlier loop stopped is a fair start.
            is_plain_[body.carried[i]] =
                steps && (is_plain(loop.args[i]) || source_[loop.args[i]].op == Op::result);
        }
    }

    /// Sums and products stay in view, since they show which reads are adjacent and aligned.
    Value hidden(Value offset, int depth) {
        const ir::Inst& inst = source_[offset];
        if (is_plain(offset)) return mapped(offset);
        if ((inst.op == Op::add || inst.op == Op::mul) && depth < deepest) {
            return out_.apply(inst.op,
                              {hidden(inst.args[0], depth + 1), hidden(inst.args[1], depth + 1)});
        }
        const Term whole{&out_, mapped(offset)};
        return (whole + whole.with(out_.hidden_zero()).to(whole.type())).value;
    }

    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (!is_indexed_access(inst.op)) return Rewriter::visit(value);
        ir::Values args = mapped(inst.args);
        args[0] = hidden(inst.args[0], 0);
        bind(value, out_.access(inst.op, inst.ref, inst.type, args));
    }

    ir::ValueMap<bool> is_plain_;
};

}  // namespace

ir::Function hide_offsets(const ir::Function& function) {
    return ir::rewritten<OffsetHider>(function);
}

}  // namespace fw::lower
