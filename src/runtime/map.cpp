#include "runtime/map.h"

#include "runtime/launch_plan.h"
#include "runtime/operands.h"
#include "runtime/streaming/stream.h"

namespace fw::runtime {
namespace {

/// The first output that moves with the elements, or else the first operand that does.
std::size_t leader_of(Parameters parameters, const Variant& variant) {
    std::optional<std::size_t> leader;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (variant.bindings[i].access != Access::strided) continue;
        if (parameters[i].is_output()) return i;
        leader = leader.value_or(i);
    }
    return leader.value_or(0);
}

Event submit_map(const Venue& venue, Routine& routine, Work& work) {
    Launch launch{.rank = work.shape.size(), .operands = work.operands};
    std::ranges::copy(work.shape.all(), launch.shape.begin());
    simplify_axes(launch, leader_of(routine.function.parameters, work.variant),
                  venue.queue.device.limits.shortest_row);
    return routine.submit(venue, launch, work.variant, work.uses);
}

}  // namespace

Event run_map(const Venue& venue, Routine& routine, const Slots& slots, const Axes& shape) {
    const Parameters parameters = routine.function.parameters;
    // Each thread keeps one from call to call, so that a warm call allocates nothing.
    Work& work = per_thread<Work>();
    work.shape = shape;
    work.variant.in_place = copy_overlapped_inputs(parameters, slots, true);
    work.variant.bindings.assign(parameters.size(), {});
    work.operands.assign(parameters.size(), {});
    work.uses.clear();
    std::vector<Cargo> cargo;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        describe(parameters, i, slots, shape, shape.size(), work.operands[i],
                 work.variant.bindings[i]);
        if (i >= slots.size() || slots[i]->number) continue;
        note_use(work.uses, slots[i]->array, parameter.is_input(), parameter.is_output());
        if (!venue.queue.is_host && slots[i]->array.is_on_host())
            cargo.push_back({i, parameter.is_input(), parameter.is_output()});
    }
    if (cargo.empty()) return submit_map(venue, routine, work);
    stream(venue, parameters, work, cargo, {},
           [&](const Venue& each, Work& chunk) { return submit_map(each, routine, chunk); });
    return nullptr;
}

}  // namespace fw::runtime
