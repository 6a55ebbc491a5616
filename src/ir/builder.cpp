#include "ir/builder.h"

#include <algorithm>
#include <utility>

#include "ir/analysis.h"
#include "ir/evaluate.h"
#include "ir/identities.h"

namespace fw::ir {
namespace {

/// Below this, computing both arms is cheaper than testing a vector of conditions and jumping.
constexpr int select_cost_limit = 14;

bool cheaper_as_selects(const Function& function, const Block& if_true, const Block& if_false) {
    int cost = 0;
    for (const Block* block : {&if_true, &if_false}) {
        for (const Value value : block->insts) {
            cost += info(function[value].op).cost;
            if (!is_pure(function[value].op) || cost > select_cost_limit) return false;
        }
    }
    return true;
}

/// Drops the flags that mean nothing for this operation, so that they cannot prevent sharing.
Flags relevant(Flags flags, const Function& function, const Inst& inst) {
    const Op op = inst.op;
    const Type type = inst.type;
    const bool is_inexact =
        is_float(type) && info(op).domain != Domain::special && op != Op::neg && op != Op::abs;
    // In `precise`, a quotient that is not written as 1 / sqrt(x) never becomes rsqrt(x).
    const bool may_contract =
        op == Op::fma || (op == Op::div && (flags.fast || is_inverse_root(function, inst)));
    const bool has_edge_cases = op == Op::div || op == Op::sqrt ||
                                (is_integer(type) && (op == Op::rem || op == Op::shl ||
                                                      op == Op::shr || op == Op::convert));
    return {.contract = flags.contract && is_inexact && may_contract,
            .fast = flags.fast && is_inexact,
            .unchecked = flags.unchecked && has_edge_cases,
            .rounds = flags.rounds && op == Op::convert && type == Type::float32};
}

/// Unless the device has a say in it.
std::optional<Scalar> folded(const Function& function, const Inst& inst) {
    const auto is_known = [&](Value arg) { return function[arg].op == Op::constant; };
    if (!can_fold(inst.op) || !std::ranges::all_of(inst.args, is_known)) return std::nullopt;
    std::array<std::uint64_t, 3> bits{};
    std::ranges::transform(inst.args, bits.begin(), [&](Value arg) { return function[arg].imm; });
    const auto compute = [&](Op op, std::array<std::uint64_t, 3> args) {
        return evaluate(op, inst.type, function[inst.args.back()].type, args);
    };
    const std::uint64_t value = compute(inst.op, bits);
    if (inst.op == Op::fma && inst.flags.contract &&
        value != compute(Op::add, {compute(Op::mul, bits), bits[2]}))
        return std::nullopt;
    return Scalar{inst.type, value};
}

std::uint32_t hash_of(const Inst& inst) {
    std::uint64_t hash = static_cast<std::uint64_t>(inst.op) << 8 | static_cast<int>(inst.type);
    const auto mix = [&](std::uint64_t word) {
        hash = (std::rotl(hash, 29) ^ word) * 0x9e3779b97f4a7c15;
    };
    mix(inst.ref);
    mix(inst.imm);
    for (const Value arg : inst.args) mix(static_cast<std::uint64_t>(arg));
    mix(0);
    return static_cast<std::uint32_t>(hash >> 32) | 1U << 31;
}

bool compute_the_same(const Inst& a, const Inst& b) {
    return a.op == b.op && a.type == b.type && a.flags == b.flags && a.ref == b.ref &&
           a.imm == b.imm && a.args == b.args;
}

}  // namespace

Builder::Builder(std::vector<Parameter> parameters) : open_(1) {
    function_.parameters = std::move(parameters);
}

Function Builder::finish() && {
    function_.body = close_block({});
    return std::move(function_);
}

std::uint32_t Builder::add_parameter(Parameter parameter) {
    function_.parameters.push_back(std::move(parameter));
    return function_.parameters.size() - 1;
}

std::uint32_t Builder::add_local(Local local) {
    std::vector<Local>& locals = function_.locals;
    if (local.table.size() > 1) {
        const auto same = std::ranges::find(locals, local);
        if (same != locals.end()) return same - locals.begin();
    }
    locals.push_back(std::move(local));
    return locals.size() - 1;
}

Value Builder::create(Inst inst, std::size_t depth) {
    inst.origin = origin;
    function_.insts.push_back(std::move(inst));
    depths_.push_back(depth);
    return static_cast<Value>(function_.insts.size() - 1);
}

Value Builder::place(Inst inst, std::size_t depth) {
    const Value value = create(std::move(inst), depth);
    open_[depth].block.insts.push_back(value);
    return value;
}

/// The one that has such an instruction, or else the empty one where it belongs.
Builder::Numbered& Builder::slot_for(std::uint32_t hash, const Inst* same_as) {
    for (std::size_t place = hash;; ++place) {
        Numbered& slot = numbered_[place & (numbered_.size() - 1)];
        if (slot.hash == 0 || (slot.hash == hash && same_as != nullptr &&
                               compute_the_same(function_[slot.value], *same_as)))
            return slot;
    }
}

Value Builder::share(Inst inst) {
    if (2 * numbered_count_ > numbered_.size()) {
        for (const Numbered& old :
             std::exchange(numbered_, std::vector<Numbered>(4 * numbered_.size()))) {
            if (old.hash != 0) slot_for(old.hash, nullptr) = old;
        }
    }
    const std::uint32_t hash = hash_of(inst);
    Numbered& slot = slot_for(hash, &inst);
    if (slot.hash != 0 && in_scope(slot.value)) return slot.value;
    if (std::exchange(slot.hash, hash) == 0) ++numbered_count_;
    if (inst.op == Op::constant) return slot.value = create(std::move(inst), 0);

    std::size_t needed = 0;
    for (const Value arg : inst.args) needed = std::max(needed, depth_of(arg));
    // An open loop is not yet in its parent, so what the parent gains now runs before the loop.
    std::size_t depth = inst.args.empty() ? 0 : open_.size() - 1;
    while (depth > needed && open_[depth].is_loop && is_pure(inst.op)) --depth;
    return slot.value = place(std::move(inst), depth);
}

Value Builder::constant(Scalar scalar) {
    return share({.op = Op::constant, .type = scalar.type, .imm = scalar.bits});
}

Value Builder::number(Type type, double value) {
    const Scalar wide =
        is_float(type) ? Scalar::of(value) : Scalar::of(static_cast<std::int64_t>(value));
    return constant({type, evaluate(Op::convert, type, wide.type, {wide.bits})});
}

std::optional<Scalar> Builder::known(Value value) const {
    const Inst& inst = function_[value];
    if (inst.op != Op::constant) return std::nullopt;
    return Scalar{inst.type, inst.imm};
}

Value Builder::apply(Op op, std::span<const Value> args) {
    Type type = type_of(args.back());
    if (info(op).kind == Kind::comparison) type = Type::boolean;
    if (op == Op::unpack_half) type = Type::float32;
    if (op == Op::pack_half) type = Type::uint32;
    return pure(op, type, args);
}

Value Builder::select(Value condition, Value if_true, Value if_false) {
    return apply(Op::select, {condition, if_true, if_false});
}

Value Builder::convert(Value value, Type type) {
    return pure(Op::convert, type, {&value, 1});
}

Value Builder::bitcast(Value value, Type type) {
    return pure(Op::bitcast, type, {&value, 1});
}

Value Builder::pure(Op op, Type type, std::span<const Value> args) {
    Inst inst{.op = op, .type = type, .args = {args.begin(), args.end()}};
    inst.flags = relevant(flags, function_, inst);
    if (const auto value = folded(function_, inst)) return constant(*value);
    if (is_commutative(op)) {
        const auto rank = [&](Value arg) { return std::pair(known(arg).has_value(), arg); };
        if (rank(args[1]) < rank(args[0])) std::swap(inst.args[0], inst.args[1]);
    }
    if (const auto simpler = apply_identities(*this, inst)) return *simpler;
    return share(std::move(inst));
}

Value Builder::input(std::uint32_t parameter, std::uint64_t component, Type type) {
    return share({.op = Op::input, .type = type, .ref = parameter, .imm = component});
}

Value Builder::hidden_zero() {
    return share({.op = Op::hidden_zero, .type = Type::uint32});
}

Value Builder::supplied(const Parameter& wanted) {
    const std::vector<Parameter>& all = function_.parameters;
    const auto same = std::ranges::find_if(all, [&](const Parameter& other) {
        return other.role == wanted.role && other.axis == wanted.axis && other.of == wanted.of &&
               other.type == wanted.type;
    });
    return input(same != all.end() ? same - all.begin() : add_parameter(wanted), 0, wanted.type);
}

void Builder::output(std::uint32_t parameter, std::uint64_t component, Value value) {
    append({.op = Op::output, .ref = parameter, .imm = component, .args = {value}});
}

Value Builder::load(std::uint32_t local, Value index, std::uint64_t component) {
    const Local& array = function_.locals[local];
    if (const auto place = known(index)) {
        // Only code behind a failed check can get here with a bad index.
        if (place->bits >= array.length) return number(array.type, 0);
        if (!array.table.empty()) return constant({array.type, array.table[place->bits]});
    }
    return append(
        {.op = Op::load, .type = array.type, .ref = local, .imm = component, .args = {index}});
}

void Builder::store(std::uint32_t local, Value index, Value value, std::uint64_t component) {
    const auto place = known(index);
    if (place && place->bits >= function_.locals[local].length) return;
    append({.op = Op::store, .ref = local, .imm = component, .args = {index, value}});
}

void Builder::tally(std::uint32_t local, Value index, Value value) {
    append({.op = Op::tally, .ref = local, .args = {index, value}});
}

std::uint32_t Builder::number_of(const Fault& fault) {
    const auto [entry, is_new] = fault_numbers_.try_emplace(fault.message, function_.faults.size());
    if (is_new) function_.faults.push_back(fault);
    return entry->second;
}

void Builder::check(Value condition, const Fault& fault) {
    if (condition == boolean(true)) return;
    append({.op = Op::check, .ref = number_of(fault), .args = {condition}});
}

Value Builder::guard(Value value, Value condition, const Fault& fault) {
    if (condition == boolean(true)) return value;
    return share({.op = Op::guard,
                  .type = type_of(value),
                  .ref = number_of(fault),
                  .args = {value, condition}});
}

Value Builder::access(Op op, std::uint32_t parameter, Type type, const Values& args) {
    Inst inst{.op = op, .type = type, .ref = parameter, .args = args};
    const bool never_changes = function_.parameters[parameter].role == Role::in;
    if (never_changes) return share(std::move(inst));
    inst.flags = {.updates = flags.updates};
    return append(std::move(inst));
}

Value Builder::exchange(Value value, int distance) {
    return append({.op = Op::exchange,
                   .type = type_of(value),
                   .imm = static_cast<std::uint64_t>(distance),
                   .args = {value}});
}

Value Builder::together(Op op, int team_size, const Values& args) {
    return append({.op = op,
                   .type = op == Op::compress ? Type::uint32 : Type::int32,
                   .imm = static_cast<std::uint64_t>(team_size),
                   .args = args});
}

void Builder::print(const std::string& format, Value value) {
    append({.op = Op::print,
            .ref = static_cast<std::uint32_t>(function_.formats.size()),
            .args = {value}});
    function_.formats.push_back(format);
}

Block Builder::close_block(Values yields) {
    Block block = std::move(open_.back().block);
    open_.pop_back();
    block.yields = std::move(yields);
    for (const Value value : block.carried) depth_of(value) = out_of_scope;
    for (const Value value : block.insts) {
        depth_of(value) = out_of_scope;
        for (const Value result : function_[value].results) depth_of(result) = out_of_scope;
    }
    return block;
}

void Builder::splice(const Block& block) {
    for (const Value value : block.insts) {
        open_.back().block.insts.push_back(value);
        depth_of(value) = open_.size() - 1;
        for (const Value result : function_[value].results) depth_of(result) = open_.size() - 1;
    }
}

Block Builder::arm(FunctionRef<Values()> fill) {
    open_.emplace_back();
    return close_block(fill());
}

Values Builder::branch(Value condition, Block if_true, Block if_false, bool unlikely) {
    if (const auto taken = known(condition)) {
        const Block& block = taken->bits != 0 ? if_true : if_false;
        splice(block);
        return block.yields;
    }
    const bool flatten = !unlikely && cheaper_as_selects(function_, if_true, if_false);
    if (flatten) {
        splice(if_true);
        splice(if_false);
    }
    Inst inst{.op = Op::branch, .flags = {.unlikely = unlikely}, .args = {condition}};
    const Values true_yields = std::exchange(if_true.yields, {});
    const Values false_yields = std::exchange(if_false.yields, {});
    Values results;
    for (std::size_t i = 0; i < true_yields.size(); ++i) {
        const Value a = true_yields[i];
        const Value b = false_yields[i];
        const bool both_visible = in_scope(a) && in_scope(b);
        if (a == b || (both_visible && !unlikely)) {
            results.push_back(select(condition, a, b));
            continue;
        }
        results.push_back(create({.op = Op::result, .type = type_of(a)}, open_.size() - 1));
        inst.results.push_back(results.back());
        if_true.yields.push_back(a);
        if_false.yields.push_back(b);
    }
    if (!flatten) {
        inst.blocks = {std::move(if_true), std::move(if_false)};
        append(std::move(inst));
    }
    return results;
}

Values Builder::loop(const Values& first, std::span<const Type> result_types,
                     FunctionRef<Values(const Values&)> body) {
    open_.push_back({.block = {}, .is_loop = true});
    Values carried;
    for (const Value value : first) {
        carried.push_back(create({.op = Op::carried, .type = type_of(value)}, open_.size() - 1));
    }
    open_.back().block.carried = carried;
    Inst inst{.op = Op::loop, .args = first, .blocks = {close_block(body(carried))}};

    Values exits;
    std::ranges::copy_if(inst.blocks[0].insts, std::back_inserter(exits),
                         [&](Value value) { return function_[value].op == Op::exit_if; });
    Values results;
    for (std::size_t i = 0; i < result_types.size(); ++i) {
        inst.results.push_back(
            create({.op = Op::result, .type = result_types[i]}, open_.size() - 1));
        const auto given = [&](Value exit) { return function_[exit].args[i + 1]; };
        const bool is_settled =
            !exits.empty() && in_scope(given(exits[0])) &&
            std::ranges::all_of(exits, [&](Value exit) { return given(exit) == given(exits[0]); });
        results.push_back(is_settled ? given(exits[0]) : inst.results.back());
    }
    append(std::move(inst));
    return results;
}

void Builder::exit_if(Value condition, const Values& results) {
    if (condition == boolean(false)) return;
    // Apart, the `i < n` of `i < n && converging` is one scalar test for a whole vector.
    const Inst test = function_[condition];
    if (test.op == Op::bit_or) {
        for (const Value part : test.args) exit_if(part, results);
    } else if (test.op == Op::bit_not && function_[test.args[0]].op == Op::bit_and) {
        const Values parts = function_[test.args[0]].args;
        for (const Value part : parts) exit_if(apply(Op::bit_not, {part}), results);
    } else {
        Inst inst{.op = Op::exit_if, .args = {condition}};
        inst.args.insert(inst.args.end(), results.begin(), results.end());
        append(std::move(inst));
    }
}

}  // namespace fw::ir
