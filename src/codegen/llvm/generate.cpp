#include "codegen/llvm/generate.h"

#include <algorithm>

#include "codegen/llvm/body.h"
#include "codegen/llvm/transfer.h"
#include "ir/analysis.h"

namespace fw::codegen::llvm {
namespace {

using ir::Op;

ir::ValueMap<bool> find_varying(const ir::Function& function, const Variant& variant) {
    std::vector<bool> parameters;
    for (const Binding& binding : variant.bindings) {
        parameters.push_back(binding.access == Access::dense || binding.access == Access::strided);
    }
    return ir::find_varying(function, parameters);
}

/// What the vector code of a function is like, leaving out its unlikely branches.
struct Profile {
    int instructions = 0;
    int wide_instructions = 0;  ///< On 64 bits.
    int most_carried = 0;       ///< The most varying variables of any loop.

    void add(const ir::Function& function, const ir::Block& block,
             const ir::ValueMap<bool>& varying) {
        const auto is_varying = [&](ir::Value value) { return varying[value]; };
        most_carried =
            std::max<int>(most_carried, std::ranges::count_if(block.carried, is_varying));
        for (const ir::Value value : block.insts) {
            const ir::Inst& inst = function[value];
            if (inst.flags.unlikely) continue;
            for (const ir::Block& inner : inst.blocks) add(function, inner, varying);
            if (!varying[value]) continue;
            ++instructions;
            if (size_of(inst.type) == 8) ++wide_instructions;
        }
    }
};

/// One vector's chain of dependent operations leaves most of the core idle, so several go through
/// together. Too many spill registers, slow the compile, and wait longer for a loop's last lane.
int interleaving(const Profile& profile, Isa isa) {
    const int registers = isa == Isa::avx512 || isa == Isa::neon ? 32 : 16;
    if (profile.instructions > 1000) return 1;
    if (profile.most_carried > 0) return 4 * profile.most_carried <= registers ? 4 : 2;
    return profile.instructions <= 500 ? 4 : 2;
}

/// Whether it mostly reads, in a loop over a stretch that is each element's own, as a sparse matrix
/// has. Lanes would gather from as many places, and wait for the longest.
bool walks_own_stretches(const ir::Function& function, const ir::ValueMap<bool>& varying) {
    // A gather costs about this many scalar operations for each lane.
    constexpr int per_gather = 12;
    bool is_so = false;
    bool needs_lanes = !function.locals.empty();
    function.walk(function.body, [&](ir::Value value, const ir::Inst& inst) {
        needs_lanes = needs_lanes || needs_team(inst.op) ||
                      (is_indexed_access(inst.op) &&
                       (inst.op != Op::read || function.parameters[inst.ref].whole_axes == 0));
        const auto exit = inst.op == Op::loop ? find_counted_exit(function, inst) : std::nullopt;
        if (!exit || !varying[value] || !varying[inst.blocks[0].carried[exit->counter]]) return;
        const auto gathers = std::ranges::count_if(inst.blocks[0].insts, [&](ir::Value step) {
            return function[step].op == Op::read && varying[step];
        });
        is_so =
            is_so || cost_of(function, inst.blocks[0]) < static_cast<double>(per_gather * gathers);
    });
    return is_so && !needs_lanes;
}

/// Whether an instruction of the outermost block is the same for the whole run.
bool is_invariant(const ir::Function& function, ir::Value value,
                  const ir::ValueMap<bool>& hoisted) {
    const ir::Inst& inst = function[value];
    const auto is_ready = [&](ir::Value arg) {
        return hoisted[arg] || function[arg].op == Op::constant;
    };
    const auto is_free_of_effects = [&](const ir::Inst& step) {
        return step.op == Op::load ? !function.locals[step.ref].table.empty()
                                   : is_pure(step.op) || info(step.op).kind == ir::Kind::control;
    };
    bool invariant = inst.op != Op::input && is_free_of_effects(inst) &&
                     std::ranges::all_of(inst.args, is_ready);
    for (const ir::Block& inner : inst.blocks) {
        invariant = invariant && std::ranges::all_of(ir::free_values(function, inner), is_ready);
        function.walk(inner, [&](ir::Value, const ir::Inst& step) {
            invariant = invariant && is_free_of_effects(step);
        });
    }
    return invariant;
}

class KernelWriter {
public:
    KernelWriter(const ir::Function& function, const Variant& variant, Isa isa)
        : function_(function),
          variant_(variant),
          is_team_(team_size(function) > 1),
          out_(isa, choose_vectorization(function, variant, isa)),
          varying_(out_.layout.lanes > 1 ? find_varying(function, variant)
                                         : ir::ValueMap<bool>(function)),
          body_(out_, function, variant, varying_),
          hoisted_(function),
          inputs_(function.parameters.size()) {
        for (std::size_t i = 0; i < function.parameters.size(); ++i) {
            transfers_.emplace_back(out_, function.parameters[i], i, variant.bindings[i]);
        }
        for (const ir::Value value : function.body.insts) {
            if (function[value].op == Op::input) inputs_[function[value].ref].push_back(value);
        }
    }

    std::string write() {
        hoist_with(Access::scalar);
        const auto write_row = [&](const std::string& row) {
            for (Transfer& transfer : transfers_) transfer.start_row(row);
            hoist_with(Access::broadcast);
            // A team is a row, and fills one chunk.
            if (is_team_) return write_chunk({"0", std::to_string(out_.layout.lanes), "false"});
            out_.repeat("%count", out_.layout.lanes,
                        [&](const std::string& first) { write_chunk(chunk_from(first)); });
        };
        variant_.rank > 1 ? out_.repeat("%rows", 1, write_row) : write_row("0");
        body_.meter.finish();
        out_.statement("ret i32 0");
        return out_.module(
            fmt::format("i32 @{}(i64 %count, i64 %rows, ptr noalias %cursors, ptr noalias "
                        "%scratch, ptr %meter)",
                        entry_name));
    }

private:
    /// Loads the inputs of that kind, and writes all that is then known to be the same for each
    /// chunk.
    void hoist_with(Access access) {
        load_inputs({}, [&](const Transfer& transfer) { return transfer.access() == access; });
        for (const ir::Value value : function_.body.insts) {
            if (hoisted_[value] || !is_invariant(function_, value, hoisted_)) continue;
            body_.write(value);
            hoisted_[value] = true;
            for (const ir::Value result : function_[value].results) hoisted_[result] = true;
        }
    }

    Chunk chunk_from(const std::string& first) {
        const std::string lanes = std::to_string(out_.layout.lanes);
        const std::string left = out_.value("sub i64 %count, {}", first);
        return {first, out_.call("i64", "llvm.smin.i64", {{"i64", left}, {"i64", lanes}}),
                out_.value("icmp slt i64 {}, {}", left, lanes)};
    }

    void write_chunk(const Chunk& chunk) {
        body_.arrays.start(chunk);
        body_.groups.start(chunk);
        load_inputs(chunk, [](const Transfer& transfer) { return transfer.is_varying(); });
        std::vector<std::vector<Reg>> outputs(transfers_.size());
        for (const ir::Value value : function_.body.insts) {
            const ir::Inst& inst = function_[value];
            if (!hoisted_[value]) body_.write(value);
            if (inst.op != Op::output) continue;
            outputs[inst.ref].resize(function_.parameters[inst.ref].width);
            outputs[inst.ref][inst.imm] = body_.reg(inst.args[0]);
        }
        body_.arrays.finish();
        for (const auto& record : records([&](std::size_t i) { return !outputs[i].empty(); })) {
            std::vector<std::vector<Reg>> values;
            for (const Transfer* field : record) values.push_back(outputs[number_of(field)]);
            record[0]->has_step() ? Transfer::store(chunk, record, values)
                                  : record[0]->store(chunk, values[0]);
        }
    }

    std::size_t number_of(const Transfer* transfer) const { return transfer - transfers_.data(); }

    /// The parameters that are wanted, with those of one record together.
    std::vector<std::vector<Transfer*>> records(FunctionRef<bool(std::size_t)> is_wanted) {
        std::vector<std::vector<Transfer*>> all(transfers_.size());
        for (std::size_t i = 0; i < transfers_.size(); ++i) {
            const auto& record = variant_.bindings[i].record;
            if (is_wanted(i))
                all[record && transfers_[i].has_step() ? record->first : i].push_back(
                    &transfers_[i]);
        }
        std::erase_if(all, [](const auto& record) { return record.empty(); });
        return all;
    }

    void load_inputs(const Chunk& chunk, FunctionRef<bool(const Transfer&)> is_wanted) {
        const auto is_loaded = [&](std::size_t i) {
            return !inputs_[i].empty() && is_wanted(transfers_[i]);
        };
        for (const auto& record : records(is_loaded)) {
            const auto values = record[0]->has_step() ? Transfer::load(chunk, record)
                                                      : std::vector(1, record[0]->load(chunk));
            for (std::size_t i = 0; i < record.size(); ++i)
                bind_inputs(chunk, *record[i], values[i]);
        }
    }

    void bind_inputs(const Chunk& chunk, Transfer& transfer, const std::vector<Reg>& components) {
        for (const ir::Value input : inputs_[number_of(&transfer)]) {
            body_.bind(input, components[function_[input].imm]);
            hoisted_[input] = !transfer.is_varying();
            if (const auto first = transfer.ramp_start(chunk))
                body_.arrays.bind_ramp(input, *first);
            body_.groups.bind_offset(input, transfer);
        }
    }

    const ir::Function& function_;
    const Variant& variant_;
    const bool is_team_;
    Writer out_;
    const ir::ValueMap<bool> varying_;
    BodyWriter body_;
    ir::ValueMap<bool> hoisted_;
    std::vector<ir::Values> inputs_;
    std::vector<Transfer> transfers_;
};

}  // namespace

Vectorization choose_vectorization(const ir::Function& function, const Variant& variant, Isa isa) {
    const ir::ValueMap<bool> varying = find_varying(function, variant);
    Profile profile;
    profile.add(function, function.body, varying);
    if (variant.is_scalar || walks_own_stretches(function, varying)) return {};
    const int lane_bytes = 4 * profile.wide_instructions > profile.instructions ? 8 : 4;
    Vectorization layout{.register_lanes = vector_bytes(isa) / lane_bytes,
                         .mask_bits = isa == Isa::avx512 ? 1 : 8 * lane_bytes};
    const int team = team_size(function);
    const int registers = std::min(interleaving(profile, isa), registers_together(variant.copies));
    layout.lanes = team > 1 ? team : layout.register_lanes * registers;
    for (const ir::Local& local : function.locals) {
        layout.scratch_bytes += scratch_bytes(local, layout.lanes);
    }
    return layout;
}

std::string generate(const ir::Function& function, const Variant& variant, Isa isa) {
    return KernelWriter(function, variant, isa).write();
}

}  // namespace fw::codegen::llvm
