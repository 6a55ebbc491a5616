#include "accuracy/wide_interpreter.h"
#include "support/fail.h"
#include "support/interrupt.h"

namespace fw::accuracy {

using ir::Op;

WideInterpreter::WideInterpreter(const ir::Function& function, Tracer* tracer)
    : function_(function), tracer_(tracer), values_(function) {
    for (std::size_t i = 0; i < function.insts.size(); ++i) {
        const ir::Inst& inst = function.insts[i];
        if (inst.op == Op::constant)
            values_[static_cast<ir::Value>(i)] = Number::of({inst.type, inst.imm});
    }
    for (const ir::Local& local : function.locals) {
        std::vector<Number>& elements = locals_.emplace_back();
        for (const std::uint64_t bits : local.table)
            elements.push_back(Number::of({local.type, bits}));
        elements.resize(local.length);
    }
}

void WideInterpreter::run(Outside outside) {
    trips_ = 0;
    execute(function_.body, nullptr, outside);
}

bool WideInterpreter::execute(const ir::Block& block, const ir::Inst* loop, Outside outside) {
    constexpr int cost_of_interpreting = 64;
    WorkMeter::own().count(cost_of_interpreting * (std::ssize(block.insts) + 1));
    for (const ir::Value value : block.insts) {
        const ir::Inst& inst = function_[value];
        if (inst.op == Op::loop) {
            repeat(inst, outside);
        } else if (inst.op == Op::branch) {
            const ir::Block& arm = inst.blocks[values_[inst.args[0]].bits != 0 ? 0 : 1];
            execute(arm, nullptr, outside);
            assign(inst.results, arm.yields.data());
        } else if (inst.op != Op::exit_if) {
            values_[value] = evaluate(inst, outside);
        } else if (values_[inst.args[0]].bits != 0) {
            assign(loop->results, inst.args.data() + 1);
            return true;
        }
    }
    return false;
}

void WideInterpreter::repeat(const ir::Inst& loop, Outside outside) {
    constexpr std::int64_t most_trips = 1 << 25;
    const ir::Block& body = loop.blocks[0];
    for (assign(body.carried, loop.args.data()); !execute(body, &loop, outside);
         assign(body.carried, body.yields.data())) {
        if (++trips_ < most_trips) continue;
        fail(ErrorKind::run,
             "in a wider type, an element is still looping after {} trips, as when a loop waits "
             "for a sum to stop changing; compare with a device instead (--against)",
             most_trips);
    }
}

Number WideInterpreter::evaluate(const ir::Inst& inst, Outside outside) {
    std::array<Number, 3> held;
    for (std::size_t i = 0; i < inst.args.size(); ++i) held[i] = values_[inst.args[i]];
    const std::span<const Number> args(held.data(), inst.args.size());
    if (names_parameter(inst.op)) return outside(inst, args);
    if (inst.op == Op::load || inst.op == Op::store) {
        // The device passed every check, so an index that strays here is a difference to report.
        std::vector<Number>& elements = locals_[inst.ref];
        if (args[0].bits >= elements.size()) return {};
        return inst.op == Op::load ? elements[args[0].bits] : elements[args[0].bits] = args[1];
    }
    if (!is_pure(inst.op)) return {};
    Number result = compute(function_, inst, args);
    if (tracer_ != nullptr) tracer_->trace(function_, inst, args, result);
    return result;
}

void WideInterpreter::assign(const ir::Values& targets, const ir::Value* sources) {
    in_transit_.clear();
    for (std::size_t i = 0; i < targets.size(); ++i) in_transit_.push_back(values_[sources[i]]);
    for (std::size_t i = 0; i < targets.size(); ++i) values_[targets[i]] = in_transit_[i];
}

}  // namespace fw::accuracy
