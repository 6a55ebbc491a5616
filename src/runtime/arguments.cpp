#include "runtime/arguments.h"

#include <utility>

#include "runtime/overlap.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/text.h"

namespace fw::runtime {
namespace {

std::vector<std::string> names_of(Parameters parameters, bool inputs) {
    std::vector<std::string> names;
    for (const ir::Parameter& parameter : parameters) {
        if (inputs ? parameter.is_input() : parameter.role == ir::Role::out)
            names.push_back(parameter.name);
    }
    return names;
}

std::string signature_of(Parameters parameters, bool outputs_given) {
    const auto list = [&](bool inputs) {
        const std::vector<std::string> names = names_of(parameters, inputs);
        const std::string count = count_of(names.size(), inputs ? "input" : "output");
        return names.empty() ? count : fmt::format("{} ({})", count, join(names));
    };
    return fmt::format("the kernel takes {}{}", list(true),
                       outputs_given ? ", then " + list(false) : "");
}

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

}  // namespace

void match_arguments(Parameters parameters, std::span<Argument> arguments, bool outputs_given,
                     Slots& slots) {
    std::size_t open = 0;
    slots.clear();
    for (const ir::Parameter& parameter : parameters) {
        if (parameter.is_input() || parameter.is_output()) slots.push_back(nullptr);
        if (parameter.is_input() || (parameter.is_output() && outputs_given)) ++open;
    }
    for (Argument& argument : arguments) {
        if (argument.name.empty()) continue;
        // In `x = x + 1`, the first x passed is the input and the second the output.
        std::size_t i = 0;
        while (i < open && (parameters[i].name != argument.name || slots[i] != nullptr)) ++i;
        if (i == open) {
            std::vector<std::string> names;
            for (const ir::Parameter& parameter : parameters.first(open))
                names.push_back(parameter.name);
            if (std::ranges::find(names, argument.name) != names.end()) {
                fail(ErrorKind::argument, "'{}' is given twice", argument.name);
            }
            fail(ErrorKind::argument, "there is no input '{}': {}{}", argument.name,
                 signature_of(parameters, outputs_given), did_you_mean(argument.name, names));
        }
        slots[i] = &argument;
    }
    std::size_t next = 0;
    for (Argument& argument : arguments) {
        if (!argument.name.empty()) continue;
        while (next < open && slots[next] != nullptr) ++next;
        if (next == open) {
            fail(ErrorKind::argument, "{} are too many: {}", count_of(arguments.size(), "argument"),
                 signature_of(parameters, outputs_given));
        }
        slots[next] = &argument;
    }
    for (std::size_t i = 0; i < open; ++i) {
        if (slots[i] != nullptr) continue;
        fail(ErrorKind::argument, "'{}' is missing: {}", parameters[i].name,
             signature_of(parameters, outputs_given));
    }
}

void check_types(Parameters parameters, const Slots& slots) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i] == nullptr) continue;
        const ir::Parameter& parameter = parameters[i];
        std::optional<Scalar>& number = slots[i]->number;
        const Array& array = slots[i]->array;
        if (parameter.is_output() && (number || !array.is_writable)) {
            fail(ErrorKind::argument,
                 "the kernel writes '{}', so it must be an array that is not const",
                 parameter.name);
        }
        if (number) {
            const IeeeMode mode;
            const std::optional<Scalar> converted = number->to(parameter.type);
            if (!converted) {
                fail(ErrorKind::argument, "'{}' is {}, which cannot hold {}", parameter.name,
                     name_of(parameter.type), number->text());
            }
            number = converted;
        } else if (parameter.is_input() && is_float(array.type) && !is_float(parameter.type)) {
            fail(
                ErrorKind::argument,
                "'{}' is {}, but its array is {}; convert the array, or make the parameter a float",
                parameter.name, name_of(parameter.type), name_of(array.type));
        } else if (parameter.is_output() && overlaps_itself(array)) {
            fail(ErrorKind::argument, "the kernel writes '{}', but its elements overlap each other",
                 parameter.name);
        }
    }
}

LaunchShape find_shape(Parameters parameters, const Slots& slots,
                       const std::optional<Axes>& given) {
    LaunchShape shape;
    if (given) shape.axes = *given;
    const auto outer_shape = [&](std::size_t i) {
        return slots[i]->array.shape.first(outer_rank(parameters[i], slots[i]->array));
    };
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i] == nullptr || slots[i]->number) continue;
        const ir::Parameter& parameter = parameters[i];
        Array& array = slots[i]->array;
        // A std::vector is a fine output for a launch of any shape.
        if (parameter.role == ir::Role::out && array.rank() == 1 && shape.axes.size() > 0 &&
            (shape.axes.size() > 1 || parameter.has_row) &&
            array.shape[0] == count_elements(shape.axes.all()) * parameter.width) {
            Axes full = shape.axes;
            if (parameter.has_row) full.push_back(parameter.width);
            array = array.reshaped(full);
        }
        if (parameter.has_row) view_as_rows(parameter, array, shape);
        if (!broadcast_into(shape.axes, outer_shape(i))) {
            refuse_shapes("the shapes do not broadcast together", parameters, slots, given);
        }
    }
    if (given && !(shape.axes == *given)) {
        refuse_shapes("the arrays are larger than the shape", parameters, slots, given);
    }
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i] == nullptr || !parameters[i].is_output()) continue;
        if (std::ranges::equal(outer_shape(i), shape.axes.all())) continue;
        refuse_shapes(fmt::format("the kernel writes '{}', so it must have all {} elements",
                                  parameters[i].name, shape_text(shape.axes.all())),
                      parameters, slots, given);
    }
    return shape;
}

}  // namespace fw::runtime
