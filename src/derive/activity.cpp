#include "derive/activity.h"

#include <algorithm>

#include "derive/rules.h"

namespace fw::derive {
namespace {

using ir::Op;
using Edges = std::vector<std::vector<std::size_t>>;

/// Its vertices are the values, the parameters and the locals.
class FlowGraph {
public:
    FlowGraph(const ir::Function& function, std::size_t first_parameter, std::size_t first_local)
        : forward(first_local + function.locals.size()),
          backward(forward.size()),
          function_(function),
          first_parameter_(first_parameter),
          first_local_(first_local) {
        add_block(function.body, nullptr);
    }

    void link(std::size_t from, std::size_t to) {
        forward[from].push_back(to);
        backward[to].push_back(from);
    }

    /// Otherwise it is reached only as the bits of a float.
    bool is_real(ir::Value value) const {
        const ir::Inst& inst = function_[value];
        return is_float(inst.type) || inst.op == Op::pack_half ||
               info(inst.op).kind == ir::Kind::effect;
    }

    Edges forward;
    Edges backward;

private:
    static std::size_t vertex(ir::Value value) { return static_cast<std::size_t>(value); }

    void flow(ir::Value from, ir::Value to) {
        const ir::Inst& inst = function_[to];
        const bool keeps_bits = is_integer(inst.type) && !is_real(from);
        if (inst.op == Op::bitcast || (is_real(to) ? is_real(from) : keeps_bits))
            link(vertex(from), vertex(to));
    }

    void flow(std::span<const ir::Value> from, const ir::Values& to) {
        for (std::size_t i = 0; i < to.size(); ++i) flow(from[i], to[i]);
    }

    void add_block(const ir::Block& block, const ir::Inst* loop) {
        for (const ir::Value value : block.insts) {
            const ir::Inst& inst = function_[value];
            const bool is_local = inst.op == Op::load || inst.op == Op::store;
            const std::size_t place = (is_local ? first_local_ : first_parameter_) + inst.ref;
            if (inst.op == Op::branch) {
                for (const ir::Block& arm : inst.blocks) {
                    add_block(arm, nullptr);
                    flow(arm.yields, inst.results);
                }
            } else if (inst.op == Op::loop) {
                add_block(inst.blocks[0], &inst);
                flow(inst.args, inst.blocks[0].carried);
                flow(inst.blocks[0].yields, inst.blocks[0].carried);
            } else if (inst.op == Op::exit_if) {
                flow(std::span(inst.args).subspan(1), loop->results);
            } else if (inst.op == Op::input || inst.op == Op::read || inst.op == Op::load) {
                if (is_real(value)) link(place, vertex(value));
            } else if (is_local || names_parameter(inst.op)) {
                flow(inst.args.back(), value);
                link(vertex(value), place);
                if (is_atomic(inst.op) && is_real(value)) link(place, vertex(value));
            } else if (inst.op == Op::sloped) {
                flow(inst.args[1], value);
            } else if (!is_flat(inst.op)) {
                for (const ir::Value arg : inst.args) flow(arg, value);
            }
        }
    }

    const ir::Function& function_;
    std::size_t first_parameter_;
    std::size_t first_local_;
};

std::vector<bool> reached(const Edges& edges, const Activity::Ends& ends,
                          std::size_t first_parameter) {
    std::vector<std::size_t> pending;
    for (const ir::Value value : ends.values) pending.push_back(static_cast<std::size_t>(value));
    for (const std::uint32_t i : ends.parameters) pending.push_back(first_parameter + i);
    std::vector<bool> found(edges.size());
    while (!pending.empty()) {
        const std::size_t next = pending.back();
        pending.pop_back();
        if (found[next]) continue;
        found[next] = true;
        pending.insert(pending.end(), edges[next].begin(), edges[next].end());
    }
    return found;
}

}  // namespace

Activity::Activity(const ir::Function& function, const Ends& sources, const Ends& results,
                   std::span<const Link> links)
    : first_parameter_(function.insts.size()),
      first_local_(first_parameter_ + function.parameters.size()) {
    FlowGraph graph(function, first_parameter_, first_local_);
    for (const auto& [from, to] : links) graph.link(first_parameter_ + from, first_parameter_ + to);
    is_active_ = reached(graph.forward, sources, first_parameter_);
    const std::vector<bool> is_needed = reached(graph.backward, results, first_parameter_);
    for (std::size_t i = 0; i < is_active_.size(); ++i)
        is_active_[i] = is_active_[i] && is_needed[i] &&
                        (i >= first_parameter_ || graph.is_real(static_cast<ir::Value>(i)));
}

ir::Values Activity::among(std::span<const ir::Value> values) const {
    ir::Values active;
    std::ranges::copy_if(values, std::back_inserter(active),
                         [&](ir::Value value) { return (*this)[value]; });
    return active;
}

}  // namespace fw::derive
