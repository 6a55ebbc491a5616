#pragma once

#include <optional>
#include "accuracy/wide.h"
#include "graph/combiner.h"

namespace fw::accuracy {

/// One component of a reduction, in the wider type.
class Total {
public:
    Total(graph::Combiner::Kind kind, DType type);

    /// In order of their places.
    void add(const Number& term, std::uint64_t place);
    void add(const Total& later);

    /// A sum can lose bits too, as the instruction at `origin`.
    Number value(std::uint32_t origin) const;
    /// Of the first smallest or largest term.
    std::uint64_t place() const { return place_.value_or(0); }

private:
    graph::Combiner::Kind kind_;
    DType type_;
    Number value_;
    std::optional<std::uint64_t> place_;
    /// Of a sum: what rounding has dropped, the sum of the terms' squared sizes, and the least sure
    /// term.
    Wide dropped_ = 0;
    Wide squares_ = 0;
    Number dominant_;
};

}  // namespace fw::accuracy
