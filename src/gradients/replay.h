// The values of a trace, computed again as the way back asks for them.
#pragma once

#include <set>

#include "gradients/arithmetic.h"
#include "lazy/trace.h"

namespace fw::gradients {

/// It has all the values of one stretch of the nodes at a time, and before that a stack of
/// checkpoints, each a quarter of the way from the last to the stretch. So the memory grows with
/// the logarithm of the trace's length. Within the stretch, it undoes each write as it passes it.
class Replay {
public:
    /// The nodes are in order, and include each one's operands, but for those that are kept.
    Replay(lazy::Trace& trace, std::vector<lazy::Node*> nodes);

    /// As they were then. No later call may ask for a later node.
    std::vector<lazy::Operand> operands_of(std::size_t place);

private:
    using Values = std::map<const lazy::Result*, Handle>;

    struct State {
        /// Of the next node to run.
        std::size_t place = 0;
        /// Those that a later node reads.
        Values live = {};
    };

    struct Undo {
        std::size_t place;
        Handle target;
        Handle old;
    };

    void load_stretch(std::size_t last);
    State advanced(State state, std::size_t end, bool keeps_all);
    std::vector<lazy::Operand> operands_from(const lazy::Node& node, const Values& values) const;
    Handle kept_value(const lazy::Edge& edge) const;
    std::vector<Handle> run(std::size_t place, const Values& values, bool keeps_all);
    Handle write(std::size_t place, std::span<const lazy::Operand> operands, bool keeps_all);

    lazy::Trace& trace_;
    const std::vector<lazy::Node*> nodes_;
    std::map<const lazy::Result*, std::size_t> last_uses_;
    /// Of the results of the nodes before each.
    std::vector<std::size_t> bytes_before_{0};
    std::size_t most_bytes_ = 0;
    bool writes_ = false;
    std::vector<State> checkpoints_{State()};

    std::optional<std::size_t> first_;
    Values stretch_;
    std::vector<Undo> undos_;
    /// The versions in memory that no checkpoint and no user has, which a write may change.
    std::set<const lazy::Result*> scratch_;
};

}  // namespace fw::gradients
