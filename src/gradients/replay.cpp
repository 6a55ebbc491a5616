#include "gradients/replay.h"

namespace fw::gradients {

using lazy::Edge;
using lazy::Node;
using lazy::Operand;

Replay::Replay(lazy::Trace& trace, std::vector<Node*> nodes)
    : trace_(trace), nodes_(std::move(nodes)) {
    // Most of a stretch's values are fused, and so never stored.
    constexpr std::size_t largest_in_stretch = 64;
    constexpr std::size_t least_bytes = 1 << 20;
    most_bytes_ = least_bytes;
    for (std::size_t place = 0; const Node* node : nodes_) {
        for (const Edge& edge : node->operands) last_uses_[edge.source] = place;
        std::size_t bytes = 0;
        for (const lazy::Result& result : node->results)
            bytes += count_elements(result.shape.all()) * size_of(result.dtype);
        most_bytes_ = std::max(most_bytes_, largest_in_stretch * bytes);
        bytes_before_.push_back(bytes_before_.back() +
                                (node->place ? node->place->bytes() : bytes));
        writes_ = writes_ || node->place;
        ++place;
    }
}

std::vector<Operand> Replay::operands_of(std::size_t place) {
    const std::uint64_t site = recording().site;
    if (!first_ || place < *first_) load_stretch(place);
    for (; !undos_.empty() && undos_.back().place >= place; undos_.pop_back()) {
        const lazy::Untraced untraced;
        const Undo& undo = undos_.back();
        lazy::assign(undo.target, {undo.old});
        trace_.label(undo.target, *nodes_[undo.place]->operands[0].source);
    }
    recording().site = site;
    return operands_from(*nodes_[place], stretch_);
}

void Replay::load_stretch(std::size_t last) {
    const lazy::Untraced untraced;
    // What is pending would keep the last stretch in memory.
    if (first_) lazy::evaluate_own();
    stretch_.clear();
    undos_.clear();
    while (checkpoints_.back().place > last) checkpoints_.pop_back();
    for (std::size_t from = checkpoints_.back().place;
         bytes_before_[last] - bytes_before_[from] > most_bytes_;) {
        from += (last - from + 3) / 4;
        checkpoints_.push_back(advanced(checkpoints_.back(), from, false));
        std::vector<Handle> live;
        for (const auto& [result, value] : checkpoints_.back().live) live.push_back(value);
        lazy::evaluate(std::move(live));
    }
    first_ = checkpoints_.back().place;
    stretch_ = checkpoints_.back().live;
    advanced(checkpoints_.back(), last, true);
}

Replay::State Replay::advanced(State state, std::size_t end, bool keeps_all) {
    scratch_.clear();
    for (; state.place < end; ++state.place) {
        Node& node = *nodes_[state.place];
        const std::vector<Handle> values = run(state.place, state.live, keeps_all);
        for (std::size_t i = 0; lazy::Result & result : node.results) {
            const Handle& value = values[i++];
            // An outer level sees the rules' operations as operations on the original.
            if (node.is_active() && is_float(result.dtype)) trace_.label(value, result);
            if (last_uses_.contains(&result)) state.live[&result] = value;
            // This handle is not a user's, and so does not have the value stored.
            if (keeps_all) stretch_[&result] = value->shared_from_this();
        }
        for (const Edge& edge : node.operands) {
            if (last_uses_[edge.source] == state.place) state.live.erase(edge.source);
        }
    }
    return state;
}

std::vector<Operand> Replay::operands_from(const Node& node, const Values& values) const {
    std::vector<Operand> operands;
    for (const Edge& edge : node.operands) {
        Handle& value = operands.emplace_back(edge.operand).value;
        if (edge.kept) {
            value = kept_value(edge);
        } else if (edge.source != nullptr) {
            value = edge.view ? part_of(values.at(edge.source), *edge.view)
                              : values.at(edge.source)->shared_from_this();
        }
        if (!edge.operand.shifts.empty()) lazy::elements_of(value);
    }
    return operands;
}

Handle Replay::kept_value(const Edge& edge) const {
    Handle value = std::make_shared<lazy::Value>(*edge.kept);
    if (edge.source == nullptr || !edge.source->node->is_active()) return value;
    // Its memory may have been copied or changed since, and so no longer says what it depends on.
    const lazy::Untraced untraced;
    Node& node = trace_.add({edge}, value->home);
    node.recipe = {std::string(name_of(value->dtype)), {}};
    node.operands[0].operand.shifts.clear();
    const Handle copy = ufunc(node.recipe.function, {value});
    trace_.label(copy, node.results.emplace_back(lazy::Result{&node, value->dtype, value->shape}));
    return copy;
}

std::vector<Handle> Replay::run(std::size_t place, const Values& values, bool keeps_all) {
    const Node& node = *nodes_[place];
    const lazy::Result& result = node.results[0];
    if (Handle original = result.original.lock();
        original && !original->is_stored() && checkpoints_.size() == 1 && keeps_all && !writes_)
        return {original};
    std::vector<Operand> operands = operands_from(node, values);
    if (node.operation) return node.operation->run(operands);
    if (node.place) return {write(place, operands, keeps_all)};
    lazy::Recipe recipe = node.recipe;
    recipe.operands = std::move(operands);
    return {lazy::record(std::move(recipe), result.dtype, result.shape, *node.home)};
}

Handle Replay::write(std::size_t place, std::span<const Operand> operands, bool keeps_all) {
    const Node& node = *nodes_[place];
    // A derivative's own trace reads a version after the next has been written.
    const bool is_scratch = !node.operands[0].kept &&
                            last_uses_.at(node.operands[0].source) == place &&
                            scratch_.erase(node.operands[0].source) > 0;
    const Handle whole =
        is_scratch ? operands[0].value : copied(operands[0].value, node.results[0].shape);
    const Handle target = part_of(whole, *node.place);
    if (keeps_all && is_scratch) undos_.push_back({place, target, copied(target, target->shape)});
    const runtime::Argument number{.number = operands[1].number, .is_weak = false};
    lazy::assign(target, {operands[1].value, &number});
    scratch_.insert(&node.results[0]);
    return whole;
}

}  // namespace fw::gradients
