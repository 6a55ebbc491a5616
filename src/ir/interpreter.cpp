#include "ir/interpreter.h"

#include "ir/evaluate.h"

namespace fw::ir {

Interpreter::Interpreter(const Function& function) : function_(function), values_(function) {
    for (std::size_t i = 0; i < function.insts.size(); ++i) {
        values_[static_cast<Value>(i)] = function.insts[i].imm;
    }
    for (const Local& local : function.locals) {
        locals_.push_back(local.table);
        locals_.back().resize(local.length);
    }
    function.walk(function.body, [&](Value value, const Inst& inst) {
        if (inst.op == Op::input) inputs_.push_back(value);
        if (inst.op == Op::output) outputs_.push_back(value);
    });
}

std::uint32_t Interpreter::run(Reader read, Writer write) {
    for (const Value input : inputs_) values_[input] = read(function_[input]);
    if (execute(function_.body, nullptr) == Flow::fault) return status_;
    for (const Value output : outputs_) {
        write(function_[output], values_[function_[output].args[0]]);
    }
    return 0;
}

Interpreter::Flow Interpreter::execute(const Block& block, const Inst* loop) {
    for (const Value value : block.insts) {
        const Inst& inst = function_[value];
        const auto arg = [&](std::size_t i) {
            return i < inst.args.size() ? values_[inst.args[i]] : 0;
        };
        switch (inst.op) {
            case Op::hidden_zero:
            case Op::input:
            case Op::output: break;
            case Op::load: values_[value] = locals_[inst.ref].at(arg(0)); break;
            case Op::store: locals_[inst.ref].at(arg(0)) = arg(1); break;
            case Op::check:
                if (arg(0) != 0) break;
                status_ = inst.ref + 1;
                return Flow::fault;
            case Op::branch: {
                const Block& arm = inst.blocks[arg(0) != 0 ? 0 : 1];
                if (execute(arm, nullptr) == Flow::fault) return Flow::fault;
                assign(inst.results, arm.yields.data());
                break;
            }
            case Op::loop:
                if (execute_loop(inst) == Flow::fault) return Flow::fault;
                break;
            case Op::exit_if:
                if (arg(0) == 0) break;
                assign(loop->results, inst.args.data() + 1);
                return Flow::exit;
            default:
                values_[value] = evaluate(inst.op, inst.type, function_[inst.args.back()].type,
                                          {arg(0), arg(1), arg(2)});
        }
    }
    return Flow::next;
}

Interpreter::Flow Interpreter::execute_loop(const Inst& loop) {
    const Block& body = loop.blocks[0];
    assign(body.carried, loop.args.data());
    for (;;) {
        if (const Flow flow = execute(body, &loop); flow != Flow::next) return flow;
        assign(body.carried, body.yields.data());
    }
}

/// All at once, since a loop's variables may swap.
void Interpreter::assign(const Values& targets, const Value* sources) {
    in_transit_.resize(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i) in_transit_[i] = values_[sources[i]];
    for (std::size_t i = 0; i < targets.size(); ++i) values_[targets[i]] = in_transit_[i];
}

}  // namespace fw::ir
