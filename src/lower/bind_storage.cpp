#include <fmt/format.h>

#include "ir/passes.h"
#include "ir/random.h"
#include "ir/rewriter.h"
#include "ir/storage.h"
#include "ir/term.h"
#include "lower/lower.h"
#include "support/fp_mode.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Value;

/// Whether an integer is among those of another type.
Value is_within(ir::Term x, DType own, DType other) {
    const auto limit = [&](auto bits) {
        return x.with(x.builder->constant(Scalar::of(bits))).to(x.type());
    };
    ir::Term holds = x.with(x.builder->boolean(true));
    if (lowest_of(own) < lowest_of(other)) holds = holds & (x >= limit(lowest_of(other)));
    if (highest_of(own) > highest_of(other)) holds = holds & (x <= limit(highest_of(other)));
    return holds.value;
}

class StorageBinder final : public ir::Rewriter {
public:
    StorageBinder(const ir::Function& source, ir::Builder& out, std::span<const Binding> bindings)
        : Rewriter(source, out), bindings_(bindings), as_stored_(source) {}

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::guard) {
            out_.check(mapped(inst.args[1]), source_.faults[inst.ref]);
            return bind(value, mapped(inst.args[0]));
        }
        if (inst.op == Op::retain) return bind(value, mapped(inst.args[1]));
        if (inst.op == Op::sloped) return bind(value, mapped(inst.args[0]));
        if (inst.op == Op::philox) return bind(value, drawn(mapped(inst.args)));
        if (!names_parameter(inst.op)) return Rewriter::visit(value);
        const Binding& binding = bindings_[inst.ref];
        ir::Values args = mapped(inst.args);
        if (is_indexed_access(inst.op) && !binding.has_long_offsets) args[0] = shortened(args[0]);
        if (inst.op == Op::compare_swap || inst.op == Op::prefault)
            return bind(value, out_.access(inst.op, inst.ref, inst.type, args));
        if (inst.op != Op::input && inst.op != Op::read) args.back() = to_be_stored(inst);
        if (inst.op == Op::output) return out_.output(inst.ref, inst.imm, args[0]);
        if (binding.value) return bind(value, out_.number(inst.type, *binding.value));

        const ir::Type carrier = ir::carrier(binding.storage);
        as_stored_[value] = inst.op == Op::input ? out_.input(inst.ref, inst.imm, carrier)
                                                 : out_.access(inst.op, inst.ref, carrier, args);
        if (inst.op != Op::write) bind(value, loaded(inst, as_stored_[value]));
    }

    /// The builder shares the rounds among the words of a block.
    Value drawn(const ir::Values& args) {
        const auto arg = [&](std::size_t i) { return ir::Term{&out_, args[i]}; };
        return ir::philox({arg(0), arg(1), arg(2), arg(3)}, {arg(4), arg(5)})
            .at(out_.known(args[6])->bits)
            .value;
    }

    Value loaded(const ir::Inst& inst, Value bits) {
        const ir::Parameter& parameter = source_.parameters[inst.ref];
        const DType stored = bindings_[inst.ref].storage;
        const Value element = from_storage(out_, bits, stored);
        if (stored == parameter.type) return element;
        if (parameter.is_input() && !is_atomic(inst.op) &&
            is_checked_on_load(parameter.type, stored)) {
            out_.check(is_within({&out_, element}, stored, parameter.type),
                       fmt::format("'{}' is {}, which cannot hold a value in its array of {}",
                                   parameter.name, name_of(parameter.type), name_of(stored)));
        }
        return narrow(out_, element, parameter.type);
    }

    Value to_be_stored(const ir::Inst& inst) {
        const ir::Parameter& parameter = source_.parameters[inst.ref];
        const DType stored = bindings_[inst.ref].storage;
        const Value value = mapped(inst.args.back());
        // A negative step may be added to an unsigned count.
        if (inst.op != Op::atomic_add && is_checked_on_store(parameter.type, stored)) {
            out_.check(is_within({&out_, value}, parameter.type, stored),
                       fmt::format("the array for '{}' is {}, which cannot hold a value that is "
                                   "stored in it; use a wider one, or cast",
                                   parameter.name, name_of(stored)));
        }
        const Value bits = to_storage(out_, value, stored);
        const ir::Inst& source = source_[inst.args.back()];
        if (source.op != Op::retain || stored == parameter.type) return bits;
        return out_.select(mapped(source.args[0]), bits, as_stored_[source.args[2]]);
    }

    /// An offset is a short sum of products, and wrapping on the way to it does no harm.
    Value shortened(Value offset) {
        const ir::Inst inst = out_[offset];
        if (inst.type == ir::Type::int32 || (inst.op != Op::add && inst.op != Op::mul))
            return out_.convert(offset, ir::Type::int32);
        return out_.apply(inst.op, {shortened(inst.args[0]), shortened(inst.args[1])});
    }

    std::span<const Binding> bindings_;
    /// What each input and read gave, before any conversion.
    ir::ValueMap<Value> as_stored_;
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
