#include "codegen/llvm/loop_meter.h"

#include <cstddef>

#include "ir/analysis.h"
#include "ir/loops.h"
#include "support/interrupt.h"

namespace fw::codegen::llvm {

static_assert(offsetof(Meter, left) == 0);

std::optional<CountedExit> find_counted_exit(const ir::Function& function, const ir::Inst& loop) {
    using ir::Op;
    const ir::Block& body = loop.blocks[0];
    const auto is_fixed = [&](ir::Value value) {
        return function[value].op == Op::constant ||
               std::ranges::count(free_values(function, body), value) > 0;
    };
    const auto rises_by_one = [&](std::size_t i) {
        const ir::Inst& next = function[body.yields[i]];
        return next.op == Op::add && is_signed_integer(next.type) &&
               next.args[0] == body.carried[i] && function[next.args[1]].op == Op::constant &&
               function[next.args[1]].imm == 1;
    };
    for (const ir::Value value : body.insts) {
        const ir::Inst& inst = function[value];
        if (is_pure(inst.op)) continue;
        if (inst.op != Op::exit_if) break;
        const ir::Inst& ends = function[inst.args[0]];
        if (ends.op != Op::bit_not || function[ends.args[0]].op != Op::lt) continue;
        const ir::Values& sides = function[ends.args[0]].args;
        const std::size_t i = std::ranges::find(body.carried, sides[0]) - body.carried.begin();
        if (i < body.carried.size() && rises_by_one(i) && is_fixed(sides[1]))
            return CountedExit{value, i, sides[1]};
    }
    return std::nullopt;
}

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

void LoopMeter::count_trip(ir::Value loop) {
    if (may_be_long(loop)) count(std::to_string(trip_costs_.at(loop)));
}

LoopMeter::Strip LoopMeter::start_strip(ir::Value loop, const Reg& counter, const Reg& bound) {
    const std::string start = out_.new_label();
    out_.jump(start);
    out_.start(start);
    const Reg first = out_.get(counter);
    const std::string type = out_.type_of(first);
    const auto intrinsic = [&](const char* name, const std::string& a, const std::string& b) {
        return out_.call(type, fmt::format("llvm.{}.{}", name, type), {{type, a}, {type, b}});
    };
    const std::string trips = std::to_string(WorkMeter::stretch / trip_costs_.at(loop) + 1);
    const std::string limit =
        intrinsic("smin", intrinsic("sadd.sat", first.name, trips), bound.name);
    return {start, counter, first, {limit, first.type}};
}

void LoopMeter::end_strip(const Strip& strip, const Reg& is_done) {
    const auto go_on = [&] {
        pause();
        out_.jump(strip.start);
        out_.start(out_.new_label());
    };
    out_.when(out_.value("xor i1 {}, true", is_done.name), go_on, true);
}

void LoopMeter::count_last_strip(ir::Value loop, const Strip& strip) {
    const Reg trips =
        operation(out_, ir::Op::sub, strip.first.type, {out_.get(strip.counter), strip.first});
    const std::string wide = trips.type == ir::Type::int64
                                 ? trips.name
                                 : out_.value("zext {} to i64", out_.typed(trips));
    count(out_.value("mul i64 {}, {}", wide, trip_costs_.at(loop)));
}

void LoopMeter::count(const std::string& work) {
    const std::string before = out_.get(left_).name;
    out_.set(left_, {out_.value("sub i64 {}, {}", before, work), ir::Type::int64});
    // Unsigned, so that the subtraction's own borrow is the test.
    out_.when(out_.value("icmp ult i64 {}, {}", before, work), [&] { pause(); }, true);
}

void LoopMeter::pause() {
    const std::string callee = out_.meter_function(offsetof(Meter, pause));
    // Around an ordinary call, however rare, LLVM would keep the loop's vectors on the stack.
    if (out_.isa == Isa::neon) {
        out_.statement("call aarch64_vector_pcs void {}(ptr %meter)", callee);
    } else {
        out_.statement(R"(call void {}(ptr %meter) "no_caller_saved_registers")", callee);
    }
    const Reg left = out_.get({"%meter", ir::Type::int64});
    out_.set(left_, left);
    out_.stop_if(out_.value("icmp eq i64 {}, 0", left.name), interrupted);
}

void LoopMeter::finish() {
    if (!trip_costs_.empty()) out_.set({"%meter", ir::Type::int64}, out_.get(left_));
}

}  // namespace fw::codegen::llvm
