#include "runtime/reducer.h"
#include <algorithm>
#include <atomic>
#include <deque>
#include "ir/analysis.h"
#include "ir/passes.h"
#include "runtime/pass.h"
#include "runtime/recording.h"
#include "runtime/registry.h"
#include "runtime/schedule.h"
#include "runtime/shortcut.h"
#include "runtime/staging.h"
#include "runtime/streaming/stream.h"
#include "support/fail.h"

namespace fw::runtime {

using ir::Role;

namespace {

/// A thread's latest, of any kernels, newest first.
struct Recordings : std::deque<Recording> {
    static constexpr std::size_t most = 8;
};

std::atomic<std::uint64_t> reducers_made = 0;

/// Whether some arrays have been left on the host.
bool must_stream(const Queue& queue, const Slots& slots) {
    return !queue.is_host && std::ranges::any_of(slots, [](const Argument* argument) {
        return !argument->number && argument->array.is_on_host();
    });
}

/// Only Philox takes upper products before lowering. Neighbours' loops would run apart.
bool draws_once(const ir::Function& function) {
    constexpr double most_cost = 4000;
    return contains(function, ir::Op::mul_high) && !contains(function, ir::Op::loop) &&
           cost_of(function, function.body) <= most_cost;
}

/// Whether a check can fail before the last total is found.
bool can_fault_early(const ir::Function& function) {
    std::vector<std::uint32_t> early;
    for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
        const ir::Parameter& parameter = function.parameters[i];
        const bool has_launch_shape =
            parameter.is_output() &&
            !(parameter.shaped_by &&
              std::ranges::all_of(*parameter.shaped_by, [&](std::uint32_t source) {
                  return function.parameters[source].role == Role::total;
              }));
        if (parameter.role == Role::term || has_launch_shape) early.push_back(i);
    }
    const ir::Function part = slice(function, early, true);
    return contains(part, ir::Op::check) || contains(part, ir::Op::guard);
}

/// Whether some array's elements are checked on their way in or out.
bool has_checked_arrays(Parameters parameters, const Slots& slots) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i]->number) continue;
        const DType stored = slots[i]->array.type;
        if ((parameters[i].is_input() && is_checked_on_load(parameters[i].type, stored)) ||
            (parameters[i].is_output() && is_checked_on_store(parameters[i].type, stored)))
            return true;
    }
    return false;
}

}  // namespace

/// The launches of one call, and the totals and partials that pass between them.
class Reducer::Call {
public:
    Call(Reducer& reducer, const Venue& venue, const Slots& slots, const LaunchShape& shape)
        : reducer_(reducer),
          parameters_(reducer.function_.parameters),
          venue_(venue),
          slots_(slots),
          shape_(shape),
          // Printed lines come in order only from one lane.
          limits_(reducer.prints_ ? SweepLimits() : venue.queue.device.limits.sweeps),
          made_(parameters_.size()) {}

    Event run() {
        if (!streams_) recording_.emplace(reducer_.number_, venue_.queue, slots_, shape_.axes);
        Schedule schedule(parameters_, shape_, venue_.queue.device.features.can_scatter);
        while (std::optional<Stage> stage = schedule.propose(true)) {
            if (stage->phases.size() > 1 && !is_one_pass(*stage))
                *stage = schedule.propose(false).value();
            run_stage(*stage);
            schedule.complete(*stage);
        }
        if (recording_) keep(std::move(*recording_));
        return last_;
    }

private:
    static void keep(Recording recording) {
        auto& recordings = per_thread<Recordings>();
        recording.finish();
        recordings.push_front(std::move(recording));
        if (recordings.size() > Recordings::most) recordings.pop_back();
    }

    const Array* array_of(std::size_t i) const {
        if (i < slots_.size()) return slots_[i]->number ? nullptr : &slots_[i]->array;
        return made_[i] ? &*made_[i] : nullptr;
    }

    void make(std::uint32_t i, Axes shape) {
        if (parameters_[i].has_row) shape.push_back(parameters_[i].width);
        const DType type = parameters_[i].type;
        const bool is_streamed =
            streams_ && !fits_easily(venue_.queue, count_elements(shape.all()) * size_of(type));
        made_[i] = Array::allocate(is_streamed ? cpu_queue() : venue_.queue, type, shape);
        if (venue_.shortcut != nullptr) venue_.shortcut->hold(*made_[i]);
    }

    void describe(Pass& pass, std::size_t i) const {
        const ir::Parameter& parameter = parameters_[i];
        Operand& operand = pass.operands[i] = {};
        Binding& binding = pass.variant.bindings[i];
        const int rank = pass.domain.size();
        if (parameter.role >= Role::term)
            return describe_array(parameter, *made_[i], rank, operand, binding);
        runtime::describe(parameters_, i, slots_, shape_, rank, operand, binding);
    }

    /// What it is computed from, apart from the totals of its own stage.
    void describe_sources(Pass& pass, std::uint32_t computed, const Stage& stage) const {
        const std::vector<std::uint32_t> own = stage.computed();
        const auto& sources = parameters_[computed].shaped_by;
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            const ir::Parameter& parameter = parameters_[i];
            const bool is_source =
                sources ? std::ranges::count(*sources, i) > 0 && std::ranges::count(own, i) == 0
                        : parameter.is_input() || parameter.is_indexed || parameter.is_counter();
            if (is_source || parameter.role == Role::size || parameter.role == Role::stride)
                describe(pass, i);
        }
    }

    /// A result has only the axes that are kept, though perhaps with others of length 1.
    void describe_results(Pass& pass, const Stage& stage) {
        pass.sweep.results = stage.results;
        for (const std::uint32_t i : stage.results) {
            if (parameters_[i].role == Role::total) make(i, shape_.own[i]);
            if (parameters_[i].is_output()) describe_sources(pass, i, stage);
            Operand& operand = pass.operands[i] = {};
            describe_array(parameters_[i], *array_of(i), most_axes, operand,
                           pass.variant.bindings[i]);
            const PerAxis own = std::exchange(operand.strides, {});
            const auto* next = own.begin();
            for (int axis = 0; axis < pass.domain.size(); ++axis) {
                if (stage.reduced[axis] || pass.domain[axis] == 1) continue;
                next =
                    std::find_if(next, own.end(), [](std::int64_t stride) { return stride != 0; });
                operand.strides[axis] = *next++;
            }
        }
    }

    Pass first_pass(const Stage& stage) const {
        Pass pass(parameters_, stage.domain);
        pass.sweep.phases = stage.phases;
        for (const auto& [terms, outputs] : stage.phases) {
            for (const std::uint32_t i : terms) describe_sources(pass, i, stage);
            for (const std::uint32_t i : outputs) {
                describe_sources(pass, i, stage);
                describe(pass, i);
            }
        }
        const auto is_stored_as_it_is = [&](std::uint32_t i) {
            return pass.variant.bindings[i].storage == parameters_[i].type;
        };
        pass.sweep.keeps_terms =
            limits_.keeps_terms && stage.phases.size() > 1 &&
            std::ranges::all_of(stage.phases.back().outputs, is_stored_as_it_is);
        return pass;
    }

    /// Leaves the pass with one reduced axis to walk, and the others merged into it where they can
    /// be.
    Walk plan(Pass& pass, AxisSet& reduced) const {
        if (reduced.none()) {
            pass.domain.push_back(1);
            reduced.set(pass.domain.size() - 1);
        }
        if (!venue_.is_reproducible) merge_reduced_axes(pass.domain, reduced, pass.operands);
        Workload workload = reducer_.workload_;
        workload.can_fault = workload.can_fault || has_checked_arrays(parameters_, slots_);
        if (pass.sweep.combines) workload = {2, workload.has_doubles, false};
        const Walk walk =
            venue_.is_reproducible
                ? plan_fixed_walk(pass.domain, reduced, limits_)
                : plan_walk(pass.domain, reduced, pass.leading_strides(reduced), workload, limits_);
        if (walk.length == 0) pass.domain = reduced_shape(pass.domain, reduced, true);
        return walk;
    }

    static Axes partial_shape(const Pass& pass, const Walk& walk) {
        Axes shape = pass.domain;
        shape[walk.axis] = walk.parts * walk.results_per_part();
        return shape;
    }

    bool is_one_pass(const Stage& stage) const {
        Pass pass = first_pass(stage);
        AxisSet reduced = stage.reduced;
        const Walk walk = plan(pass, reduced);
        return count_along(partial_shape(pass, walk), reduced) == 1;
    }

    void run_stage(Stage stage) {
        if (count_along(stage.domain, ~stage.reduced) == 0) {
            for (const std::uint32_t i : stage.results) {
                if (parameters_[i].role == Role::total) make(i, shape_.own[i]);
            }
            return;
        }
        if (!venue_.queue.device.features.has_int64 &&
            count_along(stage.domain, stage.reduced) > INT32_MAX) {
            fail(ErrorKind::device,
                 "{} has no int64, which a reduction of over {} elements needs; use another device",
                 venue_.queue.id, INT32_MAX);
        }
        Pass pass = first_pass(stage);
        const Walk walk = stage.phases.empty() ? Walk() : run_until_last_pass(pass, stage);
        describe_results(pass, stage);
        submit(pass, walk);
    }

    /// Runs passes that leave partial results, until one more will finish. That one is left in
    /// `pass`.
    Walk run_until_last_pass(Pass& pass, Stage& stage) {
        const std::vector<std::uint32_t>& terms = stage.phases[0].terms;
        for (;;) {
            const Walk walk = plan(pass, stage.reduced);
            const Axes partials = partial_shape(pass, walk);
            if (count_along(partials, stage.reduced) == 1) return walk;
            for (const std::uint32_t term : terms) {
                make(ir::partials_of(term), partials);
                describe(pass, ir::partials_of(term));
                pass.sweep.results.push_back(ir::partials_of(term));
            }
            submit(pass, walk);

            pass = Pass(parameters_, partials);
            pass.sweep.phases = {{.terms = terms}};
            pass.sweep.combines = true;
            for (const std::uint32_t term : terms) {
                made_[term] = std::exchange(made_[ir::partials_of(term)], std::nullopt);
                describe(pass, term);
            }
        }
    }

    void submit(Pass& pass, const Walk& walk) {
        // Each launch is said to read all that came before, so the last one inherits any failure.
        std::vector<Use> uses;
        std::vector<Cargo> cargo;
        touches_.clear();
        for (std::uint32_t i = 0; i < parameters_.size(); ++i) {
            const Array* array = array_of(i);
            if (array == nullptr) continue;
            const bool writes = pass.writes(i);
            const bool reads = parameters_[i].is_input() || (i >= slots_.size() && !writes);
            touches_.push_back({i, array, reads, writes});
            note_use(uses, *array, reads, writes);
            if (streams_ && array->is_on_host() &&
                pass.variant.bindings[i].access != Access::scalar)
                cargo.push_back(
                    {i, !writes || parameters_[i].is_input() || parameters_[i].is_indexed, writes});
        }
        last_ = nullptr;  // An event that is held costs a fence.
        if (cargo.empty()) {
            last_ = launch(venue_, pass, walk, uses);
        } else {
            launch_in_chunks(pass, walk, uses, cargo);
        }
    }

    Event launch(const Venue& venue, Pass& pass, const Walk& walk, std::span<const Use> uses) {
        if (!pass.sweep.phases.empty()) pass.follow(walk);
        Routine& routine = reducer_.routine_for(pass.sweep);
        Launch launch = pass.launch_on(venue.queue.device, routine.function.parameters, walk);
        if (recording_ && !recording_->add(routine, launch, pass.variant, touches_))
            recording_.reset();
        return routine.submit(venue, launch, pass.variant, uses);
    }

    void launch_in_chunks(const Pass& whole, const Walk& walk, const std::vector<Use>& uses,
                          std::span<const Cargo> cargo) {
        const bool walks = walk.length > 0;
        const Stretches stretches =
            walks ? Stretches{walk.axis, walk.stretch, whole.sweep.results, walk.results_per_part()}
                  : Stretches();
        stream(venue_, parameters_, {whole.domain, whole.operands, whole.variant, uses}, cargo,
               stretches, [&](const Venue& venue, Work& chunk) {
                   Pass pass = whole;
                   pass.domain = chunk.shape;
                   pass.operands = chunk.operands;
                   pass.variant = chunk.variant;
                   return launch(venue, pass, walks ? walk.shortened(chunk.shape[walk.axis]) : walk,
                                 chunk.uses);
               });
    }

    Reducer& reducer_;
    Parameters parameters_;
    const Venue& venue_;
    const Slots& slots_;
    const LaunchShape& shape_;
    const SweepLimits limits_;
    const bool streams_ = must_stream(venue_.queue, slots_);
    /// For each total and partials, its array. A term has the partials that are being combined.
    std::vector<std::optional<Array>> made_;
    /// Of the pass that is being launched.
    std::vector<Touch> touches_;
    std::optional<Recording> recording_;
    Event last_;
};

Reducer::Reducer(const ir::Function& function)
    : function_(function),
      number_(reducers_made++),
      workload_{cost_of(function, function.body), uses_type(function, DType::float64),
                can_fault_early(function), draws_once(function)},
      prints_(contains(function, ir::Op::print)) {}

Event Reducer::run(const Venue& venue, const Slots& slots, const LaunchShape& shape) {
    for (const Recording& recording : per_thread<Recordings>()) {
        if (recording.suits(number_, venue.queue, slots, shape.axes) &&
            !must_stream(venue.queue, slots))
            return recording.replay(venue, slots);
    }
    return Call(*this, venue, slots, shape).run();
}

Routine& Reducer::routine_for(const lower::Sweep& sweep) {
    return swept_
        .find_or_add([&](const Swept& candidate) { return candidate.sweep == sweep; },
                     [&] { return Swept{sweep, Routine(lower::apply_sweep(function_, sweep))}; })
        .routine;
}

}  // namespace fw::runtime
