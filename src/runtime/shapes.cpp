#include "runtime/shapes.h"
#include <algorithm>
#include <ranges>
#include <utility>
#include "support/fail.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

using ir::Role;

void view_as_rows(const ir::Parameter& parameter, Array& array, LaunchShape& shape) {
    const int width = parameter.width;
    if (array.rank() > 0 && array.shape[array.rank() - 1] == width) return;
    if (array.rank() != 1 || array.shape[0] % width != 0) {
        fail(
            ErrorKind::argument,
            "'{0}' has {1} numbers in each element, so its array's last axis must have length {1}, "
            "or it must be flat with a multiple of {1}; but its shape is {2}",
            parameter.name, width, shape_text(array.shape.all()));
    }
    array = array.reshaped(Axes(std::array<std::int64_t, 2>{array.shape[0] / width, width}));
    shape.was_flat = true;
}

bool broadcast_into(Axes& shape, std::span<const std::int64_t> other) {
    const int rank = static_cast<int>(other.size());
    if (rank > shape.size()) {
        const Axes shorter = std::exchange(shape, other);
        return broadcast_into(shape, shorter.all());
    }
    for (int axis = 0; axis < rank; ++axis) {
        std::int64_t& length = shape[shape.size() - rank + axis];
        if (length == 1) length = other[axis];
        if (other[axis] != 1 && other[axis] != length) return false;
    }
    return true;
}

[[noreturn]] void refuse_shapes(std::string_view problem, Parameters parameters, const Slots& slots,
                                const std::optional<Axes>& given) {
    std::vector<std::string> shapes;
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i] == nullptr || slots[i]->number) continue;
        shapes.push_back(
            fmt::format("'{}' is {}", parameters[i].name, shape_text(slots[i]->array.shape.all())));
    }
    if (given) shapes.push_back(fmt::format("the shape asked for is {}", shape_text(given->all())));
    fail(ErrorKind::argument, "{}: {}", problem, join(shapes));
}

void check_whole(const ir::Parameter& parameter, const Array& array) {
    if (outer_rank(parameter, array) != parameter.whole_axes) {
        fail(ErrorKind::argument, "the kernel indexes '{}' on {} {}{}, but its shape is {}",
             parameter.name, parameter.whole_axes, parameter.whole_axes == 1 ? "axis" : "axes",
             parameter.has_row ? " before that of its components" : "",
             shape_text(array.shape.all()));
    }
    if (std::ranges::max(array.shape.all()) > INT32_MAX) {
        fail(ErrorKind::argument,
             "a whole array's length is an int, too small for '{}', whose shape is {}",
             parameter.name, shape_text(array.shape.all()));
    }
}

bool is_launch_position(const ir::Parameter& parameter) {
    return (parameter.role == Role::index || parameter.role == Role::size) && !parameter.of;
}

/// Whether an array has a say in the launch's shape.
bool shapes_launch(Parameters parameters, const Slots& slots, std::size_t i, bool is_given) {
    const ir::Parameter& parameter = parameters[i];
    if (slots[i] == nullptr || slots[i]->number || parameter.whole_axes > 0) return false;
    if (parameter.shaped_by) {
        const auto is_array = [&](std::size_t input) {
            return parameters[input].is_input() && !slots[input]->number;
        };
        return !is_given &&
               std::ranges::none_of(std::views::iota(std::size_t{0}, slots.size()), is_array) &&
               std::ranges::any_of(*parameter.shaped_by, [&](std::uint32_t source) {
                   return is_launch_position(parameters[source]);
               });
    }
    // A formula may reduce arrays that have nothing to do with each other.
    const auto has_own_shape = [](const ir::Parameter& other) {
        return other.role == Role::term && other.shaped_by;
    };
    return is_given || std::ranges::none_of(parameters, has_own_shape) ||
           std::ranges::any_of(parameters, is_launch_position);
}

/// A kernel that walks a whole array by index() and has no shape would quietly run once.
void require_one_element_is_meant(Parameters parameters) {
    const auto is_whole = [](const ir::Parameter& parameter) { return parameter.whole_axes > 0; };
    const auto whole = std::ranges::find_if(parameters, is_whole);
    if (whole == parameters.end() ||
        std::ranges::count(parameters, Role::index, &ir::Parameter::role) == 0)
        return;
    fail(ErrorKind::argument,
         "the kernel uses each element's index, but nothing gives the launch's shape: '{}' is a "
         "whole array, which does not; pass an output or a shape (--shape)",
         whole->name);
}

Axes broadcast_sources(Parameters parameters, const std::vector<Axes>& shapes,
                       const ir::Parameter& computed) {
    Axes shape;
    const auto fits = [&](std::uint32_t source) {
        return broadcast_into(shape, shapes[source].all());
    };
    if (std::ranges::all_of(*computed.shaped_by, fits)) return shape;
    std::vector<std::string> all;
    bool has_total = false;
    for (const std::uint32_t source : *computed.shaped_by) {
        if (shapes[source].size() == 0 && parameters[source].is_input()) continue;
        all.push_back(
            fmt::format("'{}' is {}", parameters[source].name, shape_text(shapes[source].all())));
        has_total = has_total || parameters[source].role == Role::total;
    }
    fail(ErrorKind::argument, "the shapes in '{}' do not broadcast together: {}{}", computed.name,
         join(all), has_total ? "; keepdims=True keeps a reduced axis" : "");
}

std::vector<Axes> find_own_shapes(Parameters parameters, const Slots& slots, const Axes& launch,
                                  bool is_given) {
    std::vector<Axes> shapes(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        if (parameter.is_input() && !slots[i]->number)
            shapes[i] = slots[i]->array.shape.first(outer_rank(parameter, slots[i]->array));
        if (parameter.role == Role::index)
            shapes[i] = parameter.of ? shapes[*parameter.of] : launch;
        if (parameter.role != Role::term) continue;

        shapes[i] = parameter.shaped_by ? broadcast_sources(parameters, shapes, parameter) : launch;
        const auto is_total = [&](std::uint32_t source) {
            return parameters[source].role == Role::total;
        };
        if (is_given && parameter.shaped_by && std::ranges::none_of(*parameter.shaped_by, is_total))
            shapes[i] = launch;
        const AxisSet axes = reduced_axes(parameter, shapes[i]);
        if (parameter.reduction.kind != ir::Reduction::Kind::sum &&
            count_along(shapes[i], axes) == 0) {
            fail(ErrorKind::argument,
                 "'{}' is a min or max of nothing, which has no value: the shape is {}, which is "
                 "empty",
                 parameter.name, shape_text(shapes[i].all()));
        }
        shapes[ir::total_of(i)] = reduced_shape(shapes[i], axes, parameter.reduction.keeps_axes);
    }
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (parameters[i].role == Role::out)
            shapes[i] = parameters[i].shaped_by
                            ? broadcast_sources(parameters, shapes, parameters[i])
                            : launch;
    }
    return shapes;
}

/// A std::vector is a fine output for any shape with as many elements.
bool view_as(const ir::Parameter& output, Array& array, Axes shape) {
    if (output.has_row) shape.push_back(output.width);
    if (array.rank() == 1 && array.shape[0] == count_elements(shape.all()))
        array = array.reshaped(shape);
    return array.shape == shape;
}

}  // namespace

LaunchShape find_shape(Parameters parameters, const Slots& slots,
                       const std::optional<Axes>& given) {
    LaunchShape shape;
    if (given) shape.axes = *given;
    const auto outer_shape = [&](std::size_t i) {
        return slots[i]->array.shape.first(outer_rank(parameters[i], slots[i]->array));
    };
    bool has_reductions = false;
    for (std::size_t i = 0; i < slots.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        has_reductions = has_reductions || parameter.shaped_by;
        if (parameter.whole_axes > 0) {
            if (parameter.has_row) view_as_rows(parameter, slots[i]->array, shape);
            check_whole(parameter, slots[i]->array);
        }
        if (!shapes_launch(parameters, slots, i, given.has_value())) continue;
        if (parameter.role == Role::out && shape.axes.size() > (parameter.has_row ? 0 : 1))
            view_as(parameter, slots[i]->array, shape.axes);
        if (parameter.has_row) view_as_rows(parameter, slots[i]->array, shape);
        if (!broadcast_into(shape.axes, outer_shape(i)))
            refuse_shapes("the shapes do not broadcast together", parameters, slots, given);
    }
    if (given && !(shape.axes == *given))
        refuse_shapes("the arrays are larger than the shape", parameters, slots, given);
    if (shape.axes.size() == 0 && !given) require_one_element_is_meant(parameters);
    if (has_reductions)
        shape.own = find_own_shapes(parameters, slots, shape.axes, given.has_value());

    for (std::size_t i = 0; i < slots.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        if (slots[i] == nullptr || !parameter.is_output() || parameter.whole_axes > 0) continue;
        if (parameter.shaped_by ? view_as(parameter, slots[i]->array, shape.own[i])
                                : std::ranges::equal(outer_shape(i), shape.axes.all()))
            continue;
        refuse_shapes(
            fmt::format("the kernel writes '{}', so it must have all {} elements", parameter.name,
                        shape_text((parameter.shaped_by ? shape.own[i] : shape.axes).all())),
            parameters, slots, given);
    }
    return shape;
}

AxisSet reduced_axes(const ir::Parameter& term, const Axes& shape) {
    const int rank = shape.size();
    if (!term.reduction.axes) return (1U << rank) - 1;
    AxisSet axes;
    for (const int axis : *term.reduction.axes) {
        if (axis < -rank || axis >= rank)
            fail(ErrorKind::argument, "'{}' reduces axis {}, but the shape is {}", term.name, axis,
                 shape_text(shape.all()));
        if (axes[(axis + rank) % rank])
            fail(ErrorKind::argument, "'{}' reduces axis {} twice", term.name,
                 (axis + rank) % rank);
        axes.set((axis + rank) % rank);
    }
    return axes;
}

std::int64_t count_along(const Axes& shape, AxisSet axes) {
    return count_elements(reduced_shape(shape, ~axes, false).all());
}

Axes reduced_shape(const Axes& shape, AxisSet axes, bool keeps_axes) {
    Axes rest;
    for (int axis = 0; axis < shape.size(); ++axis) {
        if (!axes[axis] || keeps_axes) rest.push_back(axes[axis] ? 1 : shape[axis]);
    }
    return rest;
}

}  // namespace fw::runtime
