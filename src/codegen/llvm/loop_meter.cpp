#include "codegen/llvm/loop_meter.h"

#include <cstddef>

#include "ir/loops.h"

namespace fw::codegen::llvm {

static_assert(offsetof(Meter, left) == 0);

LoopMeter::LoopMeter(Writer& out, const ir::Function& function) : out_(out) {
    survey(function, function.body);
    if (trip_costs_.empty()) return;
    left_ = out.variable(ir::Type::int64, false);
    out.set(left_, out.get({"%meter", ir::Type::int64}));
}

double LoopMeter::survey(const ir::Function& function, const ir::Block& block) {
    constexpr int few_trips = 64;
    constexpr double brief = 4096;
    double cost = 0;
    for (const ir::Value value : block.insts) {
        const ir::Inst& inst = function[value];
        cost += info(inst.op).cost;
        // Only the math library has such branches, and its loops are short.
        if (inst.flags.unlikely) continue;
        double within = 0;
        for (const ir::Block& inner : inst.blocks) within += survey(function, inner);
        if (inst.op == ir::Op::loop) {
            const std::optional<int> trips = trip_count(function, inst, few_trips);
            if (trips && *trips * within <= brief) {
                within *= *trips;
            } else {
                trip_costs_[value] = static_cast<std::int64_t>(within) + 1;
            }
        }
        cost += within;
    }
    return cost;
}

void LoopMeter::count_trip(ir::Value loop, const std::string& top) {
    const auto found = trip_costs_.find(loop);
    if (found == trip_costs_.end()) return;
    const std::string before = out_.get(left_).name;
    out_.set(left_, {out_.value("sub i64 {}, {}", before, found->second), ir::Type::int64});
    const std::string pause = out_.new_label();
    // Unsigned, so that the subtraction's own borrow is the test.
    out_.statement("br i1 {}, label %{}, label %{}, !prof !2",
                   out_.value("icmp ult i64 {}, {}", before, found->second), pause, top);
    out_.start(pause);
    const std::string callee =
        out_.value("load ptr, ptr {}",
                   out_.value("getelementptr i8, ptr %meter, i64 {}", offsetof(Meter, pause)));
    // Around an ordinary call, however rare, LLVM would keep the loop's vectors on the stack.
    if (out_.isa == Isa::neon) {
        out_.statement("call aarch64_vector_pcs void {}(ptr %meter)", callee);
    } else {
        out_.statement(R"(call void {}(ptr %meter) "no_caller_saved_registers")", callee);
    }
    const Reg left = out_.get({"%meter", ir::Type::int64});
    out_.set(left_, left);
    const auto stop = [&] {
        out_.statement("ret i32 {}", static_cast<std::int32_t>(interrupted));
        out_.start(out_.new_label());
    };
    out_.when(out_.value("icmp eq i64 {}, 0", left.name), stop, true);
}

void LoopMeter::finish() {
    if (!trip_costs_.empty()) out_.set({"%meter", ir::Type::int64}, out_.get(left_));
}

}  // namespace fw::codegen::llvm
