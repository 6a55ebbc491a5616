#include "export/files.h"

#include <algorithm>

namespace fw::emit {

std::string banner_for(const Signature& signature) {
    return fmt::format("// Exported by flopwise {}, in the precision '{}'. Do not edit.\n",
                       FLOPWISE_VERSION, name_of(signature.options().precision));
}

std::string describe(const Signature& signature, const Program& program, const Argument& argument) {
    if (argument.kind == Argument::Kind::length) return "a length";
    const ir::Parameter& parameter = signature.parameter(argument);
    if (argument.kind == Argument::Kind::uniform) return "in: the same for every element";
    const std::string& shape =
        std::ranges::find(program.arrays, &argument, &Program::Array::argument)->shape;
    const bool is_bits = is_float(parameter.type) && size_of(parameter.type) == 2;
    return fmt::format(
        "{}: {}{}, {}",
        parameter.role == ir::Role::inout ? "in and out" : (parameter.is_input() ? "in" : "out"),
        is_bits ? "the bits of " : "", name_of(parameter.type),
        shape.empty() ? "in the shape that NumPy would give it" : "[" + shape + "]");
}

}  // namespace fw::emit
