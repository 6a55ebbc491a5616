#include "runtime/plan/plan.h"

#include <algorithm>

#include "runtime/plan/blocking.h"
#include "runtime/plan/launch_axes.h"
#include "runtime/plan/operands.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

using graph::Id;
using graph::Ref;

class Planner {
public:
    Planner(const TypedKernel& kernel, const graph::Shapes& shapes, const Layouts& layouts,
            const Target& target)
        : kernel_(kernel), shapes_(shapes), layouts_(layouts), target_(target) {
        plan_.first_temporary =
            static_cast<std::uint32_t>(graph_.parameters.size() + kernel.numbers.nodes.size());
    }

    Plan run() && {
        graph::Schedule schedule(graph_, strategy_.storing, strategy_.dependencies, shapes_,
                                 target_.features.can_scatter);
        while (std::optional<graph::Stage> stage = schedule.propose(true)) {
            if (stage->phases.size() > 1 && !is_one_pass(*stage))
                *stage = schedule.propose(false).value();
            if (!stage->phases.empty()) {
                add_sweeps(*stage);
            } else if (strategy_.storing.is_library_product(stage->results[0])) {
                add_product(*stage);
            } else {
                add_map(*stage);
            }
            schedule.complete(*stage);
        }
        return std::move(plan_);
    }

private:
    /// A nest, and the slot of each operand that has one so far.
    struct Pass : LoopNest {
        using LoopNest::LoopNest;
        std::vector<Plan::Tie> ties = {};
    };

    std::uint32_t add_temporary(const ir::Parameter& element, Axes shape, bool is_whole) {
        if (element.has_row) shape.push_back(element.width);
        // Not every device can store a byte.
        const DType type = element.type == DType::boolean ? DType::int32 : element.type;
        plan_.temporaries.push_back({Layout::dense(type, shape), is_whole, 0});
        return static_cast<std::uint32_t>(plan_.first_temporary + plan_.temporaries.size() - 1);
    }

    std::uint32_t slot_of(Ref array) {
        const Id id = array.node;
        if (id < graph_.parameters.size()) return id;
        const std::vector<Id>& numbers = kernel_.numbers.nodes;
        if (graph_[id].is_on_host(graph::Map::Host::once))
            return graph_.parameters.size() +
                   (std::ranges::lower_bound(numbers, id) - numbers.begin());
        const auto [known, is_new] = slots_.try_emplace(array);
        if (is_new)
            known->second =
                add_temporary(graph_[array], shapes_[id], strategy_.storing.is_whole[id]);
        return known->second;
    }

    /// Null for a number.
    const Layout* layout_of(std::uint32_t slot) const {
        if (slot >= plan_.first_temporary)
            return &plan_.temporaries[slot - plan_.first_temporary].layout;
        return slot < layouts_.arrays.size() && layouts_.arrays[slot] ? &*layouts_.arrays[slot]
                                                                      : nullptr;
    }

    void describe(Pass& pass, std::uint32_t i, int rank) {
        const graph::Fusion& fusion = pass.stage->fusion;
        const ir::Parameter& parameter = pass.parameters()[i];
        const bool has_array = parameter.is_input() || parameter.is_output();
        static const Layout none;
        const Layout* base = &none;
        if (has_array || parameter.of) {
            const std::uint32_t slot = slot_of(graph_.base_of(fusion.ports[i].array));
            base = layout_of(slot);
            if (has_array) pass.ties.push_back({i, slot, base == nullptr});
        }
        if (base != nullptr)
            runtime::describe(fusion, i, shapes_, *base, rank, pass.operands[i],
                              pass.variant.bindings[i]);
    }

    void describe_partials(Pass& pass, std::uint32_t i, std::uint32_t slot) const {
        describe_array(pass.parameters()[i], *layout_of(slot), pass.domain.size(), pass.operands[i],
                       pass.variant.bindings[i]);
        pass.ties.push_back({i, slot});
    }

    void add(Plan::Command command) {
        for (const std::vector<std::uint32_t>* slots : {&command.reads, &command.writes}) {
            for (const std::uint32_t slot : *slots) {
                if (slot >= plan_.first_temporary)
                    plan_.temporaries[slot - plan_.first_temporary].last_command =
                        plan_.commands.size();
            }
        }
        plan_.commands.push_back(std::move(command));
    }

    void find_records(KernelLaunch& launch, std::span<const Plan::Tie> ties) const {
        std::vector<OperandInArray> operands;
        for (const auto [i, slot, is_number] : ties) {
            if (!launch.variant.bindings[i].step) continue;
            OperandInArray& own = operands.emplace_back(
                OperandInArray{i, slot, launch.operands[i].origin - layout_of(slot)->origin});
            const auto field = std::ranges::find(layouts_.fields, slot, &Layouts::Field::slot);
            if (field != layouts_.fields.end())
                own = {i, field->other, own.origin + field->distance};
        }
        join_records(launch.code->function.parameters, operands, launch.operands,
                     launch.launch.rank, launch.variant.bindings);
    }

    void add(Pass pass, bool is_on_host = false) {
        pass.variant.in_place = layouts_.in_place;
        pass.variant.is_reproducible = kernel_.precision == Precision::reproducible;
        std::vector<std::uint32_t> reads;
        std::vector<std::uint32_t> writes;
        for (const auto [i, slot, is_number] : pass.ties) {
            if (is_number) continue;
            const ir::Parameter& parameter = pass.parameters()[i];
            const bool is_written = pass.is_result(i) || pass.is_written_in_walk(i) ||
                                    (parameter.is_indexed && parameter.is_output());
            if (is_written) writes.push_back(slot);
            if (!is_written || parameter.role == ir::Role::inout) reads.push_back(slot);
        }
        KernelLaunch launch = launch_for(pass, target_);
        find_records(launch, pass.ties);
        add({Plan::RunKernel{std::move(launch), std::move(static_cast<LoopNest&>(pass)),
                             std::move(pass.ties), is_on_host},
             std::move(reads), std::move(writes)});
    }

    void add_map(const graph::Stage& stage) {
        const Id first = stage.results[0];
        if (count_elements(shapes_[first].all()) == 0) return;
        Pass pass(kernel_.fused(strategy_, stage), shapes_[first]);
        pass.sweep.results = pass.stage->fusion.results;
        for (std::uint32_t i = 0; i < pass.operands.size(); ++i)
            describe(pass, i, pass.domain.size());
        add(std::move(pass), graph_[first].is_on_host(graph::Map::Host::each_element));
    }

    /// An Output that is only the product is written by the library itself.
    void add_product(graph::Stage& stage) {
        const Id id = stage.results[0];
        for (const Id root : strategy_.dependencies.roots) {
            const auto* output = graph_[root].as<graph::Output>();
            if (output == nullptr || graph_[root].operands[0].node != id || slots_.contains({id}) ||
                layout_of(output->parameter)->type != graph_[Ref{id}].type)
                continue;
            slots_[{id}] = output->parameter;
            stage.results.push_back(root);
        }
        const std::span factors = std::span(graph_[id].operands).last(2);
        Plan::Multiply multiply;
        for (std::size_t i = 0; const Ref array : {factors[0], factors[1], Ref{id}}) {
            multiply.slots.at(i) = slot_of(graph_.base_of(array));
            multiply.layouts.at(i) =
                shapes_.layout_of(array.node, *layout_of(multiply.slots.at(i)));
            ++i;
        }
        const auto [a, b, c] = multiply.slots;
        add({multiply, {a, b}, {c}});
    }

    /// With all that it reads, and the outputs of its walks.
    Pass first_pass(const graph::Stage& stage, const Axes& domain) {
        Pass pass(kernel_.fused(strategy_, stage), domain);
        const graph::Fusion& fusion = pass.stage->fusion;
        pass.sweep.phases = fusion.phases;
        std::vector<bool> is_apart(pass.operands.size());
        for (std::size_t i = 0; i < is_apart.size(); ++i)
            is_apart[i] = pass.stage->is_read_at_end[i] && !pass.stage->is_walked[i];
        for (const std::uint32_t i : fusion.results) is_apart[i] = true;
        for (const graph::Fusion::Phase& phase : fusion.phases) {
            for (const auto& [combiner, terms, totals] : phase.reductions) {
                for (std::size_t i = 0; i < terms.size(); ++i)
                    is_apart[terms[i]] = is_apart[totals[i]] = true;
            }
        }
        for (std::uint32_t i = 0; i < is_apart.size(); ++i) {
            if (!is_apart[i]) describe(pass, i, domain.size());
        }
        const auto is_stored_as_it_is = [&](std::uint32_t i) {
            return pass.variant.bindings[i].storage == pass.parameters()[i].type;
        };
        pass.sweep.keeps_values =
            target_.limits.sweeps.keeps_values && fusion.phases.size() > 1 &&
            std::ranges::all_of(fusion.phases.back().outputs, is_stored_as_it_is);
        return pass;
    }

    /// Whether some array's elements are checked on their way in or out.
    static bool has_checked_arrays(const Pass& pass) {
        return std::ranges::any_of(pass.ties, [&](Plan::Tie tie) {
            const ir::Parameter& parameter = pass.parameters()[tie.operand];
            const DType stored = pass.variant.bindings[tie.operand].storage;
            return (parameter.is_input() && is_checked_on_load(parameter.type, stored)) ||
                   (parameter.is_output() && is_checked_on_store(parameter.type, stored));
        });
    }

    /// Leaves the pass with one reduced axis to walk, and the others merged into it where they can
    /// be. Returns the shape of what it leaves.
    Axes tile(Pass& pass, AxisSet& reduced) const {
        if (reduced.none()) {
            pass.domain.push_back(1);
            reduced.set(pass.domain.size() - 1);
        }
        const SweepLimits limits = pass.stage->prints ? SweepLimits() : target_.limits.sweeps;
        if (kernel_.precision == Precision::reproducible) {
            pass.tiling = fixed_tiling(pass.domain, reduced, limits);
        } else {
            merge_axes(pass.domain, reduced, pass.operands);
            TermProfile profile = pass.stage->profile;
            profile.can_fault = profile.can_fault || has_checked_arrays(pass);
            if (pass.sweep.combines)
                profile = {.cost = 2, .has_doubles = profile.has_doubles, .is_straight = true};
            pass.variant.in_place = layouts_.in_place;
            const PerAxis strides = pass.leading_strides(reduced);
            pass.tiling = choose_tiling(pass.domain, reduced, strides, profile, limits);
            if (target_.limits.vector_bytes > 0 && profile.is_straight && strides != PerAxis{} &&
                pass.tiling.length > 0)
                improve_tiling(pass, reduced, profile, target_.limits);
        }
        if (pass.tiling.length == 0) pass.domain = reduced_shape(pass.domain, reduced, true);
        Axes partials = pass.domain;
        partials[pass.tiling.axis] = pass.tiling.results();
        return partials;
    }

    bool is_one_pass(const graph::Stage& stage) {
        auto [domain, reduced] = shapes_.domain(stage.phases[0].reductions[0]);
        if (count_along(domain, ~reduced) == 0) return true;
        Pass pass = first_pass(stage, domain);
        const Axes partials = tile(pass, reduced);
        return count_along(partials, reduced) == 1;
    }

    /// Passes that leave partial results, and then one that finishes.
    void add_sweeps(const graph::Stage& stage) {
        auto [domain, reduced] = shapes_.domain(stage.phases[0].reductions[0]);
        if (count_along(domain, ~reduced) == 0) return;
        if (!target_.features.has_int64 && count_along(domain, reduced) > INT32_MAX) {
            fail(ErrorKind::device,
                 "{} has no int64, which a reduction of over {} elements needs; use another device",
                 target_.name, INT32_MAX);
        }
        Pass pass = first_pass(stage, domain);
        for (Axes partials = tile(pass, reduced); count_along(partials, reduced) > 1;
             partials = tile(pass, reduced))
            pass = add_partial(std::move(pass), partials);
        describe_ending(pass, reduced, shapes_[stage.phases[0].reductions[0]]);
        add(std::move(pass));
    }

    /// Returns the pass that combines what it leaves.
    Pass add_partial(Pass pass, const Axes& partials) {
        Pass next(*pass.stage, partials);
        next.sweep.phases = {{pass.sweep.phases[0].reductions}};
        next.sweep.combines = true;
        for (const auto& [combiner, terms, totals] : next.sweep.phases[0].reductions) {
            for (std::size_t i = 0; i < terms.size(); ++i) {
                const std::uint32_t slot =
                    add_temporary(pass.parameters()[totals[i]], partials, false);
                pass.sweep.results.push_back(totals[i]);
                describe_partials(pass, totals[i], slot);
                describe_partials(next, terms[i], slot);
            }
        }
        add(std::move(pass));
        return next;
    }

    /// Moves the strides of an operand's long axes to those of the domain that are kept.
    static void line_up(Pass& pass, std::uint32_t i, AxisSet reduced,
                        FunctionRef<bool(int)> is_long) {
        PerAxis& strides = pass.operands[i].strides;
        const PerAxis own = std::exchange(strides, {});
        for (int axis = 0, next = 0; axis < pass.domain.size(); ++axis) {
            if (reduced[axis] || pass.domain[axis] == 1) continue;
            while (!is_long(next)) ++next;
            strides[axis] = own[next++];
        }
    }

    /// The results, and what they read beside the totals, which broadcasts to the first `total`.
    void describe_ending(Pass& pass, AxisSet reduced, const Axes& total) {
        const FusedStage& stage = *pass.stage;
        pass.sweep.results = stage.fusion.results;
        std::vector<bool> is_wanted = stage.is_read_at_end;
        for (const graph::Fusion::Phase& phase : stage.fusion.phases) {
            for (const auto& [combiner, terms, totals] : phase.reductions) {
                for (const std::uint32_t i : totals) is_wanted[i] = false;
            }
        }
        for (std::uint32_t i = 0; i < is_wanted.size(); ++i) {
            if (pass.is_result(i)) {
                describe(pass, i, most_axes);
                const PerAxis own = pass.operands[i].strides;
                line_up(pass, i, reduced, [&](int axis) { return own[axis] != 0; });
            } else if (is_wanted[i] && (pass.sweep.combines || !stage.is_walked[i])) {
                describe(pass, i, most_axes);
                const int missing = most_axes - total.size();
                line_up(pass, i, reduced,
                        [&](int axis) { return axis >= missing && total[axis - missing] > 1; });
            }
        }
    }

    const TypedKernel& kernel_;
    const graph::Graph& graph_ = kernel_.graph;
    const graph::Shapes& shapes_;
    const Layouts& layouts_;
    const Target& target_;
    TypedKernel::Strategy& strategy_ = kernel_.strategy_for(shapes_);
    Plan plan_;
    /// Of the totals and the stored values.
    std::map<Ref, std::uint32_t> slots_;
};

/// Whether the second starts within a short stride of the first, and has that stride too.
bool are_fields(const Array& a, const Array& b) {
    const std::int64_t distance = std::abs(b.origin - a.origin);
    for (int axis = 0; axis < std::min(a.rank(), b.rank()); ++axis) {
        const std::int64_t stride = std::abs(a.strides[axis]);
        if (a.is_on_host() && b.is_on_host() && distance > 0 && distance < stride &&
            stride <= std::int64_t{longest_step} * size_of(a.type) &&
            a.strides[axis] == b.strides[axis])
            return true;
    }
    return false;
}

}  // namespace

Layouts Layouts::of(const Slots& slots, bool in_place) {
    Layouts layouts{std::vector<std::optional<Layout>>(slots.size()), in_place};
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i] != nullptr && !slots[i]->number)
            layouts.arrays[i].emplace(slots[i]->array).origin %= vector_alignment;
    }
    for (std::uint32_t i = 0; i < slots.size(); ++i) {
        for (std::uint32_t other = 0; layouts.arrays[i] && other < i; ++other) {
            if (!layouts.arrays[other] || !are_fields(slots[other]->array, slots[i]->array))
                continue;
            layouts.fields.push_back(
                {i, other, slots[i]->array.origin - slots[other]->array.origin});
            break;
        }
    }
    return layouts;
}

Layouts Layouts::with_new_outputs(const graph::Graph& graph, const graph::Shapes& shapes,
                                  const Slots& slots) {
    Layouts layouts = of(slots, false);
    for (std::uint32_t i = 0; i < slots.size(); ++i) {
        if (slots[i] == nullptr)
            layouts.arrays[i] =
                Layout::dense(graph.parameters[i].type, output_shape(graph, shapes, i));
    }
    return layouts;
}

bool Layouts::fit(const Slots& slots, bool is_in_place) const {
    return is_in_place == in_place &&
           std::ranges::all_of(fields, [&](const Field& field) { return field.holds(slots); }) &&
           std::ranges::equal(arrays, slots,
                              [](const std::optional<Layout>& own, const Argument* given) {
                                  return !own || own->is_like(given->array, vector_alignment);
                              });
}

Plan plan(const TypedKernel& kernel, const graph::Shapes& shapes, const Layouts& layouts,
          const Target& target) {
    return Planner(kernel, shapes, layouts, target).run();
}

}  // namespace fw::runtime
