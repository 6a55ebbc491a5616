#pragma once

#include <map>

#include "graph/rounds.h"
#include "graph/selected_maps.h"
#include "runtime/call/call.h"

namespace fw::runtime {

class Kernel;

/// Runs a graph whose shapes depend on its data, as one call for each of its rounds.
class Rounds {
public:
    Rounds(graph::WithSelectedMaps whole, const Options& options);
    ~Rounds();
    Rounds(const Rounds&) = delete;
    Rounds& operator=(const Rounds&) = delete;

    /// `slots` has the call's arguments.
    Event run(const Call& call, const Slots& slots, const Axes& launch) const;

private:
    using Known = std::map<graph::Ref, Argument>;

    /// The outputs, if they are only the first elements of arrays that have been computed.
    std::optional<std::vector<Array>> kept_as_they_are(const Known& known) const;

    const graph::Graph whole_;
    /// As in graph::WithSelectedMaps.
    const std::map<graph::Id, graph::Id> measures_;
    const std::vector<graph::Round> rounds_ = graph::rounds_of(whole_);
    std::vector<std::unique_ptr<Kernel>> kernels_;
};

}  // namespace fw::runtime
