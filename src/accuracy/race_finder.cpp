#include "accuracy/race_finder.h"

namespace fw::accuracy {

void RaceFinder::note(const ir::Inst& access, std::int64_t place, std::int64_t element) {
    if (races.contains(access.ref)) return;
    Visits& visits = visits_[{access.ref, place}];
    std::optional<Visit>& own = access.op == ir::Op::read
                                    ? visits.read
                                    : (access.op == ir::Op::write ? visits.store : visits.atomic);
    const Visit now{element, access.origin};
    if (!own) own = now;
    for (const std::optional<Visit>* other : {&visits.read, &visits.store, &visits.atomic}) {
        if (other == &own || !*other || (*other)->element == element) continue;
        // Beside a store, an atomic is the one that reads.
        const bool reads = &own == &visits.read || other == &visits.store;
        const Visit& reader = reads ? now : **other;
        const Visit& writer = reads ? **other : now;
        races.try_emplace(access.ref,
                          Race{access.ref, place, reader.element, writer.element, reader.origin});
    }
}

}  // namespace fw::accuracy
