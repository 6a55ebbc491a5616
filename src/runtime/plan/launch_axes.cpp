#include "runtime/plan/launch_axes.h"

#include <algorithm>
#include <utility>

namespace fw::runtime {
namespace {

void swap_axes(Launch& launch, int a, int b) {
    std::swap(launch.shape[a], launch.shape[b]);
    for (Operand& operand : launch.operands) std::swap(operand.strides[a], operand.strides[b]);
}

void remove_axis(Launch& launch, int axis) {
    move_inward(launch, axis);
    --launch.rank;
}

void advance(Launch& launch, int axis, std::int64_t steps) {
    for (Operand& operand : launch.operands) operand.origin += steps * operand.strides[axis];
}

bool continues_into(const Launch& launch, int outer, int inner) {
    return std::ranges::all_of(launch.operands, [&](const Operand& operand) {
        return operand.strides[outer] == operand.strides[inner] * launch.shape[inner];
    });
}

}  // namespace

void move_inward(Launch& launch, int axis) {
    for (; axis + 1 < launch.rank; ++axis) swap_axes(launch, axis, axis + 1);
}

void merge_axes(Axes& domain, AxisSet axes, std::span<const Operand> operands) {
    for (int inner = 0; inner < domain.size(); ++inner) {
        for (int outer = 0; outer < domain.size(); ++outer) {
            const auto continues = [&](const Operand& operand) {
                return operand.strides[outer] == operand.strides[inner] * domain[inner];
            };
            const bool are_long = outer != inner && domain[outer] > 1 && domain[inner] > 1;
            if (!are_long || !axes[outer] || !axes[inner] ||
                !std::ranges::all_of(operands, continues))
                continue;
            domain[inner] *= std::exchange(domain[outer], 1);
            return merge_axes(domain, axes, operands);
        }
    }
}

void simplify_axes(Launch& launch, std::size_t leader, std::optional<int> innermost) {
    if (innermost) move_inward(launch, *innermost);
    const PerAxis& order = launch.operands[leader].strides;
    for (int axis = launch.rank - 1; axis >= 0; --axis) {
        if (launch.shape[axis] == 1) {
            remove_axis(launch, axis);
        } else if (order[axis] < 0) {
            advance(launch, axis, launch.shape[axis] - 1);
            for (Operand& operand : launch.operands) operand.strides[axis] *= -1;
        }
    }
    for (int next = 1; next < launch.rank - (innermost ? 1 : 0); ++next) {
        for (int axis = next; axis > 0 && order[axis - 1] < order[axis]; --axis) {
            swap_axes(launch, axis - 1, axis);
        }
    }
    for (int inner = launch.rank - 1; inner > 0; --inner) {
        if (!continues_into(launch, inner - 1, inner)) continue;
        launch.shape[inner] *= launch.shape[inner - 1];
        remove_axis(launch, inner - 1);
    }
    if (launch.rank == 0) {
        launch.rank = 1;
        launch.shape[0] = 1;
    }
}

void for_each_part(Launch& launch, std::int64_t most_elements,
                   FunctionRef<void(const Launch&)> visit) {
    const std::int64_t elements = launch.elements();
    if (elements <= most_elements) return visit(launch);
    int axis = 0;
    while (launch.shape[axis] == 1) ++axis;
    const std::int64_t length = launch.shape[axis];
    std::int64_t step = std::max<std::int64_t>(most_elements / (elements / length), 1);
    // A part of a row must start as well aligned as the row does.
    if (axis == launch.rank - 1)
        step = std::max<std::int64_t>(step / vector_alignment, 1) * vector_alignment;
    for (std::int64_t first = 0; first < length; first += step) {
        launch.shape[axis] = std::min(step, length - first);
        advance(launch, axis, first);
        for_each_part(launch, axis == launch.rank - 1 ? step : most_elements, visit);
        advance(launch, axis, -first);
    }
    launch.shape[axis] = length;
}

}  // namespace fw::runtime
