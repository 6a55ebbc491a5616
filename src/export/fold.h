// One pass of an exported reduction.
#pragma once

#include "export/kernel_builder.h"

namespace fw::emit {

/// Its geometry, along the middle axis of (outer, length, inner), in values of the host's function.
/// It follows runtime::fixed_tiling, so `reproducible` gives the bits that it does in the library.
/// The launch has `outer * parts` rows of `lanes * inner` elements.
struct Fold {
    Fold(ir::Term before, ir::Term along, ir::Term after);

    /// What it leaves of the axis.
    ir::Term results() const { return parts * lanes; }

    ir::Term outer;
    ir::Term length;
    ir::Term inner;
    ir::Term lanes;
    ir::Term stretch;
    ir::Term parts;
};

/// Each leaves about a 64th of an axis, which has under 2^31 places.
constexpr int most_folds = 6;

/// Builds an element's walk along one axis of the domain. Returns each total, by its term.
lower::Components accumulate(KernelBuilder& kernel, const graph::Fusion& fusion, const Fold& fold,
                             const Lengths& domain, std::size_t axis,
                             FunctionRef<lower::Components(const Place&)> terms_at);

}  // namespace fw::emit
