#include "runtime/plan/plan.h"

#include <algorithm>

#include "runtime/plan/plan_writer.h"
#include "support/fail.h"

namespace fw::runtime {
namespace {

using graph::Id;
using graph::Ref;

void add_map(PlanWriter& writer, const graph::Stage& stage, const Axes& domain) {
    if (count_elements(domain.all()) == 0) return;
    Pass pass = writer.pass_for(stage, domain);
    pass.sweep.results = pass.stage->fusion.results;
    for (std::uint32_t i = 0; i < pass.operands.size(); ++i)
        writer.describe(pass, i, domain.size());
    writer.add(std::move(pass),
               writer.graph[stage.results[0]].is_on_host(graph::Map::Host::each_element));
}

void add_product(PlanWriter& writer, Id id) {
    const std::span factors = std::span(writer.graph[id].operands).last(2);
    Plan::Multiply multiply;
    for (std::size_t i = 0; const Ref array : {factors[0], factors[1], Ref{id}}) {
        multiply.slots.at(i) = writer.slot_of(writer.graph.base_of(array));
        multiply.layouts.at(i++) = writer.layout_of(array);
    }
    const auto [a, b, c] = multiply.slots;
    writer.add({multiply, {a, b}, {c}});
}

void add_sort(PlanWriter& writer, Id id) {
    const auto [domain, axes] = writer.shapes.domain(id);
    if (count_elements(domain.all()) == 0) return;
    const graph::Sort& how = *writer.graph[id].as<graph::Sort>();
    const Ref keys = writer.graph[id].operands[0];
    const Plan::Sort sort{
        {writer.slot_of(writer.graph.base_of(keys)), writer.slot_of({id})},
        {with_axes_last(writer.layout_of(keys), axes),
         with_axes_last(writer.layout_of(Ref{id}), how.axes && !how.leads ? axes : AxisSet(1))},
        count_along(domain, axes),
        ir::promoted(writer.graph[keys].type),
        how.gives_places};
    writer.add({sort, {sort.slots[0]}, {sort.slots[1]}});
}

void require_scatter(const PlanWriter& writer, const graph::Node& node) {
    if (writer.target.features.can_scatter) return;
    fail(ErrorKind::device,
         "{} cannot scatter, which '{}' needs; use another device, such as 'vulkan' or 'cpu'",
         writer.target.name, node.name);
}

/// It adds to the stage's results any Output that it has written too.
void add_stage(PlanWriter& writer, graph::Stage& stage) {
    const Id first = stage.phases.empty() ? stage.results[0] : stage.phases[0].reductions[0];
    const graph::Node& node = writer.graph[first];
    if (node.as<graph::Select>() != nullptr || node.as<graph::Scatter>() != nullptr)
        require_scatter(writer, node);
    if (!stage.phases.empty())
        return node.is_ordered() ? add_ordered(writer, stage) : add_sweeps(writer, stage);
    if (node.as<graph::Scatter>() != nullptr)
        add_map(writer, {.results = {first}, .part = graph::Stage::Part::identity},
                writer.shapes[first]);
    if (node.as<graph::Sort>() == nullptr && node.as<graph::Reduce>() == nullptr)
        return add_map(
            writer, stage,
            node.is_collective() ? writer.shapes.domain(first).shape : writer.shapes[first]);
    if (const std::optional<Id> output = writer.write_to_output(first))
        stage.results.push_back(*output);
    node.as<graph::Sort>() != nullptr ? add_sort(writer, first) : add_product(writer, first);
}

void add_stages(PlanWriter& writer) {
    graph::Schedule schedule(writer.graph, writer.strategy.storing, writer.strategy.dependencies,
                             writer.shapes, writer.target.features.can_scatter);
    while (std::optional<graph::Stage> stage = schedule.propose(true)) {
        if (stage->phases.size() > 1 && !is_one_pass(writer, *stage))
            *stage = schedule.propose(false).value();
        add_stage(writer, *stage);
        schedule.complete(*stage);
    }
}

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

bool are_resident(const Slots& slots) {
    return std::ranges::all_of(slots, [](const Argument* given) {
        return given != nullptr && (given->number || !given->array.is_on_host());
    });
}

}  // namespace

Layouts Layouts::of(const Slots& slots, bool in_place) {
    Layouts layouts{std::vector<std::optional<Layout>>(slots.size()), in_place,
                    are_resident(slots)};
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
    return is_in_place == in_place && is_resident == are_resident(slots) &&
           std::ranges::all_of(fields, [&](const Field& field) { return field.holds(slots); }) &&
           std::ranges::equal(arrays, slots,
                              [](const std::optional<Layout>& own, const Argument* given) {
                                  return !own || own->is_like(given->array, vector_alignment);
                              });
}

Plan plan(const TypedKernel& kernel, const graph::Shapes& shapes, const Layouts& layouts,
          const Target& target) {
    // Whether a selection takes two passes follows from the layouts, and so shows only in a plan.
    for (std::vector<Id> stored_masks;;) {
        PlanWriter writer(kernel, shapes, layouts, target, stored_masks);
        add_stages(writer);
        if (writer.repeated_masks.empty()) return std::move(writer).finish();
        std::ranges::copy(writer.repeated_masks, std::back_inserter(stored_masks));
    }
}

}  // namespace fw::runtime
