// The part of IndexedArrays that changes elements in place, one lane at a time.
#include <algorithm>

#include "codegen/llvm/indexed.h"
#include "codegen/llvm/permute.h"

namespace fw::codegen::llvm {

using ir::Op;

void IndexedArrays::tally(const ir::Inst& inst, const Mask& mask, RegOf reg) {
    if (!tallies_.empty() && tallies_[0].inst->ref != inst.ref) flush_tallies();
    tally_mask_ = mask;
    // The components of a vector share all of their offset but a constant.
    Tally tally{&inst, inst.args[0]};
    if (const ir::Inst& sum = function_[tally.base];
        sum.op == Op::add && function_[sum.args[1]].op == Op::constant)
        tally = {&inst, sum.args[0], Scalar{sum.type, function_[sum.args[1]].imm}.as_signed()};
    const auto same = std::ranges::find(tallies_, tally.base, &Tally::base);
    tally.bases = same != tallies_.end() ? same->bases : out_.spill(reg(tally.base));
    tally.amounts = out_.spread(reg(inst.args[1]));
    tallies_.push_back(tally);
}

bool IndexedArrays::tallies_add_to_neighbours() const {
    std::int64_t next = tallies_[0].shift;
    return tallies_.size() > 1 && tallies_.size() <= 4 &&
           std::ranges::all_of(tallies_, [&](const Tally& tally) {
               return tally.inst->op == Op::atomic_add && tally.base == tallies_[0].base &&
                      tally.shift == next++;
           });
}

Reg IndexedArrays::offset_of(const Tally& tally, const std::string& lane) {
    const Reg base = out_.get_lane(tally.bases, lane);
    return operation(out_, Op::add, base.type, {base, {std::to_string(tally.shift), base.type}});
}

/// A lane's amounts are put side by side first, so that it makes one addition.
void IndexedArrays::add_to_neighbours() {
    const ir::Inst& inst = *tallies_[0].inst;
    const std::string element = Writer::stored_type(inst.type);
    const int width = static_cast<int>(tallies_.size());
    const int length = std::min(out_.layout.lanes, vector_bytes(out_.isa) / size_of(inst.type));
    std::vector<std::string> components;
    for (const Tally& tally : tallies_) components.push_back(tally.amounts.name);
    const std::string all =
        out_.stack(fmt::format("[{} x {}]", out_.layout.lanes * width, element));
    int first = 0;
    for (const std::string& piece : interleave(out_, element, components, length)) {
        out_.statement("store {} {}, ptr {}, align 1", vector_type(element, length), piece,
                       out_.value("getelementptr {}, ptr {}, i64 {}", element, all, first));
        first += length;
    }
    const std::string vector = vector_type(element, width);
    const auto read = [&](const std::string& at) {
        return out_.value("load {}, ptr {}, align 1", vector, at);
    };
    for_each_active_lane(tally_mask_, [&](const std::string& lane) {
        const std::string amounts =
            read(out_.value("getelementptr [{} x {}], ptr {}, i64 {}", width, element, all, lane));
        const std::string at = pointer(inst, offset_of(tallies_[0], lane));
        const std::string sums = out_.value("{} {} {}, {}", is_float(inst.type) ? "fadd" : "add",
                                            vector, read(at), amounts);
        out_.statement("store {} {}, ptr {}, align 1", vector, sums, at);
    });
}

void IndexedArrays::flush_tallies() {
    if (tallies_.empty()) return;
    const auto all_lanes = [&](bool is_private) {
        if (is_private && tallies_add_to_neighbours()) return add_to_neighbours();
        std::vector<Reg> amounts;
        for (const Tally& tally : tallies_) amounts.push_back(out_.spill(tally.amounts));
        for_each_active_lane(tally_mask_, [&](const std::string& lane) {
            for (std::size_t i = 0; i < tallies_.size(); ++i) {
                update_one(*tallies_[i].inst,
                           {offset_of(tallies_[i], lane), out_.get_lane(amounts[i], lane)},
                           is_private);
            }
        });
    };
    out_.branch(
        arrays_.at(tallies_[0].inst->ref).is_private, [&] { all_lanes(true); },
        [&] { all_lanes(false); });
    tallies_.clear();
}

Reg IndexedArrays::update(const ir::Inst& inst, const Mask& mask, RegOf reg) {
    std::vector<Reg> spilled;
    for (const ir::Value arg : inst.args) spilled.push_back(out_.spill(reg(arg)));
    const Reg replaced = out_.spill(Writer::constant({inst.type, 0}));
    const auto all_lanes = [&](bool is_private) {
        for_each_active_lane(mask, [&](const std::string& lane) {
            std::vector<Reg> args;
            for (const Reg& arg : spilled) args.push_back(out_.get_lane(arg, lane));
            out_.set_lane(replaced, lane, update_one(inst, args, is_private));
        });
    };
    if (inst.op == Op::compare_swap) {
        all_lanes(false);
    } else {
        out_.branch(
            arrays_.at(inst.ref).is_private, [&] { all_lanes(true); }, [&] { all_lanes(false); });
    }
    // Spare lanes must go on repeating the last element.
    const auto repeat_last = [&] {
        const Reg last = out_.get_lane(replaced, out_.value("sub i64 {}, 1", chunk_.count));
        out_.repeat(out_.value("sub i64 {}, {}", out_.layout.lanes, chunk_.count), 1,
                    [&](const std::string& spare) {
                        out_.set_lane(replaced, out_.value("add i64 {}, {}", chunk_.count, spare),
                                      last);
                    });
    };
    out_.when(chunk_.is_part, repeat_last, true);
    return out_.unspill(replaced);
}

Reg IndexedArrays::update_one(const ir::Inst& inst, const std::vector<Reg>& args, bool is_private) {
    const std::string at = pointer(inst, args[0]);
    const std::string type = Writer::stored_type(inst.type);
    if (inst.op == Op::compare_swap) {
        const std::string outcome = out_.value("cmpxchg ptr {}, {}, {} monotonic monotonic", at,
                                               out_.typed(args[1]), out_.typed(args[2]));
        return {out_.value("extractvalue {{{}, i1}} {}, 0", type, outcome), inst.type};
    }
    const Op op = combining(inst.op);
    if (is_private) {
        Reg old{out_.value("load {}, ptr {}", type, at), inst.type};
        out_.statement("store {}, ptr {}",
                       out_.typed(operation(out_, op, inst.type, {old, args[1]})), at);
        return old;
    }
    const char* sign = op == Op::add || is_signed_integer(inst.type) ? "" : "u";
    return {out_.value("atomicrmw {}{} ptr {}, {} monotonic", is_float(inst.type) ? "f" : sign,
                       info(op).name, at, out_.typed(args[1])),
            inst.type};
}

}  // namespace fw::codegen::llvm
