#include "codegen/llvm/team.h"

#include <cstddef>

namespace fw::codegen::llvm {
namespace {

Reg exchange(Writer& out, const Reg& value, int distance) {
    const Reg own = out.as_stored(out.spread(value));
    const auto partner = [&](int lane) { return lane ^ distance; };
    return out.from_stored(
        out.shuffle(out.type_of(own), own.name, "poison", out.layout.lanes, partner), value.type,
        true);
}

/// An i32 with a bit for each lane.
std::string ballot(Writer& out, const Reg& votes) {
    const int lanes = out.layout.lanes;
    const std::string bits =
        out.value("bitcast <{0} x i1> {1} to i{0}", lanes, out.as_i1(out.spread(votes)));
    return out.value("zext i{} {} to i32", lanes, bits);
}

/// For each ballot, a byte for each lane that is set in it, and then zeros.
ir::Local lanes_by_ballot(int lanes) {
    ir::Local table{ir::Type::uint64, 1U << lanes};
    for (std::uint32_t bits = 0; bits < table.length; ++bits) {
        std::uint64_t& chosen = table.table.emplace_back();
        for (int lane = lanes; lane-- > 0;) {
            if ((bits >> lane & 1) != 0) chosen = chosen << 8 | lane;
        }
    }
    return table;
}

Reg compress(Writer& out, const Reg& words, const Reg& keeps) {
    const int lanes = out.layout.lanes;
    const std::string vector = out.type_of(words);
    if (out.isa == Isa::avx512) {
        return {out.call(vector, "llvm.x86.avx512.mask.compress." + out.suffix(words),
                         {{vector, words.name},
                          {vector, words.name},
                          {out.widened("i1", true), out.as_i1(out.spread(keeps))}}),
                words.type, true};
    }
    const std::string row = out.value("getelementptr i64, ptr {}, i32 {}",
                                      out.global_table(lanes_by_ballot(lanes)), ballot(out, keeps));
    const std::string bytes = out.widened("i8", true);
    const std::string sources =
        out.value("zext {} {} to {}", bytes, out.value("load {}, ptr {}", bytes, row), vector);
    // LLVM makes one permutation of these, where there is such an instruction.
    std::string packed = "poison";
    for (int lane = 0; lane < lanes; ++lane) {
        const std::string source = out.value("extractelement {} {}, i32 {}", vector, sources, lane);
        packed = out.value("insertelement {} {}, i32 {}, i32 {}", vector, packed,
                           out.value("extractelement {}, i32 {}", out.typed(words), source), lane);
    }
    return {packed, words.type, true};
}

Reg await_earlier(Writer& out) {
    const std::string callee = out.meter_function(offsetof(Meter, await_earlier));
    const std::string others = out.value("call i32 {}(ptr %meter)", callee);
    out.stop_if(out.value("icmp slt i32 {}, 0", others), abandoned);
    return {others, ir::Type::int32};
}

}  // namespace

Reg write_team_operation(Writer& out, const ir::Inst& inst, std::span<const Reg> args) {
    switch (inst.op) {
        case ir::Op::exchange: return exchange(out, args[0], static_cast<int>(inst.imm));
        case ir::Op::compress: return compress(out, out.spread(args[0]), args[1]);
        case ir::Op::ballot_count:
            return {out.call("i32", "llvm.ctpop.i32", {{"i32", ballot(out, args[0])}}), inst.type};
        case ir::Op::await_earlier: return await_earlier(out);
        // The lanes are in step already.
        default: return {};
    }
}

}  // namespace fw::codegen::llvm
