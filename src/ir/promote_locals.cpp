#include <algorithm>

#include "ir/passes.h"
#include "ir/rewriter.h"

namespace fw::ir {
namespace {

class Promoter final : public Rewriter {
public:
    Promoter(const Function& source, Builder& out)
        : Rewriter(source, out), first_slot_(source.locals.size(), 0), stored_(source) {
        source.walk(source.body, [&](Value, const Inst& inst) {
            if (accesses_local(inst) && source[inst.args[0]].op != Op::constant) {
                first_slot_[inst.ref] = stays_in_memory;
            }
        });
        for (std::size_t i = 0; i < source.locals.size(); ++i) {
            if (source.locals[i].shared_width > 0) first_slot_[i] = stays_in_memory;
            if (first_slot_[i] == stays_in_memory) continue;
            first_slot_[i] = current_.size();
            const Local& local = source.locals[i];
            current_.insert(current_.end(), local.length, out.number(local.type, 0));
        }
        find_stores(source.body);
    }

private:
    /// One element of a promoted local.
    using Slot = std::size_t;
    static constexpr Slot stays_in_memory = ~Slot{0};

    static bool accesses_local(const Inst& inst) {
        return inst.op == Op::load || inst.op == Op::store;
    }

    std::optional<Slot> slot_of(const Inst& inst) const {
        if (!accesses_local(inst) || first_slot_[inst.ref] == stays_in_memory) return std::nullopt;
        return first_slot_[inst.ref] + source_[inst.args[0]].imm;
    }

    std::vector<Slot> find_stores(const Block& block) {
        std::vector<Slot> slots;
        for (const Value value : block.insts) {
            const Inst& inst = source_[value];
            if (const auto slot = slot_of(inst); slot && inst.op == Op::store) {
                slots.push_back(*slot);
            }
            std::vector<Slot>& inside = stored_[value];
            for (const Block& inner : inst.blocks) {
                std::ranges::copy(find_stores(inner), std::back_inserter(inside));
            }
            std::ranges::sort(inside);
            inside.erase(std::unique(inside.begin(), inside.end()), inside.end());
            std::ranges::copy(inside, std::back_inserter(slots));
        }
        return slots;
    }

    void visit(Value value) override {
        const Inst& inst = source_[value];
        const auto slot = slot_of(inst);
        if (!slot) return Rewriter::visit(value);
        if (inst.op == Op::load) return bind(value, current_[*slot]);
        current_[*slot] = mapped(inst.args[1]);
    }

    Values threaded(Value control) override {
        Values values;
        for (const Slot slot : stored_[control]) values.push_back(current_[slot]);
        return values;
    }

    void set_threaded(Value control, std::span<const Value> values) override {
        for (std::size_t i = 0; i < values.size(); ++i) current_[stored_[control][i]] = values[i];
    }

    std::vector<Slot> first_slot_;
    Values current_;
    /// For each branch and loop, the slots that it stores to.
    ValueMap<std::vector<Slot>> stored_;
};

}  // namespace

Function promote_locals(const Function& function) {
    return rewritten<Promoter>(function);
}

}  // namespace fw::ir
