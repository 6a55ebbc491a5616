// Names, and the slots that carry their values across branches and loops.
#include <utility>

#include "lang/translate/python.h"

namespace fw::lang {
namespace {

using Names = std::set<std::string, std::less<>>;

void add_targets(const Expr& target, Names& names) {
    if (target.kind == Kind::name) names.insert(target.token.text);
    if (target.kind != Kind::list) return;
    for (const Expr& item : target.operands) add_targets(item, names);
}

void add_assigned(const Statement& statement, Names& names) {
    for (const Expr* expr = &statement.value; expr->kind == Kind::assign; expr = &expr->operands[1])
        add_targets(expr->operands[0], names);
    if (statement.kind == Statement::Kind::each) add_targets(statement.step, names);
    for (const Statement& inner : statement.body) add_assigned(inner, names);
}

/// Moves each end that has grown to that of a word, so that a loop's ranges settle in a few passes.
Interval settled(Interval before, Interval after, DType widest) {
    if (after.low < before.low)
        after.low = after.low >= 0 ? 0 : lowest_of(after.low >= INT32_MIN ? DType::int32 : widest);
    if (after.high <= before.high) return after;
    for (const DType word : {DType::int32, DType::uint32, widest, DType::uint64}) {
        if (after.high <= highest_of(word)) return {after.low, highest_of(word), after.is_presumed};
    }
    return after;
}

bool is_same_model(const Rvalue& a, const Rvalue& b) {
    const auto ends = [](const Rvalue& x) {
        return x.range ? std::tuple(x.range->low, x.range->high, x.range->is_presumed)
                       : std::tuple(Int128{0}, Int128{0}, false);
    };
    return a.type == b.type && a.strength == b.strength && a.origin == b.origin &&
           ends(a) == ends(b) && std::ranges::equal(a.items, b.items, is_same_model);
}

/// Models have no parts to tell their numbers by.
template <class Value, class Visitor>
void for_each_scalar(Value& model, const Visitor& visit) {
    if (model.type.is_scalar()) return visit(model);
    for (auto& item : model.items) for_each_scalar(item, visit);
}

}  // namespace

const Type& Translator::Python::kind_of(std::string_view name) {
    static const std::array kinds{tuple_type(), Type::structure("an array", {}),
                                  Type::structure("a struct", {}), Type::structure("a text", {}),
                                  Type::structure("None", {})};
    return *std::ranges::find_if(kinds,
                                 [&](const Type& kind) { return kind.name().ends_with(name); });
}

Rvalue Translator::Python::tuple_of(std::vector<Rvalue> items, Span span) {
    return {.type = kind_of("tuple"), .span = span, .items = std::move(items)};
}

Translator::Python::Slot& Translator::Python::new_slot(const void* statement,
                                                       const std::string& name) {
    std::vector<const void*> path = sites_;
    path.push_back(statement);
    Slot& slot = slots_.emplace_back(Slot{inferred_.merged[{std::move(path), name}]});
    make_locals(slot);
    return slot;
}

void Translator::Python::make_locals(Slot& slot) {
    slot.locals.clear();
    if (!slot.merged.model) return;
    for_each_scalar(*slot.merged.model, [&](const Rvalue& number) {
        slot.locals.push_back(b_.add_local({numpy_.word_for(number)}));
    });
}

std::optional<Rvalue> Translator::Python::joined(const Rvalue& model, const Rvalue& value,
                                                 bool settles) const {
    if (model.type.is_scalar() && value.type.is_scalar()) {
        Rvalue either = numpy_.either(model, value);
        if (either.range && model.range && settles)
            either.range = settled(*model.range, *either.range, typing_.widest_integer);
        if (either.range) either.range = either.range->within(numpy_.word_for(either));
        return either;
    }
    const auto is_number = [](const Rvalue& x) {
        return x.type.is_scalar() || x.type.is_complex();
    };
    if (is_number(model) && is_number(value)) {
        const auto real = [](const Rvalue& x) { return x.type.is_scalar() ? x : x.items[0]; };
        const Rvalue part = numpy_.either(real(model), real(value));
        return NumpyOperators::complex_of(part, part, value.span);
    }
    const bool is_tuple = is(model, "tuple");
    if (model.type != value.type || model.items.size() != value.items.size() ||
        (!is_tuple && model.label != value.label))
        return std::nullopt;
    Rvalue all{.type = model.type, .span = value.span, .label = is_tuple ? "" : model.label};
    for (std::size_t i = 0; i < model.items.size(); ++i) {
        std::optional<Rvalue> item = joined(model.items[i], value.items[i], settles);
        if (!item) return std::nullopt;
        all.items.push_back(std::move(*item));
    }
    return all;
}

void Translator::Python::for_each_pair(const Rvalue& model, const Rvalue& value,
                                       FunctionRef<void(const Rvalue&, const Rvalue&)> visit) {
    if (model.type.is_scalar()) return visit(model, value);
    for (std::size_t i = 0; i < model.items.size(); ++i)
        for_each_pair(model.items[i],
                      model.type.is_complex() ? numpy_.part_of(value, i) : value.items[i], visit);
}

void Translator::Python::store(Slot& slot, const Shaped& given) {
    const Rvalue& value = given.first;
    auto& [model, conflict, sources] = slot.merged;
    sources.insert(given.second.begin(), given.second.end());
    t_.set_flag(slot.is_set, true);
    std::optional<Rvalue> wider = joined(model.value_or(value), value, slot.is_read);
    if (!wider || !model || !is_same_model(*wider, *model)) {
        inferred_.have_widened = inferred_.have_widened || (slot.is_used && conflict.empty());
        if (!wider) {
            conflict = value.type.name();
            return;
        }
        model = std::move(wider);
        make_locals(slot);
    }
    slot.is_used = true;
    auto local = slot.locals.begin();
    for_each_pair(*model, value, [&](const Rvalue& wanted, const Rvalue& number) {
        b_.store(*local++, t_.integer(0), numpy_.convert(number, numpy_.word_for(wanted)).parts[0]);
    });
}

Rvalue Translator::Python::load(Slot& slot, const Token& name, bool checks) {
    const auto& [model, conflict, sources] = slot.merged;
    if (model && !conflict.empty()) {
        source_.fail(
            name.span, "{} is {} on one path and {} on another, and a kernel needs one kind",
            name.is("") ? "this" : fmt::format("'{}'", name.text), model->type.name(), conflict);
    }
    slot.is_used = slot.is_read = true;
    if (slot.is_set && checks) {
        b_.check(t_.read(*slot.is_set, {}).parts[0],
                 source_.annotate(name.span,
                                  fmt::format("'{}' is read before it is assigned", name.text)));
    }
    // A later statement of the loop will tell its type.
    if (!model) return whole_number(0, name.span);
    t_.sources_.insert(sources.begin(), sources.end());
    Rvalue value = *model;
    value.span = name.span;
    auto local = slot.locals.begin();
    for_each_scalar(value,
                    [&](Rvalue& number) { number.parts = {b_.load(*local++, t_.integer(0))}; });
    return value;
}

Rvalue Translator::Python::read(const Binding& binding, const Token& name) {
    return binding.value ? t_.read(*binding.value, name.span) : load(*binding.slot, name);
}

void Translator::Python::bind(const Token& name, const Shaped& value) {
    Activation& own = activation();
    if (own.slots) store(*own.slots->at(name.text), value);
    own.names[name.text] = {t_.named(name, value.first, value.second)};
}

Translator::Exits Translator::Python::merging(const Statement& statement,
                                              FunctionRef<Exits(FunctionRef<void()>)> body) {
    leave_straight_code(statement.token.span);
    Names assigned;
    add_assigned(statement, assigned);
    const bool is_outermost = !activation().slots;
    if (is_outermost) activation().slots.emplace();
    for (const std::string& name : is_outermost ? assigned : Names()) {
        Slot& slot = new_slot(&statement, name);
        activation().slots->emplace(name, &slot);
        const Binding before = activation().names[name];
        if (!before.value && (before.slot == nullptr || before.slot->is_set))
            slot.is_set = t_.new_flag();
        if (before.value) {
            store(slot, {t_.read(*before.value, {}), before.value->sources});
        } else if (before.slot != nullptr && before.slot->merged.model &&
                   before.slot->merged.conflict.empty()) {
            store(slot, {load(*before.slot, {name}, false), before.slot->merged.sources});
            if (slot.is_set && before.slot->is_set)
                t_.write(*slot.is_set, t_.read(*before.slot->is_set, {}));
        } else if (before.slot != nullptr) {
            slot.is_set = t_.new_flag();
        }
    }
    const auto meet = [&] {
        for (const std::string& name : assigned)
            activation().names[name] = {.slot = activation().slots->at(name)};
    };
    const Exits exits = body(meet);
    meet();
    if (is_outermost) activation().slots.reset();
    return exits;
}

Rvalue Translator::Python::branch(const Token& symbol, Span span, const Test& test,
                                  Operators::Side if_true, Operators::Side if_false) {
    if (const auto known = b_.known(test.holds)) return known->bits != 0 ? if_true() : if_false();
    leave_straight_code(span);
    Slot& slot = new_slot(&symbol, "");
    const auto arm = [&](Operators::Side side, const Test& facts) {
        return b_.arm([&] {
            assuming(facts, [&] { store(slot, {side(), {}}); });
            return ir::Values();
        });
    };
    ir::Block first = arm(if_true, test);
    b_.branch(test.holds, std::move(first), arm(if_false, {test.holds}));
    return load(slot, {"", span});
}

Translator::Python::Test Translator::Python::test(const Expr& condition) {
    if (condition.kind == Kind::comparison) return compare(condition);
    if (condition.kind != Kind::chain || !is_one_of(condition.operators[0].text, "and or"))
        return {numpy_.condition(t_.translate(condition))};
    const bool is_and = condition.operators[0].is("and");
    Test all = test(condition.operands[0]);
    for (const Expr& operand : std::span(condition.operands).subspan(1)) {
        if (all.holds == b_.boolean(!is_and)) break;
        if (!is_and) all.ranges.clear();
        Test next{};
        ir::Block asks = b_.arm([&] {
            assuming(all, [&] { next = test(operand); });
            return ir::Values{next.holds};
        });
        ir::Block knows = b_.arm([&] { return ir::Values{b_.boolean(!is_and)}; });
        if (!is_and) std::swap(asks, knows);
        all.holds = b_.branch(all.holds, std::move(asks), std::move(knows))[0];
        if (is_and) std::ranges::move(next.ranges, std::back_inserter(all.ranges));
    }
    return all;
}

Translator::Python::Test Translator::Python::compare(const Expr& comparison) {
    Test all{b_.boolean(true)};
    Rvalue left = t_.translate(comparison.operands[0]);
    for (std::size_t i = 0; i < comparison.operators.size(); ++i) {
        const Token& symbol = comparison.operators[i];
        Rvalue right = t_.translate(comparison.operands[i + 1]);
        const Rvalue holds = numpy_.binary(symbol, left, right, comparison.span);
        all.holds = b_.apply(ir::Op::bit_and, {all.holds, holds.parts[0]});
        const auto is_whole = [](const Rvalue& x) {
            return x.type.is_scalar() && is_integer(x.scalar());
        };
        if (is_whole(left) && is_whole(right) && is_one_of(symbol.text, "< <= > >=")) {
            const bool rises = symbol.text[0] == '<';
            const int gap = symbol.text.size() == 1 ? 1 : 0;
            const Interval lower = numpy_.range_of(rises ? left : right);
            const Interval upper = numpy_.range_of(rises ? right : left);
            const auto narrow = [&](const Expr& side, Interval range) {
                if (side.kind == Kind::name && range.low <= range.high)
                    all.ranges.emplace_back(side.token.text, range.drawn_from(lower, upper));
            };
            narrow(comparison.operands[rises ? i : i + 1],
                   {lower.low, std::min(lower.high, upper.high - gap)});
            narrow(comparison.operands[rises ? i + 1 : i],
                   {std::max(upper.low, lower.low + gap), upper.high});
        }
        left = std::move(right);
    }
    return all;
}

void Translator::Python::assuming(const Test& test, FunctionRef<void()> body) {
    const Bindings before = activation().names;
    for (const auto& [name, range] : test.ranges) {
        const auto known = activation().names.find(name);
        if (known == activation().names.end()) continue;
        ShapeSources outer = std::exchange(t_.sources_, {});
        Rvalue value = read(known->second, {name});
        const Interval own = numpy_.range_of(value);
        const Interval both{std::max(own.low, range.low), std::min(own.high, range.high)};
        if (both.low <= both.high) value.range = both.drawn_from(own, range);
        known->second = {
            t_.named({name}, std::move(value), std::exchange(t_.sources_, std::move(outer)))};
    }
    body();
    activation().names = before;
}

}  // namespace fw::lang
