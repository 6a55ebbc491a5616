#include "runtime/schedule.h"
#include <algorithm>

namespace fw::runtime {
namespace {

using ir::Role;

void mark(std::vector<bool>& is_done, const std::vector<std::uint32_t>& parameters) {
    for (const std::uint32_t i : parameters) is_done[i] = true;
}

/// Whether broadcasting gives each element of the stage the total that its own row went into.
bool lines_up(const Axes& total, const Stage& stage) {
    const Axes kept = reduced_shape(stage.domain, stage.reduced, true);
    return total.size() <= kept.size() &&
           count_elements(total.all()) == count_elements(kept.all()) &&
           std::ranges::equal(total.all(), kept.all().last(total.size()));
}

}  // namespace

std::vector<std::uint32_t> Stage::computed() const {
    std::vector<std::uint32_t> all = results;
    for (const auto& [terms, outputs] : phases) {
        for (const std::uint32_t term : terms) all.insert(all.end(), {term, ir::total_of(term)});
        all.insert(all.end(), outputs.begin(), outputs.end());
    }
    return all;
}

Schedule::Schedule(Parameters parameters, const LaunchShape& shape, bool can_scatter)
    : parameters_(parameters), shape_(shape), can_scatter_(can_scatter) {
    // An indexed array is written as a side effect of the terms.
    for (const ir::Parameter& parameter : parameters) {
        is_done_.push_back(parameter.role != Role::term && parameter.role != Role::total &&
                           (!parameter.is_output() || parameter.is_indexed));
    }
}

std::span<const std::uint32_t> Schedule::sources_of(std::uint32_t i) const {
    if (!parameters_[i].shaped_by) return {};
    return *parameters_[i].shaped_by;
}

std::optional<Stage> Schedule::propose(bool is_one_pass) const {
    std::optional<Stage> map;
    for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
        if (is_done_[i]) continue;
        // Each term comes after those that it needs.
        if (parameters_[i].role == Role::term) return sweep_from(i, is_one_pass);
        if (!map) map = Stage{shape_.own[i]};
        if (shape_.own[i] == map->domain) map->results.push_back(i);
    }
    return map;
}

void Schedule::complete(const Stage& stage) {
    mark(is_done_, stage.computed());
}

Stage Schedule::sweep_from(std::uint32_t first, bool is_one_pass) const {
    Stage stage{shape_.own[first], reduced_axes(parameters_[first], shape_.own[first])};
    Flags is_done = is_done_;
    do {
        lower::Sweep::Phase phase;
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            if (!is_ready(i, stage, is_done)) continue;
            if (parameters_[i].is_output() && can_scatter_) phase.outputs.push_back(i);
            if (parameters_[i].role == Role::term &&
                reduced_axes(parameters_[i], stage.domain) == stage.reduced)
                phase.terms.push_back(i);
        }
        if (phase.terms.empty() && phase.outputs.empty()) break;
        stage.phases.push_back(phase);
        mark(is_done, stage.computed());
    } while (is_one_pass);

    for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
        if (!is_done[i] && parameters_[i].is_output() && follows_from_totals(i, is_done))
            stage.results.push_back(i);
    }
    mark(is_done, stage.results);
    for (std::uint32_t later = 0; later < parameters_.size(); ++later) {
        for (const std::uint32_t source : sources_of(later)) {
            const bool is_new = is_done[source] && !is_done_[source];
            if (!is_done[later] && is_new && std::ranges::count(stage.results, source) == 0)
                stage.results.push_back(source);
        }
    }
    return stage;
}

bool Schedule::is_ready(std::uint32_t i, const Stage& stage, const Flags& is_done) const {
    return !is_done[i] && shape_.own[i] == stage.domain &&
           std::ranges::all_of(sources_of(i), [&](std::uint32_t source) {
               return is_done_[source] || (is_done[source] && lines_up(shape_.own[source], stage));
           });
}

/// Whether it has the shape of the stage's totals, and needs only those and single numbers.
bool Schedule::follows_from_totals(std::uint32_t output, const Flags& is_done) const {
    bool uses_one = false;
    for (const std::uint32_t source : sources_of(output)) {
        const Axes& shape = shape_.own[source];
        const bool is_new = !is_done_[source];
        if (!is_done[source] ||
            !(is_new ? shape == shape_.own[output] : count_elements(shape.all()) == 1))
            return false;
        uses_one = uses_one || is_new;
    }
    return uses_one;
}

}  // namespace fw::runtime
