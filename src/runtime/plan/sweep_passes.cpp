// The passes of a stage whose reductions commute.
#include <algorithm>

#include "runtime/plan/blocking.h"
#include "runtime/plan/coalescing.h"
#include "runtime/plan/launch_axes.h"
#include "runtime/plan/plan_writer.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

class SweepPasses {
public:
    explicit SweepPasses(PlanWriter& writer) : writer_(writer) {}

    bool is_one_pass(const graph::Stage& stage) {
        auto [domain, reduced] = writer_.shapes.domain(stage.phases[0].reductions[0]);
        if (count_along(domain, ~reduced) == 0) return true;
        Pass pass = first_pass(stage, domain);
        const Axes partials = tile(pass, reduced);
        return count_along(partials, reduced) == 1;
    }

    /// Passes that leave partial results, and then one that finishes.
    void add_sweeps(const graph::Stage& stage) {
        auto [domain, reduced] = writer_.shapes.domain(stage.phases[0].reductions[0]);
        if (count_along(domain, ~reduced) == 0) return;
        if (!writer_.target.features.has_int64 && count_along(domain, reduced) > INT32_MAX) {
            fail(ErrorKind::device,
                 "{} has no int64, which a reduction of over {} elements needs; use another device",
                 writer_.target.name, INT32_MAX);
        }
        Pass pass = first_pass(stage, domain);
        for (Axes partials = tile(pass, reduced); count_along(partials, reduced) > 1;
             partials = tile(pass, reduced))
            pass = add_partial(std::move(pass), partials);
        describe_ending(pass, reduced, writer_.shapes[stage.phases[0].reductions[0]]);
        writer_.add(std::move(pass));
    }

private:
    /// With all that it reads, and the outputs of its walks.
    Pass first_pass(const graph::Stage& stage, const Axes& domain) {
        Pass pass = writer_.pass_for(stage, domain);
        const graph::Fusion& fusion = pass.stage->fusion;
        pass.sweep.phases = fusion.phases;
        std::vector<bool> is_apart(pass.operands.size());
        for (std::size_t i = 0; i < is_apart.size(); ++i)
            is_apart[i] = pass.stage->is_read_at_end[i] && !pass.stage->is_walked[i];
        for (const std::uint32_t i : fusion.results) is_apart[i] = true;
        for (const graph::Fusion::Phase& phase : fusion.phases) {
            for (const auto& [combiner, terms, totals, carries, is_blank] : phase.reductions) {
                for (std::size_t i = 0; i < terms.size(); ++i)
                    is_apart[terms[i]] = is_apart[totals[i]] = true;
            }
        }
        for (std::uint32_t i = 0; i < is_apart.size(); ++i) {
            if (!is_apart[i]) writer_.describe(pass, i, domain.size());
        }
        const auto is_stored_as_it_is = [&](std::uint32_t i) {
            return pass.variant.bindings[i].storage == pass.parameters()[i].type;
        };
        pass.sweep.keeps_values =
            writer_.target.limits.sweeps.keeps_values && fusion.phases.size() > 1 &&
            std::ranges::all_of(fusion.phases.back().outputs, is_stored_as_it_is);
        return pass;
    }

    /// Leaves the pass with one reduced axis to walk, and the others merged into it where they can
    /// be. Returns the shape of what it leaves.
    Axes tile(Pass& pass, AxisSet& reduced) const {
        if (reduced.none()) {
            pass.domain.push_back(1);
            reduced.set(pass.domain.size() - 1);
        }
        const SweepLimits limits =
            pass.stage->prints ? SweepLimits() : writer_.target.limits.sweeps;
        if (writer_.kernel.precision == Precision::reproducible) {
            pass.tiling = fixed_tiling(pass.domain, reduced, limits);
        } else {
            merge_axes(pass.domain, reduced, pass.operands);
            TermProfile profile = pass.stage->profile;
            profile.can_fault = profile.can_fault || pass.has_checked_arrays();
            if (pass.sweep.combines)
                profile = {.cost = 2, .has_doubles = profile.has_doubles, .is_straight = true};
            pass.variant.in_place = writer_.in_place;
            const PerAxis strides = pass.leading_strides(reduced);
            pass.tiling = choose_tiling(pass.domain, reduced, strides, profile, limits);
            if (writer_.target.limits.vector_bytes > 0 && profile.is_straight &&
                strides != PerAxis{} && pass.tiling.length > 0)
                improve_tiling(pass, reduced, profile, writer_.target.limits);
            if (writer_.target.limits.largest_group > 1) unroll_short_walk(pass, profile, limits);
        }
        if (pass.tiling.length == 0) pass.domain = reduced_shape(pass.domain, reduced, true);
        Axes partials = pass.domain;
        partials[pass.tiling.axis] = pass.tiling.results();
        return partials;
    }

    /// Returns the pass that combines what it leaves.
    Pass add_partial(Pass pass, const Axes& partials) {
        Pass next(*pass.stage, partials);
        next.sweep.phases = {{pass.sweep.phases[0].reductions}};
        next.sweep.combines = true;
        for (const auto& [combiner, terms, totals, carries, is_blank] :
             next.sweep.phases[0].reductions) {
            for (std::size_t i = 0; i < terms.size(); ++i) {
                const std::uint32_t slot =
                    writer_.add_temporary(pass.parameters()[totals[i]], partials, false);
                pass.sweep.results.push_back(totals[i]);
                writer_.describe_as(pass, totals[i], slot);
                writer_.describe_as(next, terms[i], slot);
            }
        }
        writer_.add(std::move(pass));
        return next;
    }

    /// The results, and what they read beside the totals, which broadcasts to the first `total`.
    void describe_ending(Pass& pass, AxisSet reduced, const Axes& total) {
        const FusedStage& stage = *pass.stage;
        pass.sweep.results = stage.fusion.results;
        std::vector<bool> is_wanted = stage.is_read_at_end;
        for (const graph::Fusion::Phase& phase : stage.fusion.phases) {
            for (const auto& [combiner, terms, totals, carries, is_blank] : phase.reductions) {
                for (const std::uint32_t i : totals) is_wanted[i] = false;
            }
        }
        for (std::uint32_t i = 0; i < is_wanted.size(); ++i) {
            if (pass.is_result(i)) {
                writer_.describe_result(pass, i, reduced);
            } else if (is_wanted[i] && (pass.sweep.combines || !stage.is_walked[i])) {
                writer_.describe(pass, i, most_axes);
                const int missing = most_axes - total.size();
                pass.line_up(i, reduced, [&](int axis) {
                    return axis >= missing && total[axis - missing] > 1;
                });
            }
        }
    }

    PlanWriter& writer_;
};

}  // namespace

bool is_one_pass(PlanWriter& writer, const graph::Stage& stage) {
    return SweepPasses(writer).is_one_pass(stage);
}

void add_sweeps(PlanWriter& writer, const graph::Stage& stage) {
    SweepPasses(writer).add_sweeps(stage);
}

}  // namespace fw::runtime
