

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "cli/commands.h"
#include "cli/values.h"

#include "cli/output.h"
#include "ir/analysis.h"
#include "runtime/registry.h"
#include "runtime/transfer.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

namespace fs = std::filesystem;
using runtime::Array;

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
        if (named[i].empty()) {
            fail(ErrorKind::argument, "the input '{0}' has no value; give it as {0}=VALUE",
                 names[i]);
        }
    }
    return named;
}

std::vector<Value> read_inputs(const runtime::Kernel& kernel,
                               const std::vector<std::string>& arguments) {
    const std::vector<ir::Parameter>& parameters = kernel.function().parameters;
    std::vector<std::string> names;
    for (const ir::Parameter& parameter : parameters) {
        if (parameter.is_input()) names.push_back(parameter.name);
    }
    std::vector<Value> values;
    for (const std::string& text : match_inputs(names, arguments)) {
        const ir::Parameter& input = parameters[values.size()];
        // An inout keeps its array's type, so a list for one is given the parameter's own.
        const bool keeps_float64 = is_float(input.type) && input.role == ir::Role::in;
        values.push_back(parse_value(
            text, {input.name, keeps_float64 ? DType::float64 : input.type, input.type}));
    }
    return values;
}

/// One for each output, or for each component of one that has several.
std::vector<formats::Column> columns_of(const ir::Function& function,
                                        const std::vector<Array>& results) {
    std::vector<formats::Column> columns;
    auto result = results.begin();
    for (const std::uint32_t output : outputs_in_order(function)) {
        const ir::Parameter& parameter = function.parameters[output];
        Array values = *result++;
        if (!parameter.has_row) {
            columns.push_back({parameter.name, values});
            continue;
        }
        if (values.rank() == 1)
            values = values.reshaped(runtime::Axes(
                std::array<std::int64_t, 2>{values.count() / parameter.width, parameter.width}));
        for (int i = 0; i < parameter.width; ++i) {
            columns.push_back({fmt::format("{}_{}", parameter.name, i),
                               values.slice(values.rank() - 1, i, 1, 1)});
        }
    }
    return columns;
}

std::string describe(const runtime::Explanation::Step& launch) {
    std::string text;
    const std::vector<bool> used = used_parameters(*launch.function);
    for (std::size_t i = 0; i < used.size(); ++i) {
        constexpr std::array accesses{"scalar", "indexed", "broadcast", "dense", "strided"};
        const ir::Parameter& parameter = launch.function->parameters[i];
        const Binding& binding = launch.variant.bindings[i];
        if (!used[i] || (!parameter.is_input() && !parameter.is_output())) continue;
        text += fmt::format(
            "{:<9}{}: {}, {}\n", parameter.is_output() ? "output:" : "input:", parameter.name,
            name_of(binding.storage), accesses.at(static_cast<std::size_t>(binding.access)));
    }
    text += fmt::format("variant: {}\n", launch.variant.tuning.name());
    for (const Tuning& other : launch.candidates) {
        if (other != launch.variant.tuning) text += fmt::format("     or: {}\n", other.name());
    }
    return text + fmt::format("code:    {}, in {:.1f} ms\nrun:     {:.3f} ms, without transfers\n",
                              launch.code_origin, 1e3 * launch.build_seconds,
                              1e3 * launch.run_seconds);
}

std::string describe(const runtime::Explanation& run) {
    std::string text = fmt::format("device:  {} ({})\n", run.queue->id, run.queue->device.name());
    if (!has_reductions(*run.function))
        text += fmt::format("shape:   {}\n", shape_text(run.shape.all()));
    for (std::size_t i = 0; i < run.launches.size(); ++i) {
        if (has_reductions(*run.function))
            text += fmt::format("launch:  {} of {}\n", i + 1, run.launches.size());
        text += describe(run.launches[i]);
    }
    return text;
}

}  // namespace

void run(const RunRequest& request) {
    runtime::Kernel kernel(request.kernel.text(), request.kernel.options());
    const fs::path destination = request.output;
    check_destination(destination, outputs_in_order(kernel.function()).size());
    const std::vector<Value> values = read_inputs(kernel, request.values);
    std::vector<runtime::Argument> arguments;
    arguments.reserve(values.size());
    for (const Value& value : values) arguments.push_back(value.argument);

    std::vector<Array> results;
    runtime::Explanation explanation;
    runtime::Call call{.arguments = arguments, .results = &results, .explanation = &explanation};
    if (!request.shape.empty()) call.shape = parse_shape(request.shape);
    runtime::wait(kernel.run(call));
    if (request.explain) std::fputs(describe(explanation).c_str(), stderr);

    write_results(destination, results[0],
                  [&] { return columns_of(*explanation.function, results); });
}

}  // namespace fw::cli
