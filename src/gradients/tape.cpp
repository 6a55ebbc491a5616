#include "gradients/tape.h"

#include "gradients/recipe_rules.h"
#include "gradients/replay.h"
#include "support/fail.h"
#include "support/scope_exit.h"
#include "support/text.h"

namespace fw::gradients {
namespace {

using lazy::Edge;
using lazy::Node;
using lazy::Result;

/// The sum of what a result's readers have handed back.
class Adjoint {
public:
    explicit Adjoint(const Result& result) : result_(&result) {}

    bool has_holes = false;

    bool is_empty() const { return !whole_ && parts_.empty(); }

    /// The part broadcasts to the view's shape, or else to the result's.
    void add(const std::optional<Layout>& view, Handle part) {
        constexpr std::size_t most_waiting = 16;
        part = converted(part, result_->dtype);
        if (!view) {
            whole_ = whole_ ? ufunc("add", {whole_, part}) : part;
            is_own_ = false;
            return;
        }
        has_holes = true;
        Layout place = *view;
        for (int axis = 0; axis < place.rank(); ++axis) {
            if (place.strides[axis] == 0 && place.shape[axis] > 1) place.shape[axis] = 1;
        }
        parts_.emplace_back(
            place, place == *view ? part : summed_to(broadcast(part, view->shape), place.shape));
        if (parts_.size() > most_waiting) total();
    }

    /// Those that are sums, which can share a pass over the data.
    void list_sums(std::vector<Handle>& all) const {
        for (const auto& [place, part] : parts_) {
            if (!part->is_stored() && part->recipe.follows_reduction) all.push_back(part);
        }
        if (whole_ && !whole_->is_stored() && whole_->recipe.follows_reduction)
            all.push_back(whole_);
    }

    Handle total() {
        if (parts_.empty()) return whole_;
        std::vector<Handle> sums;
        list_sums(sums);
        lazy::evaluate(std::move(sums));
        own();
        for (const auto& [place, part] : std::exchange(parts_, {})) {
            const Handle target = part_of(whole_, place);
            lazy::assign(target, {ufunc("add", {target, part})});
        }
        return whole_;
    }

    /// Returns what it had there, which is then 0.
    Handle take_part(const Layout& place) {
        total();
        own();
        const Handle target = part_of(whole_, place);
        const Handle part = copied(target, target->shape);
        const Item zero(0);
        lazy::assign(target, {nullptr, &zero.number});
        return part;
    }

    /// As the adjoint of an earlier version, which has no other reader that has handed anything
    /// back.
    void hand_to(Adjoint& earlier) {
        if (earlier.whole_) return earlier.add(std::nullopt, whole_);
        earlier.whole_ = whole_;
        earlier.is_own_ = is_own_;
    }

private:
    void own() {
        if (!std::exchange(is_own_, true))
            whole_ = whole_ ? copied(whole_, result_->shape)
                            : filled(*result_->node->home, result_->dtype, result_->shape, 0);
    }

    const Result* result_;
    Handle whole_;
    /// It is stored in C order, and nothing else has its memory.
    bool is_own_ = false;
    std::vector<std::pair<Layout, Handle>> parts_;
};

/// One way back through a trace.
class Sweep {
public:
    Sweep(lazy::Trace& trace, std::size_t start, std::size_t end,
          std::span<const Result* const> variables, std::span<const Edge> outputs)
        : start_(start),
          is_variable_(end - start),
          is_varying_(end - start),
          nodes_(needed_by(trace, outputs)),
          replay_(trace, nodes_) {
        for (const Result* variable : variables)
            is_variable_[variable->node->number - start] =
                is_varying_[variable->node->number - start] = true;
        for (const Node* node : nodes_) {
            if (std::ranges::any_of(node->operands, [&](const Edge& edge) { return varies(edge); }))
                is_varying_[node->number - start] = true;
        }
    }

    bool varies(const Edge& edge) const {
        return edge.source != nullptr && is_float(edge.source->dtype) &&
               edge.source->node->number >= start_ &&
               is_varying_[edge.source->node->number - start_];
    }

    Adjoint& adjoint_of(const Result& result) {
        return adjoints_.try_emplace(&result, result).first->second;
    }

    void run() {
        for (std::size_t place = nodes_.size(); place-- > 0;) {
            const Node& node = *nodes_[place];
            const auto has_adjoint = [&](const Result& result) {
                const auto known = adjoints_.find(&result);
                return known != adjoints_.end() && !known->second.is_empty();
            };
            if (is_variable_[node.number - start_] ||
                std::ranges::none_of(node.results, has_adjoint))
                continue;
            // A loop's way back repeats where the loop did.
            recording().site = node.recipe.site != 0 ? node.recipe.site ^ 0x80 : 0;
            const bool has_holes = leaves_holes(node) || adjoint_of(node.results[0]).has_holes;
            for (const Edge& edge : node.operands) {
                if (has_holes && varies(edge)) adjoint_of(*edge.source).has_holes = true;
            }
            node.place ? pass_write(node) : pass_other(node, place);
            for (const Result& result : node.results) adjoints_.erase(&result);
        }
    }

private:
    std::vector<Node*> needed_by(lazy::Trace& trace, std::span<const Edge> outputs) const {
        std::vector<bool> is_needed(is_varying_.size());
        const auto need = [&](std::span<const Edge> edges) {
            for (const Edge& edge : edges) {
                if (edge.source != nullptr && edge.source->node->number >= start_)
                    is_needed[edge.source->node->number - start_] = true;
            }
        };
        need(outputs);
        std::vector<Node*> nodes;
        for (std::size_t i = is_needed.size(); i-- > 0;) {
            if (is_needed[i]) need(nodes.emplace_back(&trace.nodes[start_ + i])->operands);
        }
        std::ranges::reverse(nodes);
        return nodes;
    }

    void hand_back(const Edge& edge, const Handle& part) {
        if (part) adjoint_of(*edge.source).add(edge.view, part);
    }

    void pass_write(const Node& node) {
        Adjoint& own = adjoint_of(node.results[0]);
        const Handle part = own.take_part(*node.place);
        if (varies(node.operands[0])) own.hand_to(adjoint_of(*node.operands[0].source));
        if (varies(node.operands[1]))
            hand_back(node.operands[1], summed_to(part, node.operands[1].shape));
    }

    void pass_other(const Node& node, std::size_t place) {
        std::optional<std::vector<lazy::Operand>> found;
        const auto operands = [&]() -> const std::vector<lazy::Operand>& {
            return found ? *found : found.emplace(replay_.operands_of(place));
        };
        std::vector<Handle> adjoints;
        for (const Result& result : node.results) {
            const Handle total = adjoint_of(result).total();
            adjoints.push_back(total && node.operation ? broadcast(total, result.shape) : total);
        }
        std::vector<bool> wanted;
        for (const Edge& edge : node.operands) wanted.push_back(varies(edge));
        const std::vector<Handle> parts =
            node.operation ? node.operation->pull_back(operands(), adjoints, wanted)
                           : std::vector<Handle>();
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            if (!wanted[i]) continue;
            const Edge& edge = node.operands[i];
            if (recording().site != 0) recording().site += std::uint64_t{1} << 48;
            hand_back(edge, node.operation ? summed_to(parts[i], edge.shape)
                                           : pull_back_recipe(node, i, adjoints[0],
                                                              adjoint_of(node.results[0]).has_holes,
                                                              operands));
        }
    }

    std::size_t start_;
    std::vector<bool> is_variable_;
    std::vector<bool> is_varying_;
    std::vector<Node*> nodes_;
    Replay replay_;
    std::map<const Result*, Adjoint> adjoints_;
};

}  // namespace

Tape::Tape() {
    std::tie(trace_, level_) = lazy::Trace::open();
}

Tape::~Tape() {
    if (level_->is_live) trace_->close(*level_);
}

Handle Tape::watch(const Handle& primal) {
    if (!level_->is_live) fail(ErrorKind::argument, "the tape has been stopped");
    Handle variable = trace_->variable(primal);
    variables_.push_back(&trace_->nodes.back().results[0]);
    return variable;
}

void Tape::stop(std::span<const Handle> outputs) {
    if (!level_->is_live) fail(ErrorKind::argument, "the tape has been stopped");
    for (const Handle& output : outputs) {
        outputs_.push_back(lazy::is_traced(*output) ? trace_->edge_for({output, output->dtype})
                                                    : Edge{.shape = output->shape});
        pending_outputs_.push_back(output->weak_from_this());
    }
    end_ = trace_->nodes.size();
    trace_->close(*level_);
}

std::vector<Handle> Tape::pull_back(std::span<const Handle> cotangents) const {
    if (level_->is_live) fail(ErrorKind::argument, "the tape must be stopped first");
    if (cotangents.size() != outputs_.size())
        fail(ErrorKind::argument, "there are {} for {}", count_of(cotangents.size(), "cotangent"),
             count_of(outputs_.size(), "output"));
    const ScopeExit restore([site = recording().site] { recording().site = site; });
    Sweep sweep(*trace_, level_->start, end_, variables_, outputs_);
    for (std::size_t i = 0; const Edge& output : outputs_) {
        const Handle& cotangent = cotangents[i++];
        if (cotangent->shape != output.shape)
            fail(ErrorKind::argument, "an output of shape {} cannot have a cotangent of shape {}",
                 shape_text(output.shape.all()), shape_text(cotangent->shape.all()));
        if (!sweep.varies(output)) continue;
        Adjoint& adjoint = sweep.adjoint_of(*output.source);
        adjoint.has_holes = adjoint.has_holes || output.shape.size() > 0 || outputs_.size() > 1;
        adjoint.add(output.view, cotangent);
    }
    sweep.run();

    std::vector<Handle> sums;
    for (const auto& output : pending_outputs_) {
        if (Handle own = output.lock();
            own && own->is_wanted() && !own->is_stored() && own->recipe.follows_reduction)
            sums.push_back(own);
    }
    for (const Result* variable : variables_) sweep.adjoint_of(*variable).list_sums(sums);
    lazy::evaluate(std::move(sums));
    std::vector<Handle> gradients;
    for (const Result* variable : variables_) {
        const Handle total = sweep.adjoint_of(*variable).total();
        gradients.push_back(
            total ? ufunc(name_of(variable->dtype), {broadcast(total, variable->shape)})
                  : filled(*variable->node->home, variable->dtype, variable->shape, 0));
    }
    return gradients;
}

}  // namespace fw::gradients
