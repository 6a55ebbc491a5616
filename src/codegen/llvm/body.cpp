#include "codegen/llvm/body.h"

#include <algorithm>
#include <utility>

#include "codegen/llvm/team.h"
#include "ir/analysis.h"

namespace fw::codegen::llvm {
namespace {

using ir::Op;
using ir::Type;

/// A rare path that looks things up or loops would be slow in vectors anyway, and a large share of
/// the compile time. It is written once, in scalars.
bool runs_lane_by_lane(const ir::Function& function, const ir::Inst& branch) {
    if (!branch.flags.unlikely) return false;
    bool is_awkward = false;
    function.walk(branch.blocks[0], [&](ir::Value, const ir::Inst& inst) {
        is_awkward = is_awkward || inst.op == Op::load || inst.op == Op::loop;
    });
    return is_awkward;
}

/// What is written, or carried to a loop's next trip. LLVM would sink the arithmetic of every copy
/// of an unrolled body to there, and spill all that they load.
ir::ValueMap<bool> outcomes_of(const ir::Function& function) {
    ir::ValueMap<bool> is_outcome(function);
    function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
        if (inst.op == Op::write) is_outcome[inst.args[1]] = true;
        if (inst.op != Op::loop) return;
        for (const ir::Value next : inst.blocks[0].yields) is_outcome[next] = true;
    });
    return is_outcome;
}

}  // namespace

std::size_t scratch_bytes(const ir::Local& local, int lanes) {
    const std::size_t bytes = std::size_t{local.length} * lanes * size_of(local.type);
    return local.table.empty()
               ? (bytes + stream_alignment - 1) / stream_alignment * stream_alignment
               : 0;
}

BodyWriter::BodyWriter(Writer& out, const ir::Function& function, const Variant& variant,
                       const ir::ValueMap<bool>& varying)
    : arrays(out, function),
      groups(out, function, variant, varying),
      meter(out, function),
      out_(out),
      function_(function),
      varying_(varying),
      uses_(count_uses(function)),
      regs_(function),
      steps_(function),
      is_pinned_(variant.copies > 1 ? outcomes_of(function) : ir::ValueMap<bool>(function)) {
    std::size_t offset = 0;
    for (const ir::Local& local : function.locals) {
        locals_.push_back(local.table.empty()
                              ? out.value("getelementptr i8, ptr %scratch, i64 {}", offset)
                              : out.global_table(local));
        offset += scratch_bytes(local, out.layout.lanes);
    }
}

Reg BodyWriter::reg(ir::Value value) const {
    const ir::Inst& inst = function_[value];
    return inst.op == Op::constant ? Writer::constant({inst.type, inst.imm}) : regs_[value];
}

void BodyWriter::write(ir::Value value) {
    out_.keep_block_short();
    const ir::Inst& inst = function_[value];
    const auto reg_of = [&](ir::Value other) { return reg(other); };
    if (is_atomic(inst.op) && inst.op != Op::compare_swap && uses_[value] == 0)
        return arrays.tally(inst, mask_, reg_of);
    if (!is_pure(inst.op)) arrays.flush_tallies();
    if (!mask_ && !is_one_lane_ && groups.has(value))
        return bind(value, groups.access(value, reg_of));
    switch (inst.op) {
        case Op::input:
        case Op::output: return;
        // LLVM does not know that the count is positive.
        case Op::hidden_zero:
            return bind(
                value,
                {out_.value("trunc i64 {} to i32", out_.value("lshr i64 %count, 63")), inst.type});
        case Op::branch: return write_branch(inst);
        case Op::loop: return write_loop(value);
        case Op::check: return write_check(inst);
        case Op::load: return bind(value, write_load(inst));
        case Op::store: return write_store(inst);
        default: break;
    }
    Regs args;
    for (const ir::Value arg : inst.args) args.push_back(reg(arg));
    if (needs_team(inst.op)) return bind(value, write_team_operation(out_, inst, args));
    bind(value, is_indexed_access(inst.op) ? arrays.access(inst, mask_, reg_of)
                                           : write_operation(out_, inst, std::move(args)));
    if (is_float(inst.type)) pace_polynomial(value);
    // Roots take so long that the core cannot look past one register's to start on the next.
    if (inst.op == Op::sqrt) bind(value, out_.in_step(reg(value)));
    if (is_pinned_[value]) out_.pin(reg(value));
}

/// Short of registers, LLVM takes each one through a whole polynomial in turn, and every step then
/// waits for the last.
void BodyWriter::pace_polynomial(ir::Value step) {
    constexpr int most_steps_apart = 3;
    const ir::Inst& sum = function_[step];
    const bool is_fused = sum.op == Op::fma;
    if (!is_fused && (sum.op != Op::add || function_[sum.args[0]].op != Op::mul)) return;
    if (function_[sum.args.back()].op != Op::constant) return;
    const ir::Values& factors = is_fused ? sum.args : function_[sum.args[0]].args;
    steps_[step] = 1 + std::max(steps_[factors[0]], steps_[factors[1]]);
    if (steps_[step] % most_steps_apart == 0) bind(step, out_.in_step(reg(step)));
}

void BodyWriter::write_block(const ir::Block& block) {
    for (const ir::Value value : block.insts) write(value);
    arrays.flush_tallies();
}

void BodyWriter::write_branch(const ir::Inst& branch) {
    const Reg condition = reg(branch.args[0]);
    const Regs results = variables_for(branch.results);
    if (condition.varying) {
        write_masked_arm(branch, 1, results);
        write_masked_arm(branch, 0, results);
    } else {
        const auto take = [&](const ir::Block& arm) {
            write_block(arm);
            assign(results, arm.yields, std::nullopt);
        };
        out_.branch(
            condition.name, [&] { take(branch.blocks[0]); }, [&] { take(branch.blocks[1]); },
            branch.flags.unlikely);
    }
    bind_to(branch.results, results);
}

/// The else arm goes first and sets every lane; the then arm blends its own over it.
void BodyWriter::write_masked_arm(const ir::Inst& branch, int arm, const Regs& results) {
    const ir::Block& block = branch.blocks[arm];
    const Reg condition = reg(branch.args[0]);
    const Mask blend = arm == 0 ? Mask(condition) : std::nullopt;
    if (block.insts.empty()) return assign(results, block.yields, blend);

    const Reg active = within_mask(arm == 0 ? condition : logic(Op::bit_not, {condition}));
    const Mask outer = std::exchange(mask_, active);
    const auto run = [&] {
        if (arm == 0 && runs_lane_by_lane(function_, branch))
            return write_lane_by_lane(block, results);
        write_block(block);
        assign(results, block.yields, blend);
    };
    out_.when(out_.any(active), run, arm == 0 && branch.flags.unlikely);
    mask_ = outer;
}

void BodyWriter::write_lane_by_lane(const ir::Block& arm, const Regs& results) {
    struct Captured {
        ir::Value value;
        Reg vector;
        Reg array;
    };
    std::vector<Captured> captured;
    for (const ir::Value value : ir::free_values(function_, arm)) {
        if (regs_[value].varying)
            captured.push_back({value, regs_[value], out_.spill(regs_[value])});
    }
    Regs outputs;
    for (const Reg& result : results) outputs.push_back(out_.spill(out_.get(result)));
    const Mask outer = std::exchange(mask_, std::nullopt);

    is_one_lane_ = true;
    const std::string lanes = std::to_string(out_.layout.lanes);
    out_.for_each_lane(outer.value_or(Reg()), lanes, [&](const std::string& lane) {
        for (const Captured& c : captured) bind(c.value, out_.get_lane(c.array, lane));
        write_block(arm);
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            out_.set_lane(outputs[i], lane, reg(arm.yields[i]));
        }
    });
    is_one_lane_ = false;
    mask_ = outer;
    for (const Captured& c : captured) bind(c.value, c.vector);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        out_.set(results[i], out_.unspill(outputs[i]));
    }
}

std::optional<CountedExit> BodyWriter::exit_for_strips(ir::Value loop) const {
    if (!meter.may_be_long(loop)) return std::nullopt;
    const std::optional<CountedExit> counted = find_counted_exit(function_, function_[loop]);
    return counted && !varying_[function_[counted->exit].args[0]] ? counted : std::nullopt;
}

void BodyWriter::write_loop(ir::Value value) {
    const ir::Inst& loop = function_[value];
    const ir::Block& body = loop.blocks[0];
    const bool diverges = varying_[value] && !is_one_lane_;
    const Regs carried = variables_for(body.carried);
    const Regs results = variables_for(loop.results);
    const Reg running = out_.variable(Type::boolean, diverges);
    const Mask outer = mask_;
    assign(carried, loop.args, std::nullopt);
    if (diverges) out_.set(running, outer.value_or(Writer::constant(Scalar::of(true))));

    const std::optional<CountedExit> counted = exit_for_strips(value);
    const LoopMeter::Strip strip =
        counted ? meter.start_strip(value, carried[counted->counter], reg(counted->bound))
                : LoopMeter::Strip();
    const std::string top = out_.new_label();
    const std::string end = out_.new_label();
    out_.jump(top);
    out_.start(top);
    bind_to(body.carried, carried);
    if (diverges) mask_ = out_.get(running);
    for (const ir::Value step : body.insts) {
        const ir::Inst& exit = function_[step];
        if (exit.op != Op::exit_if) {
            write(step);
            continue;
        }
        arrays.flush_tallies();
        // Only the results are blended. A lane that has left goes on computing, unheeded.
        const auto keep_results = [&] {
            assign(results, std::span(exit.args).subspan(1), diverges ? mask_ : std::nullopt);
        };
        const Reg leaves = reg(exit.args[0]);
        if (leaves.varying) {
            keep_results();
            mask_ = within_mask(logic(Op::bit_not, {leaves}));
            out_.jump_if(out_.value("xor i1 {}, true", out_.any(mask_.value_or(leaves))), end);
        } else {
            const bool ends_strip = counted && step == counted->exit;
            const auto leave = [&] {
                if (ends_strip) meter.end_strip(strip, leaves);
                keep_results();
                out_.jump(end);
                out_.start(out_.new_label());
            };
            out_.when(ends_strip ? out_.value("icmp sge {}, {}",
                                              out_.typed(out_.get(strip.counter)), strip.limit.name)
                                 : leaves.name,
                      leave);
        }
    }
    arrays.flush_tallies();
    assign(carried, body.yields, std::nullopt);
    if (diverges && mask_) out_.set(running, *mask_);
    if (!counted) meter.count_trip(value);
    out_.jump(top);
    out_.start(end);
    if (counted) meter.count_last_strip(value, strip);
    mask_ = outer;
    bind_to(loop.results, results);
}

void BodyWriter::write_check(const ir::Inst& check) {
    Reg fails = logic(Op::bit_not, {reg(check.args[0])});
    if (fails.varying) fails = within_mask(fails);
    out_.stop_if(out_.any(fails), check.ref + 1);
}

/// A local holds one vector for each of its elements. A table holds plain numbers.
std::string BodyWriter::row_pointer(std::uint32_t local, const Reg& index) {
    const ir::Local& array = function_.locals[local];
    return out_.value("getelementptr [{} x {}], ptr {}, {}",
                      array.table.empty() ? out_.layout.lanes : 1, Writer::stored_type(array.type),
                      locals_[local], out_.typed(index));
}

std::pair<std::string, std::string> BodyWriter::element_pointers(std::uint32_t local,
                                                                 const Reg& index) {
    const ir::Local& array = function_.locals[local];
    Reg offset = index;
    if (array.table.empty()) {
        const Reg row = logic(Op::mul, {index, Writer::constant(Scalar::of(out_.layout.lanes))});
        offset = logic(Op::add, {row, out_.lane_numbers()});
    }
    return {out_.widened("ptr", true),
            out_.value("getelementptr {}, ptr {}, {}", Writer::stored_type(array.type),
                       locals_[local], out_.typed(offset))};
}

std::string BodyWriter::active_i1() {
    return out_.as_i1(mask_ ? *mask_ : out_.spread(Writer::constant(Scalar::of(true))));
}

Reg BodyWriter::write_load(const ir::Inst& load) {
    const Reg index = reg(load.args[0]);
    const bool varying = index.varying || function_.locals[load.ref].table.empty();
    const std::string type = out_.widened(Writer::stored_type(load.type), varying);
    if (!index.varying) {
        const std::string row = row_pointer(load.ref, index);
        return out_.from_stored(out_.value("load {}, ptr {}, align 1", type, row), load.type,
                                varying);
    }
    const std::string gather = fmt::format("llvm.masked.gather.{}.v{}p0",
                                           out_.suffix({{}, load.type, true}), out_.layout.lanes);
    return out_.from_stored(out_.call(type, gather,
                                      {element_pointers(load.ref, index),
                                       {"i32", std::to_string(size_of(load.type))},
                                       {out_.widened("i1", true), active_i1()},
                                       {type, "zeroinitializer"}}),
                            load.type, true);
}

void BodyWriter::write_store(const ir::Inst& store) {
    const Reg index = reg(store.args[0]);
    const Reg value = out_.as_stored(out_.spread(reg(store.args[1])));
    if (!index.varying) {
        const Reg row{row_pointer(store.ref, index), value.type, true};
        return out_.set(row, mask_ ? out_.select(*mask_, value, out_.get(row)) : value);
    }
    out_.call("void",
              fmt::format("llvm.masked.scatter.{}.v{}p0", out_.suffix(value), out_.layout.lanes),
              {{out_.type_of(value), value.name},
               element_pointers(store.ref, index),
               {"i32", std::to_string(size_of(value.type))},
               {out_.widened("i1", true), active_i1()}});
}

BodyWriter::Regs BodyWriter::variables_for(const ir::Values& values) {
    Regs variables;
    for (const ir::Value value : values) {
        variables.push_back(out_.variable(function_[value].type, varying_[value] && !is_one_lane_));
    }
    return variables;
}

void BodyWriter::assign(const Regs& variables, std::span<const ir::Value> values,
                        const Mask& only_where) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
        const Reg value = reg(values[i]);
        out_.set(variables[i],
                 only_where ? out_.select(*only_where, value, out_.get(variables[i])) : value);
    }
}

void BodyWriter::bind_to(const ir::Values& values, const Regs& variables) {
    for (std::size_t i = 0; i < values.size(); ++i) bind(values[i], out_.get(variables[i]));
}

Reg BodyWriter::logic(Op op, std::vector<Reg> args) {
    const ir::Inst inst{.op = op, .type = args[0].type};
    return write_operation(out_, inst, std::move(args));
}

Reg BodyWriter::within_mask(const Reg& condition) {
    return mask_ ? logic(Op::bit_and, {*mask_, condition}) : condition;
}

}  // namespace fw::codegen::llvm
