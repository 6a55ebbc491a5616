#include "cli/inputs.h"
#include <algorithm>
#include <filesystem>
#include <utility>
#include "formats/mapped_array.h"
#include "runtime/transfer.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

namespace fs = std::filesystem;

/// The text given for each input, or nothing. NAME=VALUE overrides a bare file.
std::vector<std::string> match_inputs(const std::vector<std::string>& names,
                                      const std::vector<std::string>& arguments) {
    const auto place_of = [&](std::string_view name) -> std::size_t {
        return std::ranges::find(names, name) - names.begin();
    };
    const std::string inputs = names.empty() ? "it has no inputs" : "its inputs are " + join(names);
    std::vector<std::string> named(names.size());
    std::vector<std::string> files(names.size());
    for (const std::string& argument : arguments) {
        const std::size_t equals = argument.find('=');
        const bool is_bare = equals == std::string::npos || argument.find('/') < equals;
        const std::string name =
            is_bare ? fs::path(argument).stem().string() : argument.substr(0, equals);
        const std::size_t place = is_bare && names.size() == 1 ? 0 : place_of(name);
        if (place == names.size() && is_bare) {
            fail(ErrorKind::argument, "say which input '{0}' is for, as in NAME={0}; {1}", argument,
                 inputs);
        }
        if (place == names.size()) {
            fail(ErrorKind::argument, "the kernel has no input '{}'; {}{}", name, inputs,
                 did_you_mean(name, names));
        }
        std::string& text = (is_bare ? files : named)[place];
        if (!text.empty()) fail(ErrorKind::argument, "the input '{}' is given twice", names[place]);
        text = is_bare ? argument : argument.substr(equals + 1);
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (named[i].empty()) named[i] = files[i];
    }
    return named;
}

}  // namespace

Inputs::Inputs(const runtime::Kernel& kernel, const InputRequest& request,
               const Completer& complete) {
    const std::vector<ir::Parameter>& parameters = kernel.function().parameters;
    std::vector<std::string> names;
    for (const ir::Parameter& parameter : parameters) {
        if (parameter.is_input()) names.push_back(parameter.name);
    }
    for (const std::string& given : match_inputs(names, request.values)) {
        const ir::Parameter& input = parameters[arguments_.size()];
        const std::string text = complete ? complete(input, given) : given;
        if (text.empty())
            fail(ErrorKind::argument, "the input '{0}' has no value; give it as {0}=VALUE",
                 input.name);
        // An inout keeps its array's type, so a list for one is given the parameter's own.
        const bool keeps_float64 = is_float(input.type) && input.role == ir::Role::in;
        runtime::Argument& value = arguments_.emplace_back(parse_value(
            text, {input.name, keeps_float64 ? DType::float64 : input.type, input.type}));
        if (!input.is_output() || value.array.is_writable) continue;
        const runtime::Array in_file = std::exchange(
            value.array, formats::allocate_anywhere(value.array.type, value.array.shape));
        download(in_file, value.array);
    }
    if (!request.shape.empty()) shape_ = parse_shape(request.shape);
}

}  // namespace fw::cli
