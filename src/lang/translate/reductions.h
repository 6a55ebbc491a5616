#pragma once

#include <set>

#include "lang/translate/numpy_operators.h"

namespace fw::lang {

/// The parameters that give a value its shape, even if it turns out not to need their values.
using ShapeSources = std::set<std::uint32_t>;

/// One reduction's way to the launch, which adds up each term and hands back its total.
class NumpyOperators::Reducing {
public:
    /// `sources` gathers those of whatever is translated.
    Reducing(ir::Builder& builder, std::string name, ir::Reduction reduction, ShapeSources& sources)
        : b_(builder),
          name_(std::move(name)),
          reduction_(std::move(reduction)),
          sources_(sources) {}

    /// With `is_for_terms`, later terms use the total, so it keeps its axes.
    ir::Term total(ir::Reduction::Kind kind, ir::Term value, bool is_for_terms = false);
    /// Of the last total: how many terms it has, and the place of the first that gave it.
    ir::Term count() const;
    ir::Term place(DType type);

    /// Makes the totals the sources of what follows.
    void finish() { sources_ = totals_; }

private:
    std::uint32_t add_term(ir::Term value, const ir::Reduction& reduction);
    ir::Term read_total(std::uint32_t term, ShapeSources& sources) const;

    ir::Builder& b_;
    std::string name_;
    ir::Reduction reduction_;
    ShapeSources& sources_;
    ShapeSources totals_;
    std::uint32_t last_ = 0;
};

}  // namespace fw::lang
