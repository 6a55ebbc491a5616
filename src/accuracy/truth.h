#pragma once

#include <map>
#include "accuracy/race_finder.h"
#include "accuracy/tracer.h"
#include "runtime/shapes.h"

namespace fw::accuracy {

/// What a call would give if its floats were wider.
class Truth {
public:
    /// The slots hold only inputs, on the host. This computes every reduction in full.
    Truth(const ir::Function& function, const runtime::Slots& slots,
          const runtime::LaunchShape& shape, bool flushes_subnormals);

    /// An output's elements at those places in C order, which must rise.
    std::vector<Wide> values(std::uint32_t output, std::span<const std::int64_t> places) const;
    /// One of them, with its error traced.
    Number trace(std::uint32_t output, std::int64_t place, Tracer& tracer) const;
    /// Runs every element, in order, and gives the first race in each array.
    std::map<std::uint32_t, Race> races() const;

private:
    class Slice;
    class Runner;

    void reduce(std::uint32_t term, bool flushes_subnormals);
    void evaluate(std::uint32_t output, std::span<const std::int64_t> places, Tracer* tracer,
                  FunctionRef<void(std::size_t, const Number&)> take) const;

    const ir::Function& function_;
    const runtime::Slots& slots_;
    const runtime::LaunchShape& shape_;
    /// By parameter, in C order.
    std::map<std::uint32_t, std::vector<Number>> totals_;
};

}  // namespace fw::accuracy
