#include "runtime/call/rounds.h"

#include "runtime/kernel.h"
#include "runtime/memory/transfer.h"

namespace fw::runtime {

Rounds::Rounds(graph::WithSelectedMaps whole, const Options& options)
    : whole_(std::move(whole.graph)), measures_(std::move(whole.measures)) {
    const Options own{
        .device = options.device, .precision = options.precision, .name = options.name};
    for (const graph::Round& round : rounds_)
        kernels_.push_back(std::make_unique<Kernel>(round.graph, own));
}

Rounds::~Rounds() = default;

std::optional<std::vector<Array>> Rounds::kept_as_they_are(const Known& known) const {
    // A smaller part is copied, so that it does not hold on to all the room.
    constexpr int most_waste = 4;
    std::vector<Array> results;
    for (const std::uint32_t i : outputs_in_order(whole_.parameters)) {
        const graph::Node& view = whole_[whole_[whole_.output_of(i)].operands[0].node];
        if (view.as<graph::View>() == nullptr ||
            view.as<graph::View>()->kind != graph::View::Kind::kept)
            return std::nullopt;
        const Array& room = known.at(view.operands[0]).array;
        const std::int64_t count = known.at(view.operands[1]).number->as_signed();
        if (room.count() == 0 || most_waste * count < room.count()) return std::nullopt;
        results.push_back(room.slice(0, 0, count / (room.count() / room.shape[0]), 1));
    }
    return results;
}

Event Rounds::run(const Call& call, const Slots& slots, const Axes& launch) const {
    Known known;
    for (graph::Id i = 0; i < slots.size(); ++i) {
        if (slots[i] != nullptr) (known[{i}] = *slots[i]).name = {};
    }
    Explanation* const all = call.explanation;
    Event event;
    for (std::size_t number = 0; number < rounds_.size(); ++number) {
        const graph::Round& round = rounds_[number];
        const bool is_last = number + 1 == rounds_.size();
        if (is_last && call.results != nullptr && !call.allocate) {
            if (std::optional results = kept_as_they_are(known)) {
                *call.results = std::move(*results);
                break;
            }
        }
        std::vector<Argument> arguments;
        for (const graph::Ref input : round.inputs) arguments.push_back(known.at(input));
        for (graph::Id i = 0; is_last && i < slots.size(); ++i) {
            if (slots[i] != nullptr && whole_.parameters[i].is_output())
                arguments.push_back(known.at({i}));
        }
        std::vector<Array> results;
        Explanation own{.is_detailed = all != nullptr && all->is_detailed};
        event = kernels_[number]->run({arguments, launch, is_last ? call.results : &results,
                                       all != nullptr ? &own : nullptr, call.queue, call.progress,
                                       call.before_long_work, call.stream,
                                       is_last ? call.allocate : nullptr});
        for (std::size_t i = 0; i < results.size(); ++i) {
            const graph::Ref output = round.outputs[i];
            known[output].array = results[i];
            if (whole_[output.node].as<graph::Measure>() == nullptr) continue;
            known[output] = {.number = Scalar::of(integers_in(results[i])[0])};
        }
        if (all == nullptr) continue;
        all->launches.insert(all->launches.end(), own.launches.begin(), own.launches.end());
        all->chunks += own.chunks;
        if (number == 0) std::tie(all->queue, all->choice) = std::tie(own.queue, own.choice);
    }
    for (const auto& [first, own] : measures_) {
        if (all != nullptr) all->measured[first] = known.at({own}).number->as_signed();
    }
    return event;
}

}  // namespace fw::runtime
