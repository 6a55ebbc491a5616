#include "runtime/routine.h"
#include "ir/analysis.h"
#include "runtime/operands.h"
#include "runtime/shortcut.h"
#include "support/stopwatch.h"

namespace fw::runtime {

namespace {

/// Four warps for each scheduler of the largest GPU.
constexpr std::int64_t fewest_to_fill = 1 << 16;

}  // namespace

Routine::Routine(ir::Function code)
    : function(std::move(code)),
      has_loops_(contains(function, ir::Op::loop) && team_size(function) == 1) {}

Event Routine::submit(const Venue& venue, Launch& launch, Variant& variant,
                      std::span<const Use> uses) {
    Queue& queue = venue.queue;
    classify(function.parameters, launch, variant);
    variant.is_reproducible = venue.is_reproducible;
    variant.is_sparse = has_loops_ && !queue.is_host && queue.device.limits.largest_group > 1 &&
                        launch.elements() < fewest_to_fill;
    Compiled& compiled = compiled_.find_or_add(
        [&](const Compiled& candidate) {
            return candidate.queue == &queue && candidate.variant == variant;
        },
        [&] {
            const Stopwatch watch;
            return Compiled{&queue, variant, Tuner(queue, function, variant, venue.tuning),
                            watch.seconds()};
        });
    const Built& built = compiled.tuner.choose(launch);
    if (venue.has_launched != nullptr) *venue.has_launched = true;
    if (venue.shortcut != nullptr) venue.shortcut->add(built.executable, launch, variant);
    if (venue.explanation == nullptr)
        return queue.submit(built.executable, launch, uses, venue.progress);

    const Stopwatch watch;
    Event event = queue.submit(built.executable, launch, uses, venue.progress);
    wait(event);
    std::vector<Explanation::Step>& launches = venue.explanation->launches;
    launches.push_back({&function, variant, compiled.tuner.candidates(), built.origin,
                        compiled.build_seconds, watch.seconds()});
    launches.back().variant.tuning = built.tuning;
    return event;
}

void note_use(std::vector<Use>& uses, const Array& array, bool reads, bool writes) {
    if (!array.storage) return;
    uses.push_back({array.storage.get(), reads, writes, array.fills_storage()});
}

}  // namespace fw::runtime
