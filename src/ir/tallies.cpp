#include "ir/tallies.h"

#include <map>
#include <set>

#include "ir/analysis.h"
#include "ir/evaluate.h"

namespace fw::ir {

Scalar Tally::blank() const {
    if (is_float(type)) return *Scalar::of(-0.0).to(type);
    return identity_of(combining(op), type);
}

std::vector<Tally> find_tallies(const Function& function) {
    const ValueMap<int> uses = count_uses(function);
    std::map<std::uint32_t, Tally> found;
    std::set<std::uint32_t> unfit;
    function.walk(function.body, [&](Value value, const Inst& inst) {
        if (!is_indexed_access(inst.op)) return;
        const Tally& tally =
            found.try_emplace(inst.ref, Tally{inst.ref, inst.op, inst.type}).first->second;
        if (!is_atomic(inst.op) || inst.op == Op::compare_swap || inst.op != tally.op ||
            uses[value] > 0)
            unfit.insert(inst.ref);
    });
    std::vector<Tally> tallies;
    for (const auto& [parameter, tally] : found) {
        if (!unfit.contains(parameter)) tallies.push_back(tally);
    }
    return tallies;
}

}  // namespace fw::ir
