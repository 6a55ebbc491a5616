#include "ir/races.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"

namespace fw::ir {
namespace {

/// A write of something that is computed from what was read there: by the same statement, or
/// anywhere if all elements surely have that place in common.
struct Update {
    Values reads;
    /// The arithmetic on them, in order.
    Values steps = {};

    bool involves(Value value) const {
        return std::ranges::count(reads, value) > 0 || std::ranges::binary_search(steps, value);
    }
};

/// By their writes.
using Updates = std::map<Value, Update>;

/// Fills in the steps, unless something other than arithmetic lies on the way.
bool trace_update(const Function& function, std::span<const Value> between, Value write,
                  Update& update) {
    const auto is_involved = [&](Value value) { return update.involves(value); };
    for (const Value value : between) {
        const Inst& inst = function[value];
        bool depends = std::ranges::any_of(inst.args, is_involved);
        for (const Block& inner : inst.blocks)
            depends = depends || std::ranges::any_of(free_values(function, inner), is_involved);
        if (depends && !is_pure(inst.op)) return false;
        if (depends) update.steps.insert(std::ranges::upper_bound(update.steps, value), value);
    }
    return update.involves(function[write].args[1]);
}

void find_updates(const Function& function, const Places& places, const Block& block,
                  const std::set<std::uint32_t>& arrays, Updates& updates) {
    struct Pending {
        const Value* first;
        Values reads = {};
    };
    std::map<std::pair<std::uint32_t, Value>, Pending> pending;
    for (const Value& value : block.insts) {
        const Inst& inst = function[value];
        for (const Block& inner : inst.blocks)
            find_updates(function, places, inner, arrays, updates);
        if (!is_indexed_access(inst.op) || !arrays.contains(inst.ref)) continue;
        const std::pair place(inst.ref, inst.args[0]);
        if (inst.op == Op::read && (inst.flags.updates || places.is_invariant(inst.args[0])))
            pending.try_emplace(place, Pending{&value}).first->second.reads.push_back(value);
        if (inst.op != Op::write) continue;
        if (const auto read = pending.extract(place)) {
            Update update{read.mapped().reads};
            if (trace_update(function, {read.mapped().first, &value}, value, update))
                updates.emplace(value, std::move(update));
        }
    }
}

class AtomicUpdater final : public Rewriter {
public:
    AtomicUpdater(const Function& source, Builder& out, const Updates& updates)
        : Rewriter(source, out), updates_(updates) {}

private:
    void visit(Value value) override {
        const auto found = updates_.find(value);
        if (found == updates_.end()) return Rewriter::visit(value);
        const Inst& write = source_[value];
        const Update& update = found->second;
        const std::optional<Value> replaced = as_one_atomic(write, update);
        // What follows sees the value that was really replaced, as in slot = count[g]++.
        recompute(update, replaced ? *replaced : by_swapping(write, update));
    }

    void recompute(const Update& update, Value old) {
        for (const Value read : update.reads) bind(read, old);
        for (const Value step : update.steps) {
            const FlagScope flags(out_, source_[step].flags);
            bind(step, replace(source_[step], mapped(source_[step].args)));
        }
    }

    std::optional<Value> as_one_atomic(const Inst& write, const Update& update) {
        const Inst& last = source_[write.args[1]];
        const auto is_read = [&](Value arg) { return std::ranges::count(update.reads, arg) > 0; };
        const auto old = std::ranges::find_if(last.args, is_read);
        if (old == last.args.end() ||
            std::ranges::count_if(last.args, [&](Value arg) { return update.involves(arg); }) > 1)
            return std::nullopt;
        const auto place = old - last.args.begin();
        const auto arg = [&](std::size_t i) { return Term{&out_, mapped(last.args[i])}; };
        const auto atomic = [&](Op op, Term operand) {
            return out_.access(op, write.ref, write.type, {mapped(write.args[0]), operand.value});
        };
        if (last.op == Op::add) return atomic(Op::atomic_add, arg(1 - place));
        if (last.op == Op::min) return atomic(Op::atomic_min, arg(1 - place));
        if (last.op == Op::max) return atomic(Op::atomic_max, arg(1 - place));
        if (last.op == Op::sub && place == 0) return atomic(Op::atomic_add, -arg(1));
        if (last.op == Op::fma && place == 2) return atomic(Op::atomic_add, arg(0) * arg(1));
        return std::nullopt;
    }

    /// The first guess is 0, and each failed swap gives the next.
    Value by_swapping(const Inst& write, const Update& update) {
        const Type bits = size_of(write.type) == 8 ? Type::uint64 : Type::uint32;
        const Values replaced =
            out_.loop({out_.number(bits, 0)}, {&bits, 1}, [&](const Values& seen) {
                recompute(update, out_.bitcast(seen[0], write.type));
                const Value wanted = out_.bitcast(mapped(write.args[1]), bits);
                const Value found = out_.access(Op::compare_swap, write.ref, bits,
                                                {mapped(write.args[0]), seen[0], wanted});
                out_.exit_if(out_.apply(Op::eq, {found, seen[0]}), {found});
                return Values{found};
            });
        return out_.bitcast(replaced[0], write.type);
    }

    const Updates& updates_;
};

std::set<std::uint32_t> arrays_read_and_written(const Function& function) {
    std::set<std::uint32_t> read;
    std::set<std::uint32_t> written;
    function.walk(function.body, [&](Value, const Inst& inst) {
        if (is_indexed_access(inst.op) && function.parameters[inst.ref].whole_axes > 0)
            (inst.op == Op::read ? read : written).insert(inst.ref);
    });
    std::erase_if(written, [&](std::uint32_t array) { return !read.contains(array); });
    return written;
}

}  // namespace

bool may_race(const Function& function) {
    return !arrays_read_and_written(function).empty();
}

std::optional<Race> settle_races(Function& function, const std::optional<LaunchAxes>& launch) {
    std::set<std::uint32_t> arrays = arrays_read_and_written(function);
    if (arrays.empty()) return std::nullopt;
    const Places places(function);
    std::erase_if(
        arrays, [&](std::uint32_t array) { return launch && places.are_private(array, *launch); });
    Updates updates;
    find_updates(function, places, function.body, arrays, updates);

    for (const auto& [write, update] : updates) {
        const Parameter& array = function.parameters[function[write].ref];
        if (!launch || size_of(array.type) >= 4) continue;
        return Race{function[write].origin,
                    fmt::format("elements that update one place in '{}' would race, and {} has no "
                                "atomics; use 32 bits, or if no two share a place, read it into a "
                                "variable first",
                                array.name, name_of(array.type))};
    }
    Function atomic = rewritten<AtomicUpdater>(function, updates);
    remove_dead_code(atomic);
    if (const std::optional<Value> read = Places(atomic).find_neighbours_read(launch)) {
        return Race{
            atomic[*read].origin,
            fmt::format("this reads a place in '{}' that another element writes, and they "
                        "run in no order, so they would race; read one array and write another",
                        atomic.parameters[atomic[*read].ref].name)};
    }
    if (launch) function = std::move(atomic);
    return std::nullopt;
}

}  // namespace fw::ir
