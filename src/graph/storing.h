// Which values are stored. All others are computed again wherever they are read.
#pragma once

#include "graph/shapes.h"

namespace fw::graph {

struct Storing {
    /// `products` are those that a library multiplies. The rest are sums like any other. Unless it
    /// `has_host`, what the host would compute is fused too. The `masks` are stored.
    Storing(const Graph& graph, std::vector<Id> products, bool has_host = true,
            std::span<const Id> masks = {});

    std::vector<Id> library_products;
    // By node.
    /// It is a Map or a Position. Totals are always stored, if anything reads them later.
    std::vector<bool> is_stored;
    /// It is read by offset or by a library, and so must be on the device all at once.
    std::vector<bool> is_whole;

    bool is_library_product(Id id) const;
};

/// Whether to store it costs less than to compute it again.
bool is_costly_mask(const Graph& graph, Ref mask);

/// The products of floats that read each of their factors' elements often enough to repay storing
/// them. It depends on nothing but the shapes, so `reproducible` may rely on it.
std::vector<Id> large_products(const Graph& graph, const Shapes& shapes);

}  // namespace fw::graph
