#include "runtime/plan/plan_writer.h"

#include <algorithm>

#include "runtime/plan/operands.h"

namespace fw::runtime {

using graph::Id;
using graph::Ref;

bool Pass::has_checked_arrays() const {
    return std::ranges::any_of(ties, [&](Plan::Tie tie) {
        const ir::Parameter& parameter = parameters()[tie.operand];
        const DType stored = variant.bindings[tie.operand].storage;
        return (parameter.is_input() && is_checked_on_load(parameter.type, stored)) ||
               (parameter.is_output() && is_checked_on_store(parameter.type, stored));
    });
}

void Pass::line_up(std::uint32_t i, AxisSet reduced, FunctionRef<bool(int)> is_long) {
    PerAxis& strides = operands[i].strides;
    const PerAxis own = std::exchange(strides, {});
    for (int axis = 0, next = 0; axis < domain.size(); ++axis) {
        if (reduced[axis] || domain[axis] == 1) continue;
        while (!is_long(next)) ++next;
        strides[axis] = own[next++];
    }
}

PlanWriter::PlanWriter(const TypedKernel& typed, const graph::Shapes& all_shapes,
                       const Layouts& layouts, const Target& device,
                       const std::vector<Id>& stored_masks)
    : kernel(typed),
      shapes(all_shapes),
      target(device),
      in_place(layouts.in_place),
      is_resident(layouts.is_resident),
      strategy(typed.strategy_for(all_shapes, stored_masks)),
      layouts_(layouts) {
    plan_.first_temporary =
        static_cast<std::uint32_t>(graph.parameters.size() + kernel.numbers.nodes.size());
}

std::uint32_t PlanWriter::add_temporary(const ir::Parameter& element, Axes shape, bool is_whole) {
    if (element.has_row) shape.push_back(element.width);
    // Not every device can store a byte.
    const DType type = element.type == DType::boolean ? DType::int32 : element.type;
    plan_.temporaries.push_back({Layout::dense(type, shape), is_whole, 0});
    return static_cast<std::uint32_t>(plan_.first_temporary + plan_.temporaries.size() - 1);
}

std::uint32_t PlanWriter::slot_of(Ref array) {
    const Id id = array.node;
    if (id < graph.parameters.size()) return id;
    const std::vector<Id>& numbers = kernel.numbers.nodes;
    if (graph[id].is_on_host(graph::Map::Host::once))
        return graph.parameters.size() + (std::ranges::lower_bound(numbers, id) - numbers.begin());
    const auto [known, is_new] = slots_.try_emplace(array);
    if (is_new)
        known->second = add_temporary(graph[array], shapes[id], strategy.storing.is_whole[id]);
    return known->second;
}

std::optional<Id> PlanWriter::write_to_output(Id id) {
    for (const Id root : strategy.dependencies.roots) {
        const auto* output = graph[root].as<graph::Output>();
        if (output == nullptr || graph[root].operands[0].node != id ||
            layout_of(output->parameter)->type != graph[Ref{id}].type)
            continue;
        slots_[{id}] = output->parameter;
        return root;
    }
    return std::nullopt;
}

const Layout* PlanWriter::layout_of(std::uint32_t slot) const {
    if (slot >= plan_.first_temporary)
        return &plan_.temporaries[slot - plan_.first_temporary].layout;
    return slot < layouts_.arrays.size() && layouts_.arrays[slot] ? &*layouts_.arrays[slot]
                                                                  : nullptr;
}

void PlanWriter::describe(Pass& pass, std::uint32_t i, int rank) {
    const graph::Fusion& fusion = pass.stage->fusion;
    const ir::Parameter& parameter = pass.parameters()[i];
    const bool has_array = parameter.is_input() || parameter.is_output();
    static const Layout none;
    const Layout* base = &none;
    if (has_array || parameter.of) {
        const std::uint32_t slot = slot_of(graph.base_of(fusion.ports[i].array));
        base = layout_of(slot);
        if (has_array) pass.ties.push_back({i, slot, base == nullptr});
    }
    if (base != nullptr)
        runtime::describe(fusion, i, shapes, *base, rank, pass.operands[i],
                          pass.variant.bindings[i]);
}

void PlanWriter::describe_as(Pass& pass, std::uint32_t i, std::uint32_t slot,
                             const Layout* view) const {
    describe_array(pass.parameters()[i], view != nullptr ? *view : *layout_of(slot),
                   pass.domain.size(), pass.operands[i], pass.variant.bindings[i]);
    pass.ties.push_back({i, slot});
}

void PlanWriter::describe_result(Pass& pass, std::uint32_t i, AxisSet reduced) {
    describe(pass, i, most_axes);
    const PerAxis own = pass.operands[i].strides;
    pass.line_up(i, reduced, [&](int axis) { return own[axis] != 0; });
}

void PlanWriter::add(Plan::Command command) {
    for (const std::vector<std::uint32_t>* slots : {&command.reads, &command.writes}) {
        for (const std::uint32_t slot : *slots) {
            if (slot >= plan_.first_temporary)
                plan_.temporaries[slot - plan_.first_temporary].last_command =
                    plan_.commands.size();
        }
    }
    plan_.commands.push_back(std::move(command));
}

void PlanWriter::find_records(KernelLaunch& launch, std::span<const Plan::Tie> ties) const {
    std::vector<OperandInArray> operands;
    for (const auto [i, slot, is_number] : ties) {
        if (!launch.variant.bindings[i].step) continue;
        OperandInArray& own = operands.emplace_back(
            OperandInArray{i, slot, launch.operands[i].origin - layout_of(slot)->origin});
        const auto field = std::ranges::find(layouts_.fields, slot, &Layouts::Field::slot);
        if (field != layouts_.fields.end()) own = {i, field->other, own.origin + field->distance};
    }
    join_records(launch.code->function.parameters, operands, launch.operands, launch.launch.rank,
                 launch.variant.bindings);
}

void PlanWriter::add(Pass pass, bool is_on_host) {
    pass.variant.in_place = in_place;
    pass.variant.is_reproducible = kernel.precision == Precision::reproducible;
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
    KernelLaunch launch = launch_for(pass, target);
    find_records(launch, pass.ties);
    add({Plan::RunKernel{std::move(launch), std::move(static_cast<LoopNest&>(pass)),
                         std::move(pass.ties), is_on_host},
         std::move(reads), std::move(writes)});
}

}  // namespace fw::runtime
