#include "ir/team_scan.h"

namespace fw::ir {

Values select(Term condition, const Values& if_true, const Values& if_false) {
    Values chosen;
    for (std::size_t i = 0; i < if_true.size(); ++i)
        chosen.push_back(condition.builder->select(condition.value, if_true[i], if_false[i]));
    return chosen;
}

// After each step, a member knows the total of twice as many neighbours, and of those among them
// that come before it.
TeamScan scan_team(Term member, int members, const Values& own, const Values& identity,
                   FunctionRef<Values(const Values&, const Values&)> join) {
    TeamScan scan{identity, own};
    for (int distance = 1; distance < members; distance *= 2) {
        Values theirs;
        for (const Value part : scan.total)
            theirs.push_back(member.builder->exchange(part, distance));
        const Term is_later = (member & distance) != 0;
        // The join may fail on items that are out of order, even if its result is dropped.
        scan.before = join(select(is_later, theirs, identity), scan.before);
        scan.total =
            join(select(is_later, theirs, scan.total), select(is_later, scan.total, theirs));
    }
    return scan;
}

}  // namespace fw::ir
