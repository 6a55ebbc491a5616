#pragma once

#include "runtime/compile/tuner.h"
#include "support/once_map.h"

namespace fw::runtime {

/// A function that one launch runs, and every variant compiled from it so far.
class VariantCache {
public:
    explicit VariantCache(ir::Function code);

    const ir::Function function;

    /// Finishes a variant whose bindings are as `describe` leaves them.
    void complete(Variant& variant, Launch& launch, const Target& target) const;

    /// Compiles it the first time. `choice` is Options::variant, and must always be the same.
    Tuner& tuner_for(Queue& queue, const Variant& variant, const std::string& choice);
    /// Null unless that has been done.
    Tuner* find(Queue& queue, const Variant& variant) const {
        return tuners_.find(std::tuple<Queue*, const Variant&>(&queue, variant));
    }

private:
    /// Of its own, where a reduction by teams has only one way to run.
    const bool has_loops_;
    OnceMap<std::tuple<Queue*, Variant>, Tuner> tuners_;
};

}  // namespace fw::runtime
