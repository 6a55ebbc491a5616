#include "ir/lockstep.h"

#include "ir/analysis.h"
#include "ir/builder.h"

namespace fw::ir {
namespace {

class Interleaver {
public:
    Interleaver(const Function& source, const ValueMap<bool>& varying, int lanes, Builder& out)
        : source_(source), varying_(varying), lanes_(lanes), out_(out), copies_(source) {}

    void copy(const Block& block, const Inst* loop) {
        for (const Value value : block.insts) {
            const Inst& inst = source_[value];
            const FlagScope flags(out_, inst.flags);
            if (inst.op == Op::loop) {
                copy_loop(inst);
            } else if (inst.op == Op::exit_if) {
                out_.exit_if(in_lane(inst.args[0], 0),
                             spread(std::span(inst.args).subspan(1), loop->results));
            } else {
                for (int lane = 0; lane < (inst.op == Op::output ? lanes_ : lanes_of(value));
                     ++lane) {
                    copies_[value].push_back(copy_in_lane(inst, lane));
                }
            }
        }
    }

private:
    int lanes_of(Value value) const { return varying_[value] ? lanes_ : 1; }

    Value in_lane(Value value, int lane) {
        const Inst& inst = source_[value];
        return inst.op == Op::constant ? out_.constant({inst.type, inst.imm})
                                       : copies_[value][lane % lanes_of(value)];
    }

    Value copy_in_lane(const Inst& inst, int lane) {
        Values args;
        for (const Value arg : inst.args) args.push_back(in_lane(arg, lane));
        if (inst.op == Op::hidden_zero) return out_.hidden_zero();
        if (inst.op == Op::read) return out_.access(inst.op, inst.ref, inst.type, args);
        if (inst.op != Op::input && inst.op != Op::output)
            return out_.pure(inst.op, inst.type, args);
        const std::uint64_t component =
            inst.imm + std::uint64_t{1} * lane * source_.parameters[inst.ref].width;
        if (inst.op == Op::input) return out_.input(inst.ref, component, inst.type);
        out_.output(inst.ref, component, args[0]);
        return {};
    }

    /// Each value, once for every lane of the target that it is assigned to.
    Values spread(std::span<const Value> values, const Values& targets) {
        Values all;
        for (std::size_t i = 0; i < targets.size(); ++i) {
            for (int lane = 0; lane < lanes_of(targets[i]); ++lane)
                all.push_back(in_lane(values[i], lane));
        }
        return all;
    }

    void bind(const Values& targets, const Values& all) {
        auto next = all.begin();
        for (const Value target : targets) {
            copies_[target].assign(next, next + lanes_of(target));
            next += lanes_of(target);
        }
    }

    void copy_loop(const Inst& loop) {
        const Block& body = loop.blocks[0];
        std::vector<Type> types;
        for (const Value result : loop.results)
            types.insert(types.end(), lanes_of(result), source_[result].type);
        bind(loop.results,
             out_.loop(spread(loop.args, body.carried), types, [&](const Values& carried) {
                 bind(body.carried, carried);
                 copy(body, &loop);
                 return spread(body.yields, body.carried);
             }));
    }

    const Function& source_;
    const ValueMap<bool>& varying_;
    int lanes_;
    Builder& out_;
    ValueMap<Values> copies_;
};

}  // namespace

std::optional<Function> in_lockstep(const Function& function,
                                    const std::vector<bool>& varying_parameters, int lanes) {
    const ValueMap<bool> varying = find_varying(function, varying_parameters);
    bool keeps_step = true;
    function.walk(function.body, [&](Value value, const Inst& inst) {
        const bool is_uniform_loop =
            (inst.op == Op::loop || inst.op == Op::exit_if) && !varying[value];
        keeps_step = keeps_step && (is_pure(inst.op) || inst.op == Op::output ||
                                    inst.op == Op::read || is_uniform_loop);
    });
    if (!keeps_step) return std::nullopt;
    std::vector<Parameter> parameters = function.parameters;
    for (Parameter& parameter : parameters) parameter.width *= lanes;
    Builder out(parameters);
    Interleaver(function, varying, lanes, out).copy(function.body, nullptr);
    Function interleaved = std::move(out).finish();
    verify(interleaved);
    return interleaved;
}

}  // namespace fw::ir
