#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/storage.h"
#include "lower/lower.h"
#include "support/fp_mode.h"

namespace fw::lower {
namespace {

class StorageBinder final : public ir::Rewriter {
public:
    StorageBinder(const ir::Function& source, ir::Builder& out, std::span<const DType> storage)
        : Rewriter(source, out), storage_(storage) {}

private:
    void visit(ir::Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op != ir::Op::input && inst.op != ir::Op::output) return Rewriter::visit(value);
        const DType stored = storage_[inst.ref];
        if (inst.op == ir::Op::output) {
            return out_.output(inst.ref, inst.imm, to_storage(out_, mapped(inst.args[0]), stored));
        }
        const DType declared = source_.parameters[inst.ref].type;
        const ir::Value element =
            from_storage(out_, out_.input(inst.ref, inst.imm, ir::carrier(stored)), stored);
        bind(value, stored == declared ? element : narrow(out_, element, declared));
    }

    std::span<const DType> storage_;
};

}  // namespace

ir::Function bind_storage(const ir::Function& function, std::span<const DType> storage) {
    const IeeeMode mode;
    ir::Function bound = ir::rewritten<StorageBinder>(function, storage);
    for (std::size_t i = 0; i < storage.size(); ++i) bound.parameters[i].type = storage[i];
    ir::remove_dead_code(bound);
    return bound;
}

}  // namespace fw::lower
