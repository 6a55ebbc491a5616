#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/storage.h"
#include "lower/lower.h"
#include "support/fp_mode.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Value;

class StorageBinder final : public ir::Rewriter {
public:
    StorageBinder(const ir::Function& source, ir::Builder& out, std::span<const Binding> bindings)
        : Rewriter(source, out), bindings_(bindings) {}

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (!names_parameter(inst.op)) return Rewriter::visit(value);
        const Binding& binding = bindings_[inst.ref];
        const DType stored = binding.storage;
        ir::Values args = mapped(inst.args);
        if (is_indexed_access(inst.op) && !binding.has_long_offsets) args[0] = shortened(args[0]);
        if (inst.op != Op::input && inst.op != Op::read)
            args.back() = to_storage(out_, args.back(), stored);
        if (inst.op == Op::output) return out_.output(inst.ref, inst.imm, args[0]);
        if (binding.value) return bind(value, out_.number(inst.type, *binding.value));

        const Value bits = inst.op == Op::input
                               ? out_.input(inst.ref, inst.imm, ir::carrier(stored))
                               : out_.access(inst.op, inst.ref, ir::carrier(stored), args);
        if (inst.op == Op::write) return;
        const DType declared = source_.parameters[inst.ref].type;
        const Value element = from_storage(out_, bits, stored);
        bind(value, stored == declared ? element : narrow(out_, element, declared));
    }

    /// An offset is a short sum of products, and wrapping on the way to it does no harm.
    Value shortened(Value offset) {
        const ir::Inst inst = out_[offset];
        if (inst.type == ir::Type::int32 || (inst.op != Op::add && inst.op != Op::mul))
            return out_.convert(offset, ir::Type::int32);
        return out_.apply(inst.op, {shortened(inst.args[0]), shortened(inst.args[1])});
    }

    std::span<const Binding> bindings_;
};

}  // namespace

ir::Function bind_storage(const ir::Function& function, std::span<const Binding> bindings) {
    const IeeeMode mode;
    ir::Function bound = ir::rewritten<StorageBinder>(function, bindings);
    for (std::size_t i = 0; i < bindings.size(); ++i) {
        ir::Parameter& parameter = bound.parameters[i];
        parameter.type = bindings[i].storage;
        if (!bindings[i].is_launch_size) continue;
        if (bound.parameters[*parameter.of].whole_axes == 1) parameter.axis.reset();
        parameter.of.reset();
    }
    ir::remove_dead_code(bound);
    return bound;
}

}  // namespace fw::lower
