#include "codegen/source/peel_edges.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"

namespace fw::codegen::source {
namespace {

using ir::Op;
using ir::Term;
using ir::Value;

/// An integer that rises by 0 or 1 from each element to the next, or else wraps round once. So if
/// it has risen by n after n elements, it has taken each step.
struct Ramp {
    /// What has been added to the element's place, apart from clamping.
    std::multiset<Value> addends = {};
    std::int64_t shift = 0;
    enum class Stage : std::uint8_t { free, clamped, moved_again } stage = Stage::free;
};

/// The reads whose offsets are ramps.
class Ramps {
public:
    Ramps(const ir::Function& function, const Variant& variant)
        : function_(function), variant_(variant), is_level_(function) {
        for (const Value value : function.body.insts) classify(value, function[value]);
    }

    std::map<Value, Ramp> reads;

private:
    bool is_level(Value value) const {
        return function_[value].op == Op::constant || is_level_[value];
    }

    void classify(Value value, const ir::Inst& inst) {
        if (inst.op == Op::input) {
            const Access access = variant_.bindings[inst.ref].access;
            const bool counts = function_.parameters[inst.ref].is_counter();
            is_level_[value] = access == Access::scalar || (counts && access == Access::broadcast);
            if (counts && access == Access::dense && inst.type == ir::Type::int32)
                ramps_[value] = {};
        } else if (inst.op == Op::read && ramps_.contains(inst.args[0])) {
            reads[value] = ramps_.at(inst.args[0]);
        } else if (is_pure(inst.op)) {
            is_level_[value] =
                std::ranges::all_of(inst.args, [&](Value arg) { return is_level(arg); });
            for (std::size_t i = 0; i < 2 && inst.args.size() == 2; ++i) {
                if (ramps_.contains(inst.args[i]) && is_level(inst.args[1 - i]))
                    follow(value, inst.op, i, ramps_.at(inst.args[i]), inst.args[1 - i]);
            }
        }
    }

    void follow(Value value, Op op, std::size_t side, Ramp ramp, Value other) {
        using enum Ramp::Stage;
        if ((op == Op::min || op == Op::max) && ramp.stage != moved_again) {
            ramp.stage = clamped;
        } else if (op == Op::add || (op == Op::sub && side == 0)) {
            const ir::Inst& added = function_[other];
            if (ramp.stage == clamped) ramp.stage = moved_again;
            if (added.op != Op::constant) ramp.addends.insert(other);
            if (added.op == Op::constant)
                ramp.shift += (op == Op::add ? 1 : -1) * Scalar{added.type, added.imm}.as_signed();
        } else {
            return;
        }
        ramps_[value] = std::move(ramp);
    }

    const ir::Function& function_;
    const Variant& variant_;
    /// It is pure, and the same along the row.
    ir::ValueMap<bool> is_level_;
    std::map<Value, Ramp> ramps_;
};

/// One element's share. It returns the outputs, since they cannot be written in a branch.
class ElementCopy final : public ir::Rewriter {
public:
    using Read = FunctionRef<std::optional<Value>(Value)>;

    ElementCopy(const ir::Function& source, ir::Builder& out, const Variant& variant, int element,
                Read read)
        : Rewriter(source, out), variant_(variant), element_(element), read_(read) {}

    void append_outputs(ir::Values& all) {
        run();
        all.insert(all.end(), outputs_.begin(), outputs_.end());
    }

    /// Builds only what a pure value needs.
    Value alone(Value value) {
        const ir::Inst& inst = source_[value];
        for (const Value arg : inst.args) {
            if (built_.insert(arg).second) alone(arg);
        }
        if (inst.op != Op::constant) visit(value);
        return mapped(value);
    }

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op == Op::output) return outputs_.push_back(mapped(inst.args[0]));
        if (inst.op == Op::input && variant_.bindings[inst.ref].access >= Access::dense) {
            const int first = element_ * source_.parameters[inst.ref].width;
            return bind(value, out_.input(inst.ref, first + inst.imm, inst.type));
        }
        const std::optional<Value> shared = inst.op == Op::read ? read_(value) : std::nullopt;
        shared ? bind(value, *shared) : Rewriter::visit(value);
    }

    const Variant& variant_;
    int element_;
    Read read_;
    std::set<Value> built_;
    ir::Values outputs_;
};

class Peeler {
public:
    Peeler(const ir::Function& function, const Variant& variant)
        : function_(function), variant_(variant), reads_(Ramps(function, variant).reads) {
        for (std::uint32_t i = 0; i < variant.bindings.size(); ++i) {
            if (variant.bindings[i].access >= Access::dense) b_.parameter(i).width *= elements_;
        }
    }

    ir::Function peel() && {
        const Value is_interior = test_offsets();
        ir::Block interior = b_.arm([&] { return all_elements(true); });
        const ir::Values outputs = b_.branch(is_interior, std::move(interior),
                                             b_.arm([&] { return all_elements(false); }));
        auto next = outputs.begin();
        for (int element = 0; element < elements_; ++element) {
            for (const Value value : function_.body.insts) {
                const ir::Inst& inst = function_[value];
                if (inst.op != Op::output) continue;
                const int first = element * function_.parameters[inst.ref].width;
                b_.output(inst.ref, first + inst.imm, *next++);
            }
        }
        ir::Function peeled = std::move(b_).finish();
        remove_dead_code(peeled);
        return peeled;
    }

private:
    /// Whether each ramp takes every step, from where its row's aligned start says that it should.
    Value test_offsets() {
        const auto as_written = [](Value) { return std::optional<Value>(); };
        ElementCopy first(function_, b_, variant_, 0, as_written);
        ElementCopy last(function_, b_, variant_, elements_ - 1, as_written);
        std::map<std::pair<std::uint32_t, std::multiset<Value>>, Term> rows;
        Term holds{&b_, b_.boolean(true)};
        for (const auto& [read, ramp] : reads_) {
            const Term offset{&b_, first.alone(function_[read].args[0])};
            const auto shift = static_cast<double>(ramp.shift);
            const Term start =
                rows.try_emplace({function_[read].ref, ramp.addends}, (offset - shift) & -elements_)
                    .first->second;
            starts_.emplace(read, start);
            holds = holds & (offset == start + shift) &
                    (offset.with(last.alone(function_[read].args[0])) == offset + (elements_ - 1));
        }
        return holds.value;
    }

    ir::Values all_elements(bool is_interior) {
        std::map<std::tuple<std::uint32_t, Value, std::int64_t>, Value> known;
        ir::Values outputs;
        for (int element = 0; element < elements_; ++element) {
            const auto shared_read = [&](Value read) -> std::optional<Value> {
                if (!is_interior || !reads_.contains(read)) return std::nullopt;
                const ir::Inst& inst = function_[read];
                const Term start = starts_.at(read);
                const std::int64_t shift = reads_.at(read).shift + element;
                const auto [own, is_new] = known.try_emplace({inst.ref, start.value, shift});
                if (is_new)
                    own->second = b_.access(Op::read, inst.ref, inst.type,
                                            {(start + static_cast<double>(shift)).value});
                return own->second;
            };
            ElementCopy(function_, b_, variant_, element, shared_read).append_outputs(outputs);
        }
        return outputs;
    }

    const ir::Function& function_;
    const Variant& variant_;
    const int elements_ = variant_.tuning.elements;
    const std::map<Value, Ramp> reads_;
    ir::Builder b_{function_.parameters};
    std::map<Value, Term> starts_;
};

}  // namespace

bool is_stencil(const ir::Function& function, const Variant& variant) {
    return function.locals.empty() && !scatters(function) && variant.tile_rows == 1 &&
           Ramps(function, variant).reads.size() > 1;
}

ir::Function peel_edges(const ir::Function& function, const Variant& variant) {
    return Peeler(function, variant).peel();
}

}  // namespace fw::codegen::source
