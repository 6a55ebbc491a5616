#include "runtime/call/arguments.h"

#include <utility>

#include "runtime/call/overlap.h"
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

void check_arrays(Parameters parameters, const Slots& slots) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i] == nullptr) continue;
        const ir::Parameter& parameter = parameters[i];
        const std::optional<Scalar>& number = slots[i]->number;
        const Array& array = slots[i]->array;
        if (parameter.is_output() && (number || !array.is_writable)) {
            fail(ErrorKind::argument,
                 "the kernel writes '{}', so it must be an array that is not const",
                 parameter.name);
        }
        if (number && parameter.is_indexed) {
            fail(ErrorKind::argument,
                 "the kernel indexes '{}', so it must be an array, not a number", parameter.name);
        }
        if (number) continue;
        count_elements(array.shape.all());  // Refuses impossible lengths.
        if (parameter.is_input() && is_float(array.type) && !is_float(parameter.type)) {
            fail(
                ErrorKind::argument,
                "'{}' is {}, but its array is {}; convert the array, or make the parameter a float",
                parameter.name, name_of(parameter.type), name_of(array.type));
        } else if (parameter.is_output() && is_float(parameter.type) && !is_float(array.type)) {
            fail(ErrorKind::argument,
                 "'{0}' is {1}, and its array of {2} would cut off its fractions; pass an array of "
                 "floats, or cast in the kernel, as in {2}(...)",
                 parameter.name, name_of(parameter.type), name_of(array.type));
        } else if (parameter.is_output() && overlaps_itself(array)) {
            fail(ErrorKind::argument, "the kernel writes '{}', but its elements overlap each other",
                 parameter.name);
        }
    }
}

Scalar converted(const ir::Parameter& parameter, Scalar number) {
    if (number.type == parameter.type) return number;
    const IeeeMode mode;
    if (const std::optional<Scalar> held = number.to(parameter.type)) return *held;
    fail(ErrorKind::argument, "'{}' is {}, which cannot hold {}", parameter.name,
         name_of(parameter.type), number.text());
}

}  // namespace fw::runtime
