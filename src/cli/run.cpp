#include <algorithm>
#include <cstdio>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/status_line.h"
#include "ir/analysis.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

using runtime::Array;

/// One for each output, or for each component of one that has several.
std::vector<formats::Column> columns_of(runtime::Parameters parameters,
                                        const std::vector<Array>& results) {
    std::vector<formats::Column> columns;
    auto result = results.begin();
    for (const std::uint32_t output : outputs_in_order(parameters)) {
        const ir::Parameter& parameter = parameters[output];
        Array values = *result++;
        if (!parameter.has_row) {
            columns.push_back({parameter.name, values});
            continue;
        }
        if (values.rank() == 1)
            values = values.reshaped(Axes(
                std::array<std::int64_t, 2>{values.count() / parameter.width, parameter.width}));
        for (int i = 0; i < parameter.width; ++i) {
            columns.push_back({fmt::format("{}_{}", parameter.name, i),
                               values.slice(values.rank() - 1, i, 1, 1)});
        }
    }
    return columns;
}

/// Of the outputs, and of their columns in CSV.
std::vector<std::string> output_names(runtime::Parameters parameters) {
    std::vector<std::string> names;
    for (const std::uint32_t output : outputs_in_order(parameters)) {
        const ir::Parameter& parameter = parameters[output];
        names.push_back(parameter.name);
        for (int i = 0; parameter.has_row && i < parameter.width; ++i)
            names.push_back(fmt::format("{}_{}", parameter.name, i));
    }
    return names;
}

std::vector<formats::Column> with_kept(std::vector<formats::Column> kept,
                                       const std::vector<formats::Column>& computed) {
    for (const formats::Column& column : kept) {
        if (std::ranges::count(computed, column.rows(), &formats::Column::rows) > 0) continue;
        fail(ErrorKind::argument, "--keep needs an output with a value for each of the {} of '{}'",
             count_of(column.rows(), "row"), column.name);
    }
    kept.insert(kept.end(), computed.begin(), computed.end());
    return kept;
}

std::string describe(const runtime::Explanation::Entry& launch) {
    if (launch.function == nullptr)
        return fmt::format("product: {}\nrun:     {:.3f} ms, without transfers\n",
                           launch.code_origin, 1e3 * launch.run_seconds);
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
    if (run.choice) text += run.choice->text();
    if (run.chunks > 0)
        text += fmt::format("chunks:  {}, of which the first is timed below\n", run.chunks);
    if (run.kernel->is_elementwise)
        text += fmt::format("shape:   {}\n", shape_text(run.shape.all()));
    for (std::size_t i = 0; i < run.launches.size(); ++i) {
        if (!run.kernel->is_elementwise)
            text += fmt::format("launch:  {} of {}\n", i + 1, run.launches.size());
        text += describe(run.launches[i]);
    }
    return text;
}

}  // namespace

void run(const RunRequest& request) {
    const lang::NumberedWords source = request.kernel.source();
    runtime::Kernel kernel(source.text, request.kernel.options());
    Destination destination(request.output, outputs_in_order(kernel.parameters()).size());
    if (!request.inputs.kept_columns.empty() && !destination.is_csv())
        fail(ErrorKind::argument, "--keep carries text, which only CSV output can hold");
    if (request.compresses && !request.output.ends_with(".npz"))
        fail(ErrorKind::argument, "--compress is for a .npz output");
    Inputs inputs(kernel, source, request.inputs,
                  {request.output, output_names(kernel.parameters())});

    std::vector<Array> results;
    runtime::Explanation explanation{.is_detailed = request.explain};
    runtime::Call call = inputs.call();
    call.results = &results;
    call.explanation = &explanation;
    call.allocate = [&](DType type, const Axes& shape) {
        return destination.allocate(type, shape);
    };
    StatusLine status;
    const runtime::Progress progress = [&](double share) { status.show_share(share); };
    if (status.is_seen()) call.progress = &progress;
    runtime::wait(kernel.run(call));
    status.clear();
    if (request.explain) std::fputs(describe(explanation).c_str(), stderr);

    const runtime::Parameters parameters = explanation.kernel->graph.parameters;
    std::vector<formats::Column> arrays;
    for (const std::uint32_t output : outputs_in_order(parameters))
        arrays.push_back({parameters[output].name, results[arrays.size()]});
    destination.write(
        arrays, [&] { return with_kept(inputs.kept_columns(), columns_of(parameters, results)); },
        request.compresses);
}

}  // namespace fw::cli
