#pragma once

#include "lang/translate/cuts.h"
#include "lang/translate/numpy_operators.h"
#include "lang/translate/reduction_options.h"

namespace fw::lang {

/// One reduction's way to the graph, which combines each term and hands back its total.
class NumpyOperators::Reducing {
public:
    /// `sources` gathers those of whatever is translated.
    Reducing(ir::Builder& builder, Cuts& cuts, std::string name, ReductionOptions options,
             ShapeSources& sources)
        : b_(builder),
          cuts_(cuts),
          name_(std::move(name)),
          options_(std::move(options)),
          sources_(sources) {}

    /// Says that the sums are the matrix product of those two parameters.
    void mark_product(graph::Reduce::Product product, std::vector<std::uint32_t> factors);

    /// Makes them sums by key, for each place of the array `like`.
    void scatter_by(std::uint32_t keys, std::uint32_t like) { scatter_ = {keys, like}; }
    bool scatters() const { return scatter_.has_value(); }

    /// With `is_for_terms`, later terms use the total, so it keeps its axes.
    ir::Term total(graph::Combiner::Kind kind, ir::Term value, bool is_for_terms = false);
    /// Of the last total: how many terms it has, and the place of the first that gave it.
    ir::Term count();
    ir::Term place(DType type);

    /// Makes the totals the sources of what follows.
    void finish() { sources_ = totals_; }

private:
    ir::Term read(std::uint32_t input) const;
    std::uint32_t add_position(ir::Parameter position);

    ir::Builder& b_;
    Cuts& cuts_;
    std::string name_;
    ReductionOptions options_;
    graph::Reduce::Product product_ = graph::Reduce::Product::no;
    std::vector<std::uint32_t> factors_;
    std::optional<std::array<std::uint32_t, 2>> scatter_;
    ShapeSources& sources_;
    ShapeSources totals_;
    /// The number of the last total's cut.
    std::size_t last_ = 0;
};

}  // namespace fw::lang
