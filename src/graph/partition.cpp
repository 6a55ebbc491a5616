#include "graph/partition.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "ir/analysis.h"

namespace fw::graph {
namespace {

using ir::Op;

constexpr std::uint32_t no_part = UINT32_MAX;

/// What the host knows of a value.
struct Knowledge {
    bool is_known = false;
    bool needs_index = false;
    /// No device will compute it.
    bool is_hosts = false;
};

ir::ValueMap<Knowledge> find_knowledge(const ir::Function& function, bool lacks_float64) {
    ir::ValueMap<Knowledge> all(function);
    for (const ir::Value value : function.body.insts) {
        const ir::Inst& inst = function[value];
        Knowledge& own = all[value];
        if (inst.op == Op::input) {
            const ir::Parameter& parameter = function.parameters[inst.ref];
            own.needs_index = parameter.role == ir::Role::index;
            own.is_known = parameter.is_number || (own.needs_index && lacks_float64) ||
                           (parameter.role == ir::Role::size && !parameter.of);
            continue;
        }
        own.is_known = (is_pure(inst.op) || inst.op == Op::guard) && !inst.args.empty();
        bool has_double = inst.type == DType::float64;
        // So that 2 and 2.5 share a kernel.
        bool is_wide = size_of(inst.type) == 8 || (inst.op == Op::convert && is_float(inst.type));
        for (const ir::Value arg : inst.args) {
            own.is_known = own.is_known && (all[arg].is_known || function[arg].op == Op::constant);
            own.needs_index = own.needs_index || all[arg].needs_index;
            has_double = has_double || function[arg].type == DType::float64;
            is_wide = is_wide || size_of(function[arg].type) == 8;
        }
        own.is_hosts = own.is_known && (own.needs_index ? has_double : is_wide);
    }
    return all;
}

/// Whether it must stay in order with others of its kind.
bool is_stateful(const ir::Function& function, const ir::Inst& outer) {
    bool found = false;
    const auto look = [&](ir::Value, const ir::Inst& inst) {
        found = found || is_side_effect(inst.op) || inst.op == Op::store ||
                (inst.op == Op::load && function.locals[inst.ref].table.empty()) ||
                (inst.op == Op::read && function.parameters[inst.ref].is_output());
    };
    look({}, outer);
    for (const ir::Block& block : outer.blocks) function.walk(block, look);
    return found;
}

class Partitioner {
public:
    Partitioner(const Draft& draft, bool lacks_float64, Partition& out)
        : draft_(draft),
          function_(draft.function),
          out_(out),
          knowledge_(find_knowledge(function_, lacks_float64)),
          definer_(function_),
          operands_(function_),
          wanted_by_(function_, no_part),
          is_shared_(function_) {}

    void run() {
        add_part();
        for (const ir::Value value : function_.body.insts) link(value);
        pin_outputs_and_state();
        for (const ir::Value value : function_.body.insts | std::views::reverse) place(value);
        std::set<std::pair<std::uint32_t, ir::Value>> imported;
        std::set<ir::Value> exported;
        for (const ir::Value value : function_.body.insts) {
            const std::uint32_t part = out_.part_of[value];
            if (part == no_part) continue;
            out_.parts[part].insts.push_back(value);
            for (const ir::Value result : function_[value].results) out_.part_of[result] = part;
            for (const ir::Value operand : operands_[value]) {
                const std::uint32_t owner = out_.part_of[operand];
                if (owner == part || !imported.emplace(part, operand).second) continue;
                out_.parts[part].imports.push_back(operand);
                if (owner != no_part && exported.insert(operand).second)
                    out_.parts[owner].exports.push_back(operand);
            }
        }
    }

private:
    std::uint32_t add_part(Map::Host host = Map::Host::never) {
        out_.parts.push_back({.host = host});
        return static_cast<std::uint32_t>(out_.parts.size() - 1);
    }

    void link(ir::Value value) {
        const ir::Inst& inst = function_[value];
        definer_[value] = value;
        for (const ir::Value result : inst.results) definer_[result] = value;
        ir::Values& operands = operands_[value] = inst.args;
        std::erase_if(operands, [&](ir::Value arg) { return function_[arg].op == Op::constant; });
        for (const ir::Block& block : inst.blocks)
            std::ranges::copy(free_values(function_, block), std::back_inserter(operands));
    }

    /// State lasts only from one cut to the next. What follows from it there joins it, or else two
    /// parts could need each other.
    void pin_outputs_and_state() {
        const bool has_one_state = std::ranges::any_of(function_.body.insts, [&](ir::Value value) {
            const ir::Inst& inst = function_[value];
            return inst.op == Op::output && !draft_.shaped_by.contains(inst.ref);
        });
        const std::set<std::uint32_t> inner(draft_.inner_outputs.begin(),
                                            draft_.inner_outputs.end());
        std::optional<std::uint32_t> state;
        for (const ir::Value value : function_.body.insts) {
            const ir::Inst& inst = function_[value];
            if (inst.op == Op::output) {
                const bool has_own_shape = draft_.shaped_by.contains(inst.ref);
                if (!out_.part_of_output.contains(inst.ref))
                    out_.part_of_output[inst.ref] = has_own_shape ? add_part() : 0;
                out_.part_of[value] = out_.part_of_output[inst.ref];
                if (has_own_shape && inner.contains(inst.ref)) state.reset();
                continue;
            }
            const auto is_in_state = [&](ir::Value operand) {
                return out_.part_of[definer_[operand]] == state;
            };
            if (!is_stateful(function_, inst) &&
                std::ranges::none_of(operands_[value], is_in_state))
                continue;
            if (!state) state = has_one_state || draft_.cuts.empty() ? 0 : add_part();
            out_.part_of[value] = *state;
        }
    }

    /// With its users, if they are all in one part.
    void place(ir::Value value) {
        if (function_[value].op == Op::input) return;
        std::uint32_t& part = out_.part_of[value];
        if (part == no_part) {
            const Knowledge& knowledge = knowledge_[value];
            // Only an endless loop has no user.
            part = wanted_by_[value] == no_part ? 0 : wanted_by_[value];
            if (knowledge.is_hosts &&
                (is_shared_[value] || out_.parts[part].host == Map::Host::never)) {
                part = add_part(knowledge.needs_index ? Map::Host::each_element : Map::Host::once);
            } else if (is_shared_[value]) {
                part = add_part();
            }
        }
        for (const ir::Value operand : operands_[value]) {
            const std::uint32_t earlier = std::exchange(wanted_by_[definer_[operand]], part);
            if (earlier != no_part && earlier != part) is_shared_[definer_[operand]] = true;
        }
    }

    const Draft& draft_;
    const ir::Function& function_;
    Partition& out_;
    const ir::ValueMap<Knowledge> knowledge_;
    // These are of the instructions in the outermost block, with all that is nested in them.
    ir::ValueMap<ir::Value> definer_;
    ir::ValueMap<ir::Values> operands_;
    ir::ValueMap<std::uint32_t> wanted_by_;
    ir::ValueMap<bool> is_shared_;
};

}  // namespace

Partition::Partition(const Draft& draft, bool lacks_float64) : part_of(draft.function, no_part) {
    Partitioner(draft, lacks_float64, *this).run();
}

}  // namespace fw::graph
