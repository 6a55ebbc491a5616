#include "runtime/compile/variant_cache.h"

#include "ir/analysis.h"
#include "runtime/plan/operands.h"

namespace fw::runtime {

VariantCache::VariantCache(ir::Function code)
    : function(std::move(code)),
      has_loops_(contains(function, ir::Op::loop) && team_size(function) == 1) {}

void VariantCache::complete(Variant& variant, Launch& launch, const Target& target) const {
    // Four warps for each scheduler of the largest GPU.
    constexpr std::int64_t fewest_to_fill = 1 << 16;
    // A small launch is not worth a variant for each step.
    constexpr std::int64_t fewest_for_steps = 256;
    classify(function.parameters, launch, variant,
             target.limits.vector_bytes > 0 &&
                 (launch.elements() >= fewest_for_steps || launch.cost >= fewest_for_steps));
    variant.is_sparse =
        has_loops_ && target.limits.largest_group > 1 && launch.elements() < fewest_to_fill;
}

Tuner& VariantCache::tuner_for(Queue& queue, const Variant& variant, const std::string& choice) {
    return tuners_.get(std::tuple<Queue*, const Variant&>(&queue, variant),
                       [&] { return Tuner(queue, function, variant, choice); });
}

}  // namespace fw::runtime
