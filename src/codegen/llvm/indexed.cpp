#include "codegen/llvm/indexed.h"
#include <algorithm>
#include <cstddef>
#include <utility>

namespace fw::codegen::llvm {
namespace {

using ir::Op;
using ir::Type;

constexpr int deepest_ramp = 24;

std::string any_inactive(Writer& out, const Reg& mask) {
    return out.any(operation(out, Op::bit_not, Type::boolean, {mask}));
}

/// What it multiplies the step of that operand by, or 0 if its outcome is no ramp.
std::int64_t factor_of_step(const ir::Function& function, const ir::Inst& inst, std::size_t which) {
    if (inst.op == Op::add || inst.op == Op::bitcast || inst.op == Op::convert) return 1;
    if (inst.op == Op::sub) return which == 0 ? 1 : -1;
    if (inst.op != Op::mul || function[inst.args[1]].op != Op::constant) return 0;
    const std::int64_t factor = Scalar{inst.type, function[inst.args[1]].imm}.as_signed();
    return factor >= -longest_step && factor <= longest_step ? factor : 0;
}

}  // namespace

IndexedArrays::IndexedArrays(Writer& out, const ir::Function& function)
    : out_(out), function_(function) {
    for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
        if (!function.parameters[i].is_indexed) continue;
        arrays_[i] = {
            out.value("inttoptr i64 {} to ptr", cursor_field(out, i, offsetof(Cursor, at))),
            out.value("icmp ne i64 {}, 0", cursor_field(out, i, offsetof(Cursor, is_private)))};
    }
}

void IndexedArrays::start(const Chunk& chunk) {
    chunk_ = chunk;
    for (auto& entry : arrays_) entry.second.furthest = out_.variable(Type::uint64, false);
}

void IndexedArrays::finish() {
    flush_tallies();
    for (const auto& [i, array] : arrays_) {
        if (array.step == 0) continue;
        out_.prefetch_beyond(
            out_.value("inttoptr {} to ptr", out_.typed(out_.get(array.furthest))),
            out_.layout.lanes * array.step * size_of(function_.parameters[i].type));
    }
}

/// Of a stencil's reads, only the furthest meets new memory. A reduction's all do.
void IndexedArrays::look_ahead(const ir::Inst& read, const Reg& first, int step) {
    const ir::Parameter& parameter = function_.parameters[read.ref];
    if (parameter.whole_axes == 0)
        return out_.prefetch_beyond(pointer(read, first),
                                    out_.layout.lanes * step * size_of(parameter.type));
    Array& array = arrays_.at(read.ref);
    const Reg address{out_.value("ptrtoint ptr {} to i64", pointer(read, first)), Type::uint64};
    out_.set(array.furthest,
             operation(out_, Op::max, Type::uint64, {out_.get(array.furthest), address}));
    array.step = step;
}

Reg IndexedArrays::access(const ir::Inst& inst, const Mask& mask, RegOf reg) {
    if (has_value(inst.op))
        return inst.op == Op::read ? read(inst, mask, reg) : update(inst, mask, reg);
    inst.op == Op::write ? write(inst, mask, reg) : prefault(inst, reg(inst.args[0]));
    return {};
}

void IndexedArrays::prefault(const ir::Inst& inst, const Reg& offsets) {
    const Reg first{out_.value("extractelement {}, i32 0", out_.typed(out_.spread(offsets))),
                    offsets.type};
    out_.statement("call void {}(ptr %meter, i64 {})",
                   out_.meter_function(offsetof(Meter, prefault)),
                   out_.value("ptrtoint ptr {} to i64", pointer(inst, first)));
}

/// `is_capped` says that the caller will make sure that the last lane has not wrapped.
std::optional<IndexedArrays::Ramp> IndexedArrays::ramp_of(ir::Value value, RegOf reg, int depth,
                                                          bool is_capped) {
    if (const auto input = ramps_.find(value); input != ramps_.end()) {
        return Ramp{input->second, out_.value("xor i1 {}, true", chunk_.is_part)};
    }
    const ir::Inst& inst = function_[value];
    const auto is_varying = [&](ir::Value arg) { return reg(arg).varying; };
    if (!is_pure(inst.op) || !is_integer(inst.type) || depth == deepest_ramp ||
        std::ranges::count_if(inst.args, is_varying) != 1)
        return std::nullopt;
    const std::size_t which = is_varying(inst.args[0]) ? 0 : 1;
    const bool clamps = (inst.op == Op::min || inst.op == Op::max) && inst.type == Type::int32;
    const bool widens = inst.op == Op::convert && size_of(inst.type) == 8;
    const std::int64_t factor = clamps ? 1 : factor_of_step(function_, inst, which);
    if (factor == 0 || (widens && reg(inst.args[0]).type != Type::int32)) return std::nullopt;
    std::optional<Ramp> ramp = ramp_of(inst.args[which], reg, depth + 1, inst.op == Op::min);
    if (!ramp || ((clamps || widens) && ramp->step != 1) ||
        std::abs(factor * ramp->step) > longest_step)
        return std::nullopt;
    ramp->step *= static_cast<int>(factor);

    std::vector<Reg> args;
    for (const ir::Value arg : inst.args) args.push_back(is_varying(arg) ? ramp->first : reg(arg));
    if (inst.op == Op::min) require_at_most(*ramp, args[1 - which]);
    if (widens || (inst.op == Op::max && !is_capped))
        require_at_most(*ramp, Writer::constant(Scalar::of(INT32_MAX)));
    if (inst.op == Op::max)
        ramp->holds =
            out_.value("and i1 {}, {}", ramp->holds,
                       operation(out_, Op::le, Type::boolean, {args[1 - which], ramp->first}).name);
    if (!clamps) ramp->first = operation(out_, inst.op, inst.type, std::move(args));
    return ramp;
}

void IndexedArrays::require_at_most(Ramp& ramp, const Reg& highest) {
    const auto wide = [&](const Reg& x) { return out_.value("sext {} to i64", out_.typed(x)); };
    const std::string highest_first =
        out_.value("sub i64 {}, {}", wide(highest), out_.layout.lanes - 1);
    ramp.holds = out_.value("and i1 {}, {}", ramp.holds,
                            out_.value("icmp sle i64 {}, {}", wide(ramp.first), highest_first));
}

IndexedArrays::Slope IndexedArrays::slope_of(ir::Value ramp, RegOf reg) {
    if (const auto input = ramps_.find(ramp); input != ramps_.end())
        return {input->second, Writer::constant(Scalar::of(0)), last_lane()};
    const ir::Inst& inst = function_[ramp];
    const std::size_t which = reg(inst.args[0]).varying ? 0 : 1;
    Slope slope = slope_of(inst.args[which], reg);
    std::vector<Reg> args;
    for (const ir::Value arg : inst.args) args.push_back(reg(arg).varying ? slope.start : reg(arg));
    const Reg before = std::exchange(slope.start, operation(out_, inst.op, inst.type, args));
    if (inst.op != Op::min && inst.op != Op::max && size_of(inst.type) <= size_of(before.type))
        return slope;

    const auto wide = [&](Op op, const Reg& a, const Reg& b) {
        const auto widened = [&](const Reg& x) {
            return x.type == Type::int64 ? x : operation(out_, Op::convert, Type::int64, {x});
        };
        return operation(out_, op, Type::int64, {widened(a), widened(b)});
    };
    const auto lanes_past_low = [&](const Reg& count) {
        const Reg lane =
            wide(Op::add, slope.low, wide(Op::max, count, Writer::constant(Scalar::of(0))));
        return operation(out_, Op::convert, Type::int32, {wide(Op::min, lane, slope.high)});
    };
    const Reg wraps = wide(Op::lt, Writer::constant(Scalar::of(INT32_MAX)),
                           wide(Op::add, before, wide(Op::sub, slope.high, slope.low)));
    slope.wraps =
        slope.wraps ? operation(out_, Op::bit_or, Type::boolean, {*slope.wraps, wraps}) : wraps;
    if (inst.op == Op::max) slope.low = lanes_past_low(wide(Op::sub, args[1 - which], before));
    if (inst.op == Op::min) slope.high = lanes_past_low(wide(Op::sub, args[1 - which], before));
    return slope;
}

Reg IndexedArrays::last_lane() {
    return {out_.value("trunc i64 {} to i32", out_.value("sub i64 {}, 1", chunk_.count)),
            Type::int32};
}

/// Every lane's value of what is usually a ramp. Computed where it is needed, it costs the usual
/// path nothing.
Reg IndexedArrays::recompute(ir::Value ramp, RegOf reg) {
    const ir::Inst& inst = function_[ramp];
    if (const auto input = ramps_.find(ramp); input != ramps_.end()) {
        const Reg lane = operation(out_, Op::min, Type::int32, {out_.lane_numbers(), last_lane()});
        return operation(
            out_, Op::add, inst.type,
            {input->second,
             inst.type == lane.type ? lane : operation(out_, Op::convert, inst.type, {lane})});
    }
    std::vector<Reg> args;
    for (const ir::Value arg : inst.args)
        args.push_back(reg(arg).varying ? recompute(arg, reg) : reg(arg));
    return operation(out_, inst.op, inst.type, std::move(args));
}

void IndexedArrays::as_ramp_or(const std::optional<Ramp>& ramp, const Mask& mask,
                               FunctionRef<void(const Reg&)> whole, FunctionRef<void()> otherwise) {
    if (!ramp) return otherwise();
    std::string fails = out_.value("xor i1 {}, true", ramp->holds);
    if (mask) fails = out_.value("or i1 {}, {}", fails, any_inactive(out_, *mask));
    out_.branch(fails, otherwise, [&] { whole(ramp->first); }, true);
}

/// Spare lanes are left out.
void IndexedArrays::for_each_active_lane(const Mask& mask,
                                         FunctionRef<void(const std::string&)> visit) {
    const auto all = [&] { out_.repeat(chunk_.count, 1, visit); };
    if (!mask) return all();
    // A mask is often full, and counting is then far quicker than finding each bit.
    out_.branch(
        any_inactive(out_, *mask), [&] { out_.for_each_lane(*mask, chunk_.count, visit); }, all);
}

std::string IndexedArrays::pointer(const ir::Inst& inst, const Reg& offset) {
    return out_.value("getelementptr {}, ptr {}, {}",
                      Writer::stored_type(function_.parameters[inst.ref].type),
                      arrays_.at(inst.ref).origin, out_.typed(offset));
}

Reg IndexedArrays::load(const ir::Inst& inst, const Reg& offset, bool varying) {
    const DType storage = function_.parameters[inst.ref].type;
    const std::string bits =
        out_.value("load {}, ptr {}, align 1", out_.widened(Writer::stored_type(storage), varying),
                   pointer(inst, offset));
    return out_.to_carrier(bits, storage, varying);
}

Reg IndexedArrays::load_ramp(const ir::Inst& read, const Reg& first, int step) {
    const DType type = function_.parameters[read.ref].type;
    const Chunk whole{chunk_.first, std::to_string(out_.layout.lanes), "false"};
    const Records records{.type = type,
                          .pointer = pointer(read, first),
                          .stride = std::to_string(step * size_of(type)),
                          .step = step,
                          .offsets = {0},
                          .is_prefetched = false};
    return out_.to_carrier(InterleavedAccess(out_, whole, records).load()[0], type, true);
}

bool IndexedArrays::rises_by_one(ir::Value ramp, RegOf reg) const {
    if (ramps_.contains(ramp)) return true;
    const ir::Inst& inst = function_[ramp];
    const std::size_t which = reg(inst.args[0]).varying ? 0 : 1;
    return (inst.op == Op::min || inst.op == Op::max ||
            factor_of_step(function_, inst, which) == 1) &&
           rises_by_one(inst.args[which], reg);
}

Reg IndexedArrays::read(const ir::Inst& inst, const Mask& mask, RegOf reg) {
    const Reg offsets = reg(inst.args[0]);
    if (!offsets.varying) return load(inst, offsets, false);
    // Some lane has passed the check, so the array has an element at 0 for the others to read.
    const auto safe = [&](const Reg& all) {
        return mask ? out_.select(*mask, all, Writer::constant({all.type, 0})) : all;
    };
    const std::optional<Ramp> ramp = ramp_of(inst.args[0], reg);
    if (!ramp) return gather(inst, safe(offsets));

    const Reg result = out_.variable(inst.type, true);
    // Without a fast instruction, a loop is as quick as a gather and far less code.
    const auto lane_by_lane = [&] {
        const Reg each = out_.spill(safe(recompute(inst.args[0], reg)));
        const Reg values = out_.spill(out_.get(result));
        out_.repeat(std::to_string(out_.layout.lanes), 1, [&](const std::string& lane) {
            out_.set_lane(values, lane, load(inst, out_.get_lane(each, lane), false));
        });
        out_.set(result, out_.unspill(values));
    };
    const auto at_an_edge = [&] {
        if (!rises_by_one(inst.args[0], reg) ||
            !out_.has_masked_loads(function_.parameters[inst.ref].type))
            return lane_by_lane();
        const Slope slope = slope_of(inst.args[0], reg);
        const auto masked = [&] { out_.set(result, read_slope(inst, mask, slope)); };
        slope.wraps ? out_.branch(slope.wraps->name, lane_by_lane, masked, true) : masked();
    };
    const auto whole = [&](const Reg& first) {
        look_ahead(inst, first, ramp->step);
        out_.set(result, load_ramp(inst, first, ramp->step));
    };
    as_ramp_or(ramp, mask, whole, at_an_edge);
    return out_.get(result);
}

Reg IndexedArrays::read_slope(const ir::Inst& inst, const Mask& mask, const Slope& slope) {
    const auto active = [&](const Reg& lanes) {
        return mask ? operation(out_, Op::bit_and, Type::boolean, {*mask, lanes}) : lanes;
    };
    const auto below = [&](const Reg& a, const Reg& b) {
        return operation(out_, Op::lt, Type::boolean, {a, b});
    };
    const auto past_low = [&](const Reg& lane) {
        return operation(out_, Op::sub, Type::int32, {lane, slope.low});
    };
    const Type type = slope.start.type;
    const auto offset_at = [&](const Reg& lane) {
        const Reg steps = past_low(lane);
        return operation(
            out_, Op::add, type,
            {slope.start,
             type == steps.type ? steps : operation(out_, Op::convert, type, {steps})});
    };
    const auto level_at = [&](const Reg& lane, const Reg& is_level) {
        const Reg offset = offset_at(lane);
        return load(
            inst,
            mask ? out_.select({out_.any(active(is_level))}, offset, Writer::constant({type, 0}))
                 : offset,
            false);
    };
    const Reg zero = Writer::constant(Scalar::of(0));
    const Reg lanes = out_.lane_numbers();
    Reg level = level_at(slope.high, below(slope.high, lanes));
    if (slope.low.name != zero.name)
        level = out_.select(below(lanes, slope.low), level_at(slope.low, below(lanes, slope.low)),
                            level);
    // One unsigned comparison tests both ends. AVX-512 has too few registers for more masks.
    const auto as_unsigned = [&](const Reg& x) {
        return operation(out_, Op::bitcast, Type::uint32, {x});
    };
    const Reg rises =
        active(operation(out_, Op::le, Type::boolean,
                         {as_unsigned(past_low(lanes)), as_unsigned(past_low(slope.high))}));
    return out_.select(
        rises, load_masked(inst, "load", "p0", {"ptr", pointer(inst, offset_at(zero))}, rises),
        level);
}

Reg IndexedArrays::load_masked(const ir::Inst& inst, std::string_view how, std::string_view suffix,
                               const std::pair<std::string, std::string>& from, const Reg& mask) {
    const DType storage = function_.parameters[inst.ref].type;
    const std::string vector = out_.widened(Writer::stored_type(storage), true);
    const std::string bits = out_.call(
        vector, fmt::format("llvm.masked.{}.{}.{}", how, out_.suffix({{}, storage, true}), suffix),
        {from,
         {"i32", "1"},
         {out_.widened("i1", true), out_.as_i1(out_.spread(mask))},
         {vector, "zeroinitializer"}});
    return out_.to_carrier(bits, storage, true);
}

Reg IndexedArrays::gather(const ir::Inst& inst, const Reg& offsets) {
    return load_masked(inst, "gather", fmt::format("v{}p0", out_.layout.lanes),
                       {out_.widened("ptr", true), pointer(inst, offsets)},
                       Writer::constant(Scalar::of(true)));
}

void IndexedArrays::write(const ir::Inst& inst, const Mask& mask, RegOf reg) {
    const DType storage = function_.parameters[inst.ref].type;
    const auto store = [&](const Reg& offset, const Reg& value) {
        out_.statement("store {} {}, ptr {}, align 1",
                       out_.widened(Writer::stored_type(storage), value.varying),
                       out_.from_carrier(value, storage), pointer(inst, offset));
    };
    const Reg offsets = reg(inst.args[0]);
    const Reg values = reg(inst.args[1]);
    if (out_.layout.lanes == 1) return store(offsets, values);
    const auto lane_by_lane = [&] {
        const Reg each_offset = out_.spill(offsets);
        const Reg each_value = out_.spill(values);
        for_each_active_lane(mask, [&](const std::string& lane) {
            store(out_.get_lane(each_offset, lane), out_.get_lane(each_value, lane));
        });
    };
    const auto whole = [&](const Reg& first) {
        out_.prefetch_beyond(pointer(inst, first), out_.layout.lanes * size_of(storage));
        store(first, out_.spread(values));
    };
    const std::optional<Ramp> ramp = ramp_of(inst.args[0], reg);
    as_ramp_or(ramp && ramp->step == 1 ? ramp : std::nullopt, mask, whole, lane_by_lane);
}

}  // namespace fw::codegen::llvm
