#include "runtime/recording.h"

#include <algorithm>
#include "runtime/operands.h"
#include "runtime/shortcut.h"
#include "support/process.h"

namespace fw::runtime {
namespace {

constexpr std::size_t most_made_bytes = 256 << 10;

/// Each thread keeps one from call to call, since a launch may change what it is given.
struct Rehearsal {
    std::vector<Operand> operands;
    Variant variant;
    std::vector<Use> uses;
};

}  // namespace

Recording::Layout::Layout(const Array& array)
    : type(array.type),
      shape(array.shape),
      strides(array.strides),
      misalignment(array.origin % vector_alignment) {}

std::optional<Recording::Layout> Recording::layout_of(const Argument& argument) {
    if (argument.number) return std::nullopt;
    return Layout(argument.array);
}

Recording::Recording(std::uint64_t owner, Queue& queue, const Slots& slots, const Axes& shape)
    : owner_(owner), queue_(&queue), shape_(shape) {
    for (const Argument* argument : slots) given_.push_back(layout_of(*argument));
}

std::size_t Recording::number_of_made(const Array& array) {
    const std::size_t place = std::ranges::find(held_, array.storage) - held_.begin();
    if (place == held_.size()) {
        held_.push_back(array.storage);
        made_.emplace_back(array);
        made_bytes_ += array.bytes();
    }
    return given_.size() + place;
}

bool Recording::add(Routine& routine, const Launch& launch, const Variant& variant,
                    std::span<const Touch> touches) {
    std::vector<Tie> ties;
    for (const auto [i, array, reads, writes] : touches)
        ties.push_back(
            {i, i < given_.size() ? i : number_of_made(*array), array->origin, reads, writes});
    steps_.push_back({&routine,
                      launch,
                      {launch.operands.begin(), launch.operands.end()},
                      variant,
                      std::move(ties)});
    return made_bytes_ <= most_made_bytes;
}

bool Recording::suits(std::uint64_t owner, const Queue& queue, const Slots& slots,
                      const Axes& shape) const {
    return owner == owner_ && &queue == queue_ && shape == shape_ &&
           std::ranges::equal(slots, given_, {},
                              [](const Argument* slot) { return layout_of(*slot); });
}

Event Recording::replay(const Venue& venue, const Slots& slots) const {
    std::vector<Array> made;
    made.reserve(made_.size());
    for (const Layout& layout : made_) {
        made.push_back(Array::allocate(*queue_, layout.type, layout.shape));
        if (venue.shortcut != nullptr) venue.shortcut->hold(made.back());
    }

    auto& [operands, variant, uses] = per_thread<Rehearsal>();
    Event last;
    for (const Step& step : steps_) {
        operands = step.operands;
        variant = step.variant;
        uses.clear();
        for (std::size_t i = 0; i < slots.size(); ++i) {
            if (slots[i]->number) operands[i].origin = slots[i]->number->as_signed();
        }
        for (const Tie& tie : step.ties) {
            const Array& array =
                tie.array < slots.size() ? slots[tie.array]->array : made[tie.array - slots.size()];
            note_use(uses, array, tie.reads, tie.writes);
            if (variant.bindings[tie.operand].access != Access::scalar)
                relocate(operands[tie.operand], tie.origin, array);
        }
        Launch launch = step.launch;
        launch.operands = operands;
        last = nullptr;  // An event that is held costs a fence.
        last = step.routine->submit(venue, launch, variant, uses);
    }
    return last;
}

}  // namespace fw::runtime
