#include "accuracy/collectives.h"

#include <cmath>
#include <numeric>

#include "accuracy/total.h"
#include "codegen/launch.h"
#include "support/fail.h"

namespace fw::accuracy {
namespace {

/// Of the places along those axes, in a dense array.
std::vector<std::int64_t> offsets_along(const Axes& shape, AxisSet axes) {
    std::vector<std::int64_t> offsets;
    for_each_offset(reduced_shape(shape, ~axes, true).all(), strides_in_c_order(shape, 1).all(),
                    [&](std::int64_t offset) { offsets.push_back(offset); });
    return offsets;
}

bool sorts_before(const Number& a, const Number& b, DType type) {
    if (is_float(type)) return a.real < b.real || (std::isnan(b.real) && !std::isnan(a.real));
    return type == DType::uint64
               ? a.bits < b.bits
               : Scalar{type, a.bits}.as_signed() < Scalar{type, b.bits}.as_signed();
}

std::vector<Number> sums_by_key(std::int64_t length, DType key_type, DType type,
                                std::span<const std::vector<Number>> operands) {
    std::vector<Total> totals(length, Total(graph::Combiner::Kind::sum, type));
    for (std::size_t i = 0; i < operands[0].size(); ++i) {
        const std::int64_t key = Scalar{key_type, operands[0][i].bits}.as_signed();
        if (key >= 0 && key < length) totals[key].add(operands[1][i], i);
    }
    std::vector<Number> sums;
    for (const Total& total : totals) sums.push_back(total.value(0));
    return sums;
}

}  // namespace

std::vector<Number> collected(const graph::Graph& graph, const graph::Shapes& shapes, graph::Id id,
                              std::span<const std::vector<Number>> operands) {
    const graph::Node& node = graph[id];
    const DType type = ir::promoted(graph[node.operands[0]].type);
    const std::int64_t count = count_elements(shapes[id].all());
    if (node.as<graph::Scatter>() != nullptr)
        return sums_by_key(count, type, node.results[0].type, operands);
    std::vector<Number> results;
    for (std::size_t i = 0; node.as<graph::Select>() != nullptr && i < operands[0].size(); ++i) {
        if (operands[0][i].bits != 0) results.push_back(operands[1][i]);
    }
    // The device may have kept more.
    results.resize(count, {NAN});
    if (node.as<graph::Select>() != nullptr) return results;
    if (node.combiner() != nullptr && node.combiner()->kind == graph::Combiner::Kind::custom)
        fail(ErrorKind::argument,
             "'{}' has no wider type to be checked in; compare it with another device", node.name);

    const auto [shape, axes] = shapes.domain(id);
    const std::vector rows = offsets_along(shape, ~axes);
    const std::vector steps = offsets_along(shape, axes);
    const auto* sort = node.as<graph::Sort>();
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto term = [&](std::size_t i) -> const Number& {
            return operands[0][rows[row] + steps[i]];
        };
        const auto result = [&](std::size_t i) -> Number& {
            return results[sort != nullptr && sort->leads ? i * rows.size() + row
                                                          : rows[row] + steps[i]];
        };
        if (sort != nullptr) {
            std::vector<std::size_t> order(steps.size());
            std::iota(order.begin(), order.end(), 0);
            std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
                return sorts_before(term(a), term(b), type);
            });
            for (std::size_t i = 0; i < order.size(); ++i)
                result(i) = sort->gives_places ? Number{.bits = order[i]} : term(order[i]);
            continue;
        }
        const auto* scan = node.as<graph::Scan>();
        Total total(node.combiner()->kind, type);
        for (std::size_t i = 0; i < steps.size(); ++i) {
            total.add(term(i), i);
            if (scan != nullptr) result(i) = total.value(scan->origin);
        }
        if (scan == nullptr) results[row] = total.value(0);
    }
    return results;
}

}  // namespace fw::accuracy
