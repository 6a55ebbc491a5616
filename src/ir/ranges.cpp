#include "ir/ranges.h"
#include <algorithm>

namespace fw::ir {
namespace {

/// Each question recurses this far, and looks at this many facts, which bounds its time.
constexpr int deepest = 6;
constexpr std::size_t most_facts = 24;

bool is_word(Type type) {
    return type == Type::int32 || type == Type::uint32;
}

}  // namespace

void Ranges::assume(Value condition, bool holds, int depth) {
    const Inst& test = (*function_)[condition];
    if (depth > deepest || facts_.size() >= most_facts || !is_pure(test.op) || test.args.empty())
        return;
    const Value a = test.args.front();
    const Value b = test.args.back();
    if (test.op == Op::bit_not) return assume(a, !holds, depth);
    if (test.op == (holds ? Op::bit_and : Op::bit_or)) {
        assume(a, holds, depth + 1);
        assume(b, holds, depth + 1);
    } else if (!is_word((*function_)[a].type)) {
        return;
    } else if (test.op == Op::lt || test.op == Op::le) {
        const bool is_strict = (test.op == Op::lt) == holds;
        facts_.push_back({holds ? a : b, holds ? b : a, is_strict ? 1 : 0});
    } else if (test.op == (holds ? Op::ne : Op::eq)) {
        if (slack(a, b, deepest) == 0) facts_.push_back({a, b, 1});
        if (slack(b, a, deepest) == 0) facts_.push_back({b, a, 1});
    }
}

void Ranges::enter_loop(const Inst& loop) {
    const Block& body = loop.blocks[0];
    Ranges at_end = *this;
    for (const Value value : body.insts) {
        if ((*function_)[value].op == Op::exit_if)
            at_end.assume((*function_)[value].args[0], false);
    }
    for (std::size_t i = 0; i < body.carried.size() && facts_.size() < most_facts; ++i) {
        const auto next = at_end.as_shifted(body.yields[i], deepest);
        if (!next || next->base != body.carried[i]) continue;
        facts_.push_back(next->by > 0 ? Fact{loop.args[i], next->base, 0}
                                      : Fact{next->base, loop.args[i], 0});
    }
}

bool Ranges::proves(Value condition) const {
    const Inst& test = (*function_)[condition];
    return test.op == Op::lt && is_word((*function_)[test.args[0]].type) &&
           slack(test.args[0], test.args[1], deepest) > 0;
}

std::optional<Value> Ranges::winner(const Inst& bound) const {
    if ((bound.op != Op::min && bound.op != Op::max) || !is_word(bound.type)) return std::nullopt;
    for (const std::size_t lower : {0, 1}) {
        if (slack(bound.args[lower], bound.args[1 - lower], deepest) >= 0)
            return bound.args[bound.op == Op::min ? lower : 1 - lower];
    }
    return std::nullopt;
}

Ranges::Range Ranges::range(Value value, int depth) const {
    const Inst& inst = (*function_)[value];
    if (inst.op == Op::constant) {
        const std::int64_t number = Scalar{inst.type, inst.imm}.as_signed();
        return {number, number};
    }
    const Range all{lowest_of(inst.type), static_cast<std::int64_t>(highest_of(inst.type))};
    if (depth == 0) return all;
    Range known = computed_range(inst, depth - 1);
    if (known.low < all.low || known.high > all.high) known = all;
    for (const Fact& fact : facts_) {
        if (fact.lower == value)
            known.high = std::min(known.high, range(fact.upper, depth / 2).high - fact.gap);
        if (fact.upper == value)
            known.low = std::max(known.low, range(fact.lower, depth / 2).low + fact.gap);
    }
    return known;
}

/// As if nothing wrapped. If anything could, it is too wide for its type.
Ranges::Range Ranges::computed_range(const Inst& inst, int depth) const {
    constexpr Range unknown{INT64_MIN, INT64_MAX};
    if (inst.op == Op::input) {
        const Parameter& parameter = function_->parameters[inst.ref];
        if (parameter.role == Role::index) return {0, INT32_MAX - 1};
        if (parameter.role == Role::size) return {1, INT32_MAX};
        return {lowest_of(parameter.type), static_cast<std::int64_t>(highest_of(parameter.type))};
    }
    if (!is_pure(inst.op) || inst.args.empty() || !is_word((*function_)[inst.args.back()].type))
        return unknown;
    const Range b = range(inst.args.back(), depth);
    if (inst.op == Op::bitcast) return b;
    if (inst.args.size() < 2) return unknown;
    const Range a = range(inst.args[inst.args.size() - 2], depth);
    const auto is_natural = [](Range r) { return r.low >= 0 && r.high <= INT32_MAX; };
    switch (inst.op) {
        case Op::add: return {a.low + b.low, a.high + b.high};
        case Op::sub: return {a.low - b.high, a.high - b.low};
        case Op::mul:
            return is_natural(a) && is_natural(b) ? Range{a.low * b.low, a.high * b.high} : unknown;
        case Op::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
        case Op::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
        case Op::select: return {std::min(a.low, b.low), std::max(a.high, b.high)};
        case Op::bit_and: return b.low >= 0 ? Range{0, b.high} : unknown;
        case Op::rem: return a.low >= 0 && b.low > 0 ? Range{0, b.high - 1} : unknown;
        case Op::div: return a.low >= 0 && b.low > 0 ? Range{0, a.high / b.low} : unknown;
        case Op::shr:
            return a.low >= 0 && b.low >= 0 && b.low < 32 ? Range{0, a.high >> b.low} : unknown;
        default: return unknown;
    }
}

std::optional<Ranges::Shifted> Ranges::as_shifted(Value value, int depth) const {
    const Inst& inst = (*function_)[value];
    const bool steps =
        (inst.op == Op::add || inst.op == Op::sub) && (*function_)[inst.args[1]].op == Op::constant;
    if (!is_word(inst.type) || (!steps && inst.op != Op::bitcast)) return std::nullopt;
    const Range exact = computed_range(inst, depth);
    if (exact.low < lowest_of(inst.type) || std::cmp_greater(exact.high, highest_of(inst.type)))
        return std::nullopt;
    const std::int64_t step = steps ? range(inst.args[1], 0).low : 0;
    return Shifted{inst.args[0], inst.op == Op::sub ? -step : step};
}

std::optional<std::int64_t> Ranges::slack_of_launch(const Inst& a, const Inst& b) const {
    if (a.op != Op::input || b.op != Op::input) return std::nullopt;
    const Parameter& lower = function_->parameters[a.ref];
    const Parameter& upper = function_->parameters[b.ref];
    if (lower.of || upper.of || lower.axis != upper.axis || upper.role != Role::size)
        return std::nullopt;
    if (lower.role == Role::index) return 1;
    return lower.role == Role::size ? std::optional(0) : std::nullopt;
}

std::int64_t Ranges::slack(Value a, Value b, int depth) const {
    if (a == b) return 0;
    std::int64_t best = range(b, deepest).low - range(a, deepest).high;
    const auto consider = [&](std::int64_t other) { best = std::max(best, other); };
    const Inst& inst = (*function_)[a];
    consider(slack_of_launch(inst, (*function_)[b]).value_or(best));
    if (depth == 0) return best;
    const auto from = [&](Value lower) { return slack(lower, b, depth - 1); };
    if (const auto upper = as_shifted(b, deepest))
        consider(slack(a, upper->base, depth - 1) + upper->by);
    if (const auto lower = as_shifted(a, deepest)) consider(from(lower->base) - lower->by);
    if (inst.op == Op::min) consider(std::max(from(inst.args[0]), from(inst.args[1])));
    if (inst.op == Op::max) consider(std::min(from(inst.args[0]), from(inst.args[1])));
    if (inst.op == Op::rem && range(inst.args[1], deepest).low > 0)
        consider(from(inst.args[1]) + 1);
    for (const Fact& fact : facts_) {
        if (fact.lower == a) consider(from(fact.upper) + fact.gap);
    }
    return best;
}

}  // namespace fw::ir
